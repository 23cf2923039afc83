package scan

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// steadyKeys are group keys such as DATETRUNC('hour', ts), which never fall as their column rises. One that is the
// same at both bounds of a block is the same for all its rows, and so need not be computed for any.
type steadyKeys struct {
	keys    []*expr.Expr
	current []int64 // the codes of their values, for which the memo holds

	probes [probeCount]int64
	ids    []uint32
	values vector.Vector
	inputs vector.Batch
	ends   []int64
	mask   segment.Mask
}

const (
	// probeCount is how many codes of the column a key is computed for, to find where it changes.
	probeCount = 16
	// maxBuckets is the most values of a key in a block for which filtering once for each beats hashing the rows.
	maxBuckets = 6
	// fewestSplit is the number of rows from which the same holds.
	fewestSplit = 256
)

func (v *view) canHoldSteady(key *expr.Expr) bool {
	if v.driver != nil || key.Type.Kind() == format.KindText || !v.steady(key) {
		return false
	}
	dict := v.columns[key.Inputs()[0]].dict
	return dict == nil || dict.Sorted()
}

// addSteady adds the cursor's rows by the memo, if each steady key has one value in their block or a sole one has few.
func (a *aggregator) addSteady() (added bool, err error) {
	s, rows := &a.memo.steady, a.cursor.rows
	if rows.List != nil {
		return false, nil
	}
	for k, key := range s.keys {
		col, lo, hi := a.boundsOf(key, rows.Block)
		values := a.keyAt(key, lo, hi, 2)
		switch {
		case values == nil:
			return false, nil
		case values.Value(0) == values.Value(1):
			a.memo.hold(k, values.Value(0))
		case len(s.keys) == 1 && rows.N >= fewestSplit && a.findBuckets(key, lo, hi):
			return true, a.addBuckets(key, col, lo)
		default:
			return false, nil
		}
	}
	return true, a.addRecalled()
}

// hold makes the memo stand for a value of steady key k.
func (m *memo) hold(k int, value format.Value) {
	if s, code := &m.steady, codeOf(value); k == len(s.current) || s.current[k] != code {
		s.current = append(s.current[:k], code)
		clear(m.groups)
	}
}

// boundsOf returns the column that a steady key reads, and limits on its codes in a block.
func (a *aggregator) boundsOf(key *expr.Expr, block int) (col *column, lo, hi int64) {
	col = &a.view.columns[a.probe.evaluation(key).slots[0]]
	if lo, hi = col.stored.Bounds(block); col.dict != nil {
		return col, lo, min(hi, int64(col.dict.Len())-1)
	}
	return col, max(lo, col.stats.Min.Int), min(hi, col.stats.Max.Int)
}

// keyAt computes a key for n codes, spread evenly from lo to hi, and leaves them in probes. It returns nil if it fails.
func (a *aggregator) keyAt(key *expr.Expr, lo, hi int64, n int) *vector.Vector {
	s, ev := &a.memo.steady, a.probe.evaluation(key)
	slot := ev.slots[0]
	s.ids = s.ids[:0]
	for i := range s.probes[:n] {
		s.probes[i] = lo + (hi-lo)*int64(i)/int64(n-1) // safeMagnitude leaves room for the product
		s.ids = append(s.ids, uint32(s.probes[i]))
	}
	if col := &a.view.columns[slot]; col.dict != nil {
		col.dict.Read(s.ids, &s.values)
	} else {
		s.values.Resize(col.field.Type, n)
		copy(s.values.Ints, s.probes[:n])
	}
	s.inputs = vector.Sized(s.inputs, slot+1)
	s.inputs[slot] = &s.values
	values, err := ev.Eval(s.inputs, n)
	if err != nil {
		return nil
	}
	return values
}

// findBuckets sets ends to the last code in [lo, hi] of each value of a key, unless it has too many.
func (a *aggregator) findBuckets(key *expr.Expr, lo, hi int64) bool {
	s := &a.memo.steady
	s.ends = s.ends[:0]
	for from, to := lo, hi; len(s.ends) < maxBuckets; {
		values := a.keyAt(key, from, to, probeCount)
		if values == nil {
			return false
		}
		first, changes := 0, 0
		for i := probeCount - 1; i > 0; i-- {
			if differ(values, i, i-1) {
				first, changes = i, changes+1
			}
		}
		if changes == 0 {
			s.ends = append(s.ends, hi)
			return true
		}
		if changes >= maxBuckets {
			return false
		}
		if from, to = s.probes[first-1], s.probes[first]; to == from+1 {
			s.ends = append(s.ends, from)
			from, to = to, hi
		}
	}
	return false
}

func differ(values *vector.Vector, i, j int) bool {
	if len(values.Ints) > 0 {
		return values.Ints[i] != values.Ints[j]
	}
	return values.Floats[i] != values.Floats[j]
}

// addBuckets adds the cursor's rows a bucket at a time. The first starts at the code from.
func (a *aggregator) addBuckets(key *expr.Expr, col *column, from int64) error {
	s, rows := &a.memo.steady, a.cursor.rows
	for _, end := range s.ends {
		if col.stored.Filter(rows.Block, from, end, &s.mask); rows.Mask != nil {
			s.mask.And(rows.Mask)
		}
		if n := s.mask.Count(); n > 0 {
			a.memo.hold(0, a.keyAt(key, end, end, 2).Value(0))
			a.cursor.move(a.view, segment.Rows{N: n, Block: rows.Block, Mask: &s.mask})
			if err := a.addRecalled(); err != nil {
				return err
			}
		}
		from = end + 1
	}
	return nil
}
