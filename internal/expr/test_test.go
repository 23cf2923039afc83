package expr

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

var operators = map[string][]int{"=": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

func TestWholeNumbersCompareExactlyWithAnyLiteral(t *testing.T) {
	literals := []string{
		"0", "5", "5.0", "5.1", "-5.1", "0.5", "-0.5", "2147483647", "2147483647.5", "2147483648", "-2147483648.5", "-2147483649",
		"9007199254740993", "9007199254740992.5", "9223372036854775807", "9223372036854775808", "-9223372036854775808",
		"-9223372036854775808.5", "1e30", "-1e30", "5e0", "1e-30",
	}
	for _, column := range []*vector.Vector{
		{Type: format.Int, Ints: []int64{math.MinInt32, -6, -5, -1, 0, 1, 5, 6, math.MaxInt32}},
		{Type: format.Long, Ints: []int64{math.MinInt64, -5, 0, 5, 1 << 31, 1 << 53, 1<<53 + 1, math.MaxInt64}},
	} {
		rows := table{names: []string{"x"}, columns: vector.Batch{column}}
		for _, literal := range literals {
			exact, _ := new(big.Rat).SetString(literal)
			for operator, outcomes := range operators {
				e := must(rows.bind("x "+operator+" "+literal, Scope{}))
				test, ok := AsTest(e)
				got := must(NewEvaluator(e).Eval(rows.columns, column.Len()))
				for i, n := range column.Ints {
					want := slices.Contains(outcomes, big.NewRat(n, 1).Cmp(exact))
					if !ok || test.Passes(column.Value(i)) != test.Negated != want || got.Ints[i] != bit(want) {
						t.Errorf("%s %d %s %s should be %v: %+v", column.Type, n, operator, literal, want, test)
					}
				}
			}
		}
	}
}

func TestTestsHoldTheOperandsOwnValues(t *testing.T) {
	for text, want := range map[string]string{
		"n < 5.1":                  "null to 5",
		"3 < n":                    "4 to null",
		"n = 5.5":                  "[]",
		"n BETWEEN 2 AND 1":        "[]",
		"n IN (3, '1', 3, 1e10)":   "[1 3]",
		"f >= 0.05":                "0.05 to null",
		"arrayContains(tags, 'a')": "[a]",
	} {
		test, _ := AsTest(must(sample.bind(text, Scope{})))
		var values [][]byte
		for _, v := range test.Values {
			values = append(values, AppendText(nil, v))
		}
		got := fmt.Sprintf("%s", values)
		if test.Range {
			got = fmt.Sprintf("%s to %s", AppendText(nil, test.Low), AppendText(nil, test.High))
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestSetsOfEveryShape(t *testing.T) {
	rows := newTable("x LONG: -9223372036854775808|-1|0|63|64|65|65535|9223372036854775807")
	for members, want := range map[string]string{
		"0, 63":                    "false|false|true|true|false|false|false|false",
		"0, 65535":                 "false|false|true|false|false|false|true|false",
		"-1, 9223372036854775807":  "false|true|false|false|false|false|false|true",
		"-9223372036854775808, 64": "true|false|false|false|true|false|false|false",
	} {
		if got := evaluate("x IN ("+members+")", Scope{}, rows, 8); got != want {
			t.Errorf("%s: got %s", members, got)
		}
	}
}
