package scan

import (
	"iter"
	"math"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/simd"
)

// memo groups rows without computing or hashing their keys. The dictionary ids of the columns behind the keys
// are the digits of one number, which indexes an array of groups; only the first row with each number has its keys
// computed. Steady keys need no digit. What the memo has learned holds for the next segment too, if that has the
// same dictionaries, as columns of few values mostly do.
type memo struct {
	usable           bool
	digits, previous []digit  // of this segment, and of the one before
	groups           []uint32 // one more than the group, or 0 if not yet known
	steady           steadyKeys

	computed []computedDigit // they follow the digits
	// storedSize is the number of values that the digits have together. With the computed ones they may reach limit.
	storedSize, limit int
	outgrown          bool // they have gone past it

	rows, fresh, from []uint32
}

// digit is a column of dictionary ids, or of integers in a narrow range.
type digit struct {
	slot       int
	radix      uint32
	base       int64
	numbered   bool
	nullable   bool // the last value of the digit stands for null
	dictionary segment.Fingerprint
}

func (d digit) meansTheSame(other digit) bool {
	return d == other && (!d.numbered || d.dictionary != segment.Fingerprint{})
}

const (
	largestMemo = 1 << 21
	// largestSteadyMemo is small, since each change of a steady key clears it.
	largestSteadyMemo = 1 << 14
	awaited           = math.MaxUint32
)

func (m *memo) reset(v *view) {
	learned, steadyBefore := m.usable && m.computed == nil, len(m.steady.keys)
	m.computed = nil
	m.usable, m.digits, m.previous, m.steady.keys = false, m.previous[:0], m.digits, m.steady.keys[:0]
	size, limit := 1, min(max(2*v.estimate, 1024, len(m.groups)), largestMemo)
	for key := range columnsFirst(v.plan.keys) {
		before := len(m.digits)
		if grown := m.addDigits(v, key, size, limit); grown > 0 {
			size = grown
			continue
		}
		m.digits = m.digits[:before]
		if v.canHoldSteady(key) {
			m.steady.keys = append(m.steady.keys, key)
		} else if !m.addComputed(v, key) {
			return
		}
	}
	m.storedSize, m.limit = size, limit
	if m.computed != nil || len(m.steady.keys) > 0 && size > largestSteadyMemo {
		for _, key := range m.steady.keys {
			if !m.addComputed(v, key) {
				return
			}
		}
		m.steady.keys = m.steady.keys[:0]
		m.usable, m.groups = len(m.digits) > 0, m.groups[:0]
		return
	}
	m.usable, m.steady.current = true, m.steady.current[:0]
	if learned && steadyBefore+len(m.steady.keys) == 0 && slices.EqualFunc(m.digits, m.previous, digit.meansTheSame) {
		return
	}
	m.groups = hashtab.Extend(m.groups[:0], size)
}

// columnsFirst lets bare columns take their room in the memo before other keys, which can be computed for each row.
func columnsFirst(keys []*expr.Expr) iter.Seq[*expr.Expr] {
	return func(yield func(*expr.Expr) bool) {
		for _, wanted := range [...]bool{true, false} {
			for _, key := range keys {
				if _, bare := key.Slot(); bare == wanted && !yield(key) {
					return
				}
			}
		}
	}
}

// addDigits makes digits of the columns that decide key, and returns the memo's new size, or 0 if it cannot.
func (m *memo) addDigits(v *view, key *expr.Expr, size, limit int) int {
	for _, slot := range key.Inputs() {
		col, d := &v.columns[slot], digit{slot: slot}
		switch {
		case !col.coded():
			return 0
		case slices.ContainsFunc(m.digits, func(other digit) bool { return other.slot == slot }):
			continue
		case col.dict != nil:
			d.radix, d.numbered, d.dictionary = uint32(col.dict.Len()), true, col.dict.Fingerprint()
		case col.field.Type.Kind() == format.KindInt && col.bounded() && uint64(col.stats.Max.Int-col.stats.Min.Int) < uint64(limit)/16:
			d.base, d.radix = col.stats.Min.Int, uint32(col.stats.Max.Int-col.stats.Min.Int+1)
		default:
			return 0
		}
		if col.stats.HasNulls {
			d.nullable, d.radix = true, d.radix+1
		}
		size *= int(d.radix)
		if size > limit {
			return 0
		}
		m.digits = append(m.digits, d)
	}
	if key.Multi {
		return 0
	}
	return size
}

// addRecalled adds the cursor's rows to the groups that the memo has for them.
func (a *aggregator) addRecalled() error {
	m, n := &a.memo, a.cursor.rows.N
	if m.computed != nil {
		if err := a.numberComputed(); err != nil {
			return err
		}
		if !m.usable {
			return a.addHashed()
		}
	}
	if len(m.digits) == 0 {
		n = 1
	}
	codes, each := a.combineDigits(n), a.groups[:n]
	if simd.Lookup(each, m.groups, codes) {
		if err := a.learn(codes, each); err != nil {
			return err
		}
	}
	if len(m.digits) == 0 {
		return a.feedAll(assignment{only: each[0] - 1})
	}
	simd.ScaleIDs(each, math.MaxUint32, 1) // subtracts one
	return a.feedAll(assignment{each: each})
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
		if d.nullable {
			a.cursor.eachNull(a.view.columns[d.slot].stored, func(row int) { ids[row] = d.radix - 1 })
		}
		if i > 0 {
			simd.CombineKeys(codes, d.radix, ids[:n])
		}
	}
	a.memo.combineComputed(codes)
	return codes
}

// learn computes the keys of the first row with each code that the memo lacks, and completes each.
func (a *aggregator) learn(codes, each []uint32) (err error) {
	m := &a.memo
	simd.FilterIDs(a.mask[:], each, 0, 0)
	missed := a.sublist[:simd.Rows(a.sublist[:], a.mask[:(len(each)+63)/64], 0)]
	m.rows, m.from = slices.Grow(m.rows[:0], min(len(missed), len(m.groups))), slices.Grow(m.from[:0], min(len(missed), len(m.groups)))
	rows := a.cursor.rowNumbers()
	for _, i := range missed {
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
	for _, i := range missed {
		each[i] = m.groups[codes[i]]
	}
	return nil
}
