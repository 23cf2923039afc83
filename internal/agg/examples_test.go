package agg

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

func exampleColumns() vector.Batch {
	return vector.Batch{{Type: format.Int, Ints: []int64{2, 5, 2, 1}}, {Type: format.String, Texts: []string{"c", "a", "a", "b"}}}
}

// bindCall binds a call over the columns n and s, and evaluates its inputs.
func bindCall(text string, columns vector.Batch, d dialect.Dialect) (*Func, vector.Batch, error) {
	node, err := sql.ParseExpr(text)
	if err != nil {
		return nil, nil, err
	}
	scope := expr.Scope{Dialect: d, NullHandling: true, Resolve: func(node *sql.Expr) (*expr.Expr, error) {
		if slot := strings.Index("ns", node.Name); node.Kind == sql.Column {
			return expr.Input(slot, columns[slot].Type, false), nil
		}
		return nil, nil
	}}
	var args []Arg
	var inputs vector.Batch
	for _, arg := range slices.DeleteFunc(node.Args, func(arg *sql.Expr) bool { return arg.Kind == sql.Star }) {
		e, err := expr.Bind(arg, scope)
		if err != nil {
			return nil, nil, err
		}
		input, err := expr.NewEvaluator(e).Eval(columns, columns.Len())
		if err != nil {
			return nil, nil, err
		}
		args, inputs = append(args, Arg{Shape: Shape{e.Type, e.Multi}}), append(inputs, input)
		if len(e.Inputs()) == 0 {
			args[len(args)-1].Constant, _ = expr.NewEvaluator(e).Eval(nil, 1)
		}
	}
	var order []SortKey
	var keys vector.Batch
	for _, o := range cmp.Or(node.Modifiers, new(sql.Modifiers)).OrderBy {
		key := columns[strings.Index("ns", o.Expr.Name)]
		order, keys = append(order, SortKey{Shape{Type: key.Type}, o.Descending, o.NullsFirst}), append(keys, key)
	}
	f, err := BindModified(node.Name, args, node.Distinct, order, scope)
	if err != nil {
		return nil, nil, err
	}
	return f, append(inputs[:f.Inputs-f.Keys], keys[:f.Keys]...), nil
}

// answerInParts deals the rows out to several accumulators, merges their partials and returns the result.
func answerInParts(f *Func, inputs vector.Batch, groups []uint32, groupCount, parts int, nullHandling bool) (*vector.Vector, error) {
	total, each := f.NewAccumulator(nullHandling), make([]uint32, groupCount)
	total.Grow(groupCount)
	for g := range each {
		each[g] = uint32(g)
	}
	for part := range parts {
		var rows, owners []uint32
		for row := part; row < len(groups); row += parts {
			rows, owners = append(rows, uint32(row)), append(owners, groups[row])
		}
		share := make(vector.Batch, len(inputs))
		for i := range share {
			share[i] = new(vector.Vector)
			share[i].Take(inputs[i], rows)
		}
		a := f.NewAccumulator(nullHandling)
		a.Grow(groupCount)
		if err := a.Add(owners, share, nil); err != nil {
			return nil, err
		}
		if err := total.AddPartials(each, a.Partials()); err != nil {
			return nil, err
		}
	}
	return total.Result()
}

func printAnswer(v *vector.Vector, row int) string {
	var elements []string
	for i, to := v.Span(row); i < to; i++ {
		elements = append(elements, string(expr.AppendText(nil, v.Value(i))))
	}
	if text := strings.Join(elements, ", "); !v.Multi {
		return text
	}
	return "[" + strings.Join(elements, ", ") + "]"
}

// answers returns a call's answer over the example rows, and then that of a group without rows.
func answers(text string, d dialect.Dialect) (some, none string) {
	f, inputs, err := bindCall(text, exampleColumns(), d)
	if err != nil {
		return err.Error(), ""
	}
	result, err := answerInParts(f, inputs, make([]uint32, 4), 2, 1, false)
	if err != nil {
		return err.Error(), ""
	}
	return printAnswer(result, 0), printAnswer(result, 1)
}

// near reports whether two answers are equal, but for the rounding of a number.
func near(a, b string) bool {
	var x, y float64
	_, err := fmt.Sscanf(a+" "+b+" end", "%g %g end", &x, &y)
	return a == b || err == nil && strings.Contains(a, ".") && math.Abs(x-y) <= 1e-9*max(1, math.Abs(y))
}

func TestDocumentedExamples(t *testing.T) {
	for _, d := range Definitions() {
		if got, _ := answers(d.Example.SQL, dialect.Standard); !near(got, d.Example.Result) {
			t.Errorf("%s: %s gave %s, want %s", d.Names[0], d.Example.SQL, got, d.Example.Result)
		}
	}
}

func TestAnswersForNoRows(t *testing.T) {
	for text, want := range map[string]string{
		"stdDevSamp(n)": "-Infinity", "covarPop(n, n)": "-Infinity", "kurtosis(n)": "NaN", "mode(n)": "-Infinity",
		"maxLong(n)": "-9223372036854775808", "boolAnd(n > 1)": "true", "minString(s)": "null", "sumPrecision(n)": "0",
		"lastWithTime(n, n, 'INT')": "-2147483648", "firstWithTime(s, n, 'STRING')": "", "histogram(n, 0, 4, 2)": "[0.0, 0.0]",
		"arrayAgg(n, 'LONG')": "[]", "listAgg(s, ',', true)": "", "distinctCountHLL(n)": "0", "percentileKLL(n, 5)": "NaN",
	} {
		if _, got := answers(text, dialect.Pinot); got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestSettingsAndMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"mode(n % 3 * 0 + LENGTH(s), 'avg')": "1.0",
		"varSamp(n + 1700000000000)":         "3.0",
		"sumPrecision(n * 1234.5, 3)":        "12300",
		"sumPrecision(n, 10, 2)":             "10.00",
		"lastWithTime(n, 7, 'DOUBLE')":       "5.0",
		"histogram(n, 1, 5, 4)":              "[1.0, 2.0, 0.0, 1.0]",
		"sumLong(9223372036854775807)":       "out of range",
		"mode(n, 'first')":                   "'MIN', 'MAX' or 'AVG'",
		"histogram(n, ARRAY[2, 1])":          "above the one before",
		"histogram(n, 0, 1, 1000000)":        "from 1 to 10000",
		"distinctCountHLL(n, 30)":            "from 4 to 18",
		"distinctCountHLL(toUtf8(s))":        "serialised sketches",
		"arrayAgg(s, 'INT')":                 `"c" is not a number`,
		"lastWithTime(n, n, s)":              "the type must be a constant",
	} {
		if got, _ := answers(text, dialect.Pinot); !strings.Contains(got, want) && !near(got, want) {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestAnswersDoNotDependOnHowRowsAreSplit(t *testing.T) {
	checkSplitting(t, dialect.Standard)
	checkSplitting(t, dialect.Pinot)
}

func checkSplitting(t *testing.T, rules dialect.Dialect) {
	const rows, groupCount = 3000, 40
	random := rand.New(rand.NewPCG(1, 2))
	columns, groups := vector.Batch{vector.New(format.Int, false), vector.New(format.String, false)}, make([]uint32, rows)
	for row := range groups {
		groups[row] = uint32(random.IntN(1 + random.IntN(groupCount-1))) // the last stays empty
		columns[0].Append(format.Value{Int: random.Int64N(50), Null: random.IntN(9) == 0})
		columns[1].Append(format.Value{Text: fmt.Sprint(random.IntN(500)), Null: random.IntN(9) == 0})
	}
	unordered := func(answer string) string {
		return strings.Join(slices.Sorted(strings.FieldsFuncSeq(answer, func(r rune) bool { return strings.ContainsRune("[], -", r) })), " ")
	}
	for _, d := range Definitions() {
		f, inputs, err := bindCall(d.Example.SQL, columns, rules)
		if err != nil {
			t.Fatal(err)
		}
		whole, errWhole := answerInParts(f, inputs, groups, groupCount, 1, true)
		split, errSplit := answerInParts(f, inputs, groups, groupCount, 7, true)
		if errWhole != nil || errSplit != nil {
			t.Fatal(d.Example.SQL, errWhole, errSplit)
		}
		if split.IsNull(groupCount-1) == f.Counts {
			t.Errorf("%s: only a count answers for no rows under null handling", d.Example.SQL)
		}
		for g := range groupCount {
			a, b := printAnswer(whole, g), printAnswer(split, g)
			if !near(a, b) && (!strings.HasSuffix(d.Names[0], "Agg") || unordered(a) != unordered(b)) {
				t.Errorf("%s, group %d: %s at once, but %s in parts", d.Example.SQL, g, a, b)
			}
		}
	}
}
