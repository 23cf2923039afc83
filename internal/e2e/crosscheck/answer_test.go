package crosscheck

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/gamaydb/gamay/engine"
)

// answer is rows of nil, int64, *big.Rat, float64, bool, string, time.Time or a slice of those.
type answer [][]any

func answerOf(result *engine.Result, err error) (answer, error) {
	if err != nil {
		return nil, err
	}
	for _, row := range result.Rows {
		for i, c := range result.Columns {
			digits, isText := row[i].(string)
			if isText && c.Type.Numeric() {
				row[i] = decimal(digits)
			}
		}
	}
	return result.Rows, nil
}

func decimal(digits string) *big.Rat {
	number, ok := new(big.Rat).SetString(digits)
	if !ok {
		panic(digits + " is no number")
	}
	return number
}

func (l *layout) ask(sql string) (answer, error) { return catalog{layout: l}.ask(sql) }

func (c catalog) ask(sql string) (answer, error) {
	ctx := context.Background()
	return answerOf(c.engine.Run(ctx, engine.Request{SQL: sql}, c).Collect(ctx))
}

// inMillis replaces times by the numbers that Pinot's dialect takes them for.
func (a answer) inMillis() answer {
	for _, row := range a {
		for i, cell := range row {
			if t, ok := cell.(time.Time); ok {
				row[i] = t.UnixMilli()
			}
		}
	}
	return a
}

// difference describes where two answers part, or returns "".
func difference(got, want answer, ordered bool) string {
	if !ordered {
		byCells := func(a, b []any) int { return slices.CompareFunc(a, b, compareCells) }
		got, want = slices.SortedFunc(slices.Values(got), byCells), slices.SortedFunc(slices.Values(want), byCells)
	}
	for i := range min(len(got), len(want)) {
		if slices.CompareFunc(got[i], want[i], compareCells) != 0 {
			return fmt.Sprintf("row %d is %v, not %v", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Sprintf("there are %d rows, not %d", len(got), len(want))
	}
	return ""
}

// compareCells compares exact numbers exactly, and floats to nine digits.
func compareCells(a, b any) int {
	if rank(a) != rank(b) {
		return cmp.Compare(rank(a), rank(b))
	}
	switch a := a.(type) {
	case int64, *big.Rat, float64:
		return compareNumbers(a, b)
	case string:
		return cmp.Compare(a, b.(string))
	case time.Time:
		return a.Compare(b.(time.Time))
	case []any:
		return slices.CompareFunc(a, b.([]any), compareCells)
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

func compareNumbers(a, b any) int {
	m, aWhole := a.(int64)
	n, bWhole := b.(int64)
	if aWhole && bWhole {
		return cmp.Compare(m, n)
	}
	p, x := numberOf(a)
	q, y := numberOf(b)
	switch {
	case p != nil && q != nil:
		return p.Cmp(q)
	case math.Abs(x-y) <= 1e-9*max(1, min(math.Abs(x), math.Abs(y))):
		return 0
	}
	return cmp.Compare(x, y)
}

// numberOf returns a number exactly, unless it is a float, and as a float.
func numberOf(cell any) (*big.Rat, float64) {
	switch cell := cell.(type) {
	case int64:
		return big.NewRat(cell, 1), float64(cell)
	case *big.Rat:
		nearest, _ := cell.Float64()
		return cell, nearest
	}
	return nil, cell.(float64)
}

func rank(cell any) int {
	switch cell.(type) {
	case nil:
		return 0
	case int64, *big.Rat, float64:
		return 1
	case string:
		return 2
	case time.Time:
		return 3
	case []any:
		return 4
	}
	return 5
}
