package scan

import (
	"math"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/segment"
	"github.com/gamaydb/gamay/internal/simd"
	"github.com/gamaydb/gamay/internal/vector"
)

// memo groups rows without computing or hashing their keys. The dictionary ids of the columns behind the keys
// are the digits of one number, which indexes an array of groups; only the first row with each number has its keys
// computed. A key such as DATETRUNC('hour', ts) needs no digit while it is the same at both ends of a block.
type memo struct {
	usable bool
	digits []digit
	groups []uint32 // one more than the group, or 0 if not yet known

	steady  []*expr.Expr
	current []int64 // the codes of the steady keys, for which groups holds

	ends                      vector.Vector
	inputs                    vector.Batch
	missed, rows, fresh, from []uint32
}

// digit is a column of dictionary ids, or of integers in a narrow range.
type digit struct {
	slot  int
	radix uint32
	base  int64
}

const (
	largestMemo = 1 << 21
	// largestSteadyMemo is small, since each change of a steady key clears it.
	largestSteadyMemo = 1 << 14
	awaited           = math.MaxUint32
)

func (m *memo) reset(v *view) {
	m.usable, m.digits, m.steady = false, m.digits[:0], m.steady[:0]
	size, limit := 1, min(max(2*v.estimate, 1024), largestMemo)
	for _, key := range v.plan.keys {
		before := len(m.digits)
		if grown := m.addDigits(v, key, size, limit); grown > 0 {
			size = grown
			continue
		}
		if m.digits = m.digits[:before]; !m.canHoldSteady(v, key) {
			return
		}
		m.steady = append(m.steady, key)
	}
	if len(m.steady) > 0 && size > largestSteadyMemo {
		return
	}
	if m.usable, m.current = true, m.current[:0]; size > cap(m.groups) {
		m.groups = hashtab.Large[uint32](size + size/8)
	}
	m.groups = m.groups[:size]
	clear(m.groups)
}

// addDigits makes digits of the columns that decide key, and returns the memo's new size, or 0 if it cannot.
func (m *memo) addDigits(v *view, key *expr.Expr, size, limit int) int {
	_, bare := key.Slot()
	for _, slot := range key.Inputs() {
		col, d := &v.columns[slot], digit{slot: slot}
		switch {
		case !col.coded() || col.stats.HasNulls && (v.plan.NullHandling || !bare):
			return 0
		case slices.ContainsFunc(m.digits, func(other digit) bool { return other.slot == slot }):
			continue
		case col.dict != nil:
			d.radix = uint32(col.dict.Len())
		case col.field.Type.Kind() == format.KindInt && col.bounded() && uint64(col.stats.Max.Int-col.stats.Min.Int) < uint64(limit)/16:
			d.base, d.radix = col.stats.Min.Int, uint32(col.stats.Max.Int-col.stats.Min.Int+1)
		default:
			return 0
		}
		if size *= int(d.radix); size > limit {
			return 0
		}
		m.digits = append(m.digits, d)
	}
	if key.Multi {
		return 0
	}
	return size
}

func (m *memo) canHoldSteady(v *view, key *expr.Expr) bool {
	if v.driver != nil || key.Type.Kind() == format.KindText || !v.steady(key) {
		return false
	}
	dict := v.columns[key.Inputs()[0]].dict
	return dict == nil || dict.Sorted()
}

// recall assigns the cursor's rows by the memo, if it applies to them.
func (a *aggregator) recall() (groups assignment, ok bool, err error) {
	m, rows := &a.memo, a.cursor.rows
	if !m.usable || len(m.steady) > 0 && (rows.List != nil || !a.holdsSteady(rows.Block)) {
		return groups, false, nil
	}
	if len(m.digits) == 0 {
		rows.N = 1
	}
	codes, each := a.combineDigits(rows.N), a.groups[:rows.N]
	if simd.Lookup(each, m.groups, codes) {
		if err := a.learn(codes, each); err != nil {
			return groups, false, err
		}
	}
	if len(m.digits) == 0 {
		return assignment{only: each[0] - 1}, true, nil
	}
	simd.ScaleIDs(each, math.MaxUint32, 1) // subtracts one
	return assignment{each: each}, true, nil
}

// holdsSteady reports whether each steady key has one value in a block, and makes the memo hold for those.
func (a *aggregator) holdsSteady(block int) bool {
	m := &a.memo
	for k, key := range m.steady {
		ev := a.probe.evaluation(key)
		slot := ev.slots[0]
		col := &a.view.columns[slot]
		lo, hi := col.stored.Bounds(block)
		if col.dict != nil {
			m.from = append(m.from[:0], uint32(lo), uint32(min(hi, int64(col.dict.Len())-1)))
			col.dict.Read(m.from, &m.ends)
		} else {
			m.ends.Resize(col.field.Type, 2)
			m.ends.Ints[0], m.ends.Ints[1] = max(lo, col.stats.Min.Int), min(hi, col.stats.Max.Int)
		}
		m.inputs = vector.Sized(m.inputs, slot+1)
		m.inputs[slot] = &m.ends
		values, err := ev.Eval(m.inputs, 2)
		if err != nil || values.Value(0) != values.Value(1) {
			return false
		}
		if code := codeOf(values.Value(0)); k == len(m.current) || m.current[k] != code {
			m.current = append(m.current[:k], code)
			clear(m.groups)
		}
	}
	return true
}

func (a *aggregator) combineDigits(n int) []uint32 {
	codes := a.codes[:n]
	if len(a.memo.digits) == 0 {
		clear(codes)
	}
	for i, d := range a.memo.digits {
		ids := a.cursor.ids[:]
		if i == 0 {
			ids = a.codes[:]
		}
		if col := &a.view.columns[d.slot]; col.dict != nil {
			col.stored.IDs(a.cursor.rows, ids)
		} else {
			for row, v := range a.cursor.read(d.slot).Ints {
				ids[row] = uint32(v - d.base)
			}
		}
		if i > 0 {
			simd.CombineKeys(codes, d.radix, ids[:n])
		}
	}
	return codes
}

// learn computes the keys of the first row with each code that the memo lacks, and completes each.
func (a *aggregator) learn(codes, each []uint32) (err error) {
	m := &a.memo
	simd.FilterIDs(a.mask[:], each, 0, 0)
	m.missed = vector.Sized(m.missed, segment.BlockRows)
	m.missed = m.missed[:simd.Rows(m.missed, a.mask[:], 0)]
	m.rows, m.from = m.rows[:0], m.from[:0]
	rows := a.cursor.rowNumbers()
	for _, i := range m.missed {
		if code := codes[i]; m.groups[code] == 0 {
			m.groups[code] = awaited
			m.rows, m.from = append(m.rows, rows[i]), append(m.from, code)
		}
	}
	a.probe.move(a.view, segment.Listed(m.rows))
	if a.keys, err = a.probe.evalAll(a.keys[:0], a.plan.keys); err != nil {
		return err
	}
	m.fresh = vector.Sized(m.fresh, len(m.rows))
	a.table.Assign(m.fresh, a.keys)
	for i, code := range m.from {
		m.groups[code] = m.fresh[i] + 1
	}
	for _, i := range m.missed {
		each[i] = m.groups[codes[i]]
	}
	return nil
}
