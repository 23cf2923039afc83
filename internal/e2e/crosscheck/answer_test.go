package crosscheck

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gamaydb/gamay/engine"
)

// answer is rows of nil, int64, float64, bool, string or a slice of those.
type answer [][]any

func (l *layout) ask(sql string) (answer, error) {
	result := l.engine.Run(context.Background(), engine.Request{SQL: sql}, l)
	defer result.Release()
	var rows answer
	for row := range result.Rows() {
		for i, cell := range row {
			if t, ok := cell.(time.Time); ok {
				row[i] = t.UnixMilli()
			}
		}
		rows = append(rows, row)
	}
	return rows, result.Err()
}

// difference describes where two answers part, or returns "".
func difference(got, want answer, ordered bool) string {
	if !ordered {
		byCells := func(a, b []any) int { return slices.CompareFunc(a, b, compareCells) }
		got, want = slices.SortedFunc(slices.Values(got), byCells), slices.SortedFunc(slices.Values(want), byCells)
	}
	for i := range min(len(got), len(want)) {
		if slices.CompareFunc(got[i], want[i], compareCells) != 0 {
			return fmt.Sprintf("row %d is %#v, not %#v", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Sprintf("there are %d rows, not %d", len(got), len(want))
	}
	return ""
}

// compareCells compares whole numbers exactly, and others to nine digits.
func compareCells(a, b any) int {
	m, aWhole := a.(int64)
	n, bWhole := b.(int64)
	x, aReal := a.(float64)
	y, bReal := b.(float64)
	switch x, y = x+float64(m), y+float64(n); {
	case aWhole && bWhole:
		return cmp.Compare(m, n)
	case !aWhole && !aReal || !bWhole && !bReal:
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)))
	case math.Abs(x-y) <= 1e-9*max(1, min(math.Abs(x), math.Abs(y))):
		return 0
	}
	return cmp.Compare(x, y)
}

func rank(cell any) int {
	switch cell.(type) {
	case nil:
		return 0
	case int64, float64:
		return 1
	case string:
		return 2
	}
	return 3
}
