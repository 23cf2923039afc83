package scan

import (
	"math/bits"

	"github.com/gamaydb/gamay/engine/group"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/simd"
)

// computedDigit is a key whose columns have too many values for the memo, such as HOUR(ts). It is computed for each
// row, and its own values are numbered as they come, so that the other keys still need only their ids.
type computedDigit struct {
	key    *expr.Expr
	values *group.Table
	radix  uint32
	keys   [1]*vector.Vector
	ids    []uint32 // of the cursor's rows
}

// addComputed makes a digit of a key, unless one has had too many values before.
func (m *memo) addComputed(v *view, key *expr.Expr) bool {
	if m.outgrown || key.Multi || v.estimate < fewestComputed {
		return false
	}
	values := group.NewTable([]format.Type{key.Type}, nil, v.plan.NullHandling)
	m.computed = append(m.computed, computedDigit{key: key, values: values, radix: 1})
	return true
}

// fewestComputed is the number of rows in a view from which computed digits are worth setting up.
const fewestComputed = 1 << 12

// numberComputed numbers the computed digits of the cursor's rows, and makes room for new values in the memo. It
// gives the memo up if there is none.
func (a *aggregator) numberComputed() (err error) {
	m := &a.memo
	size := m.storedSize
	for i := range m.computed {
		d := &m.computed[i]
		if d.keys[0], err = a.cursor.eval(d.key); err != nil {
			return err
		}
		d.ids = vector.Sized(d.ids, a.cursor.rows.N)
		d.values.Assign(d.ids, d.keys[:])
		d.radix = 1 << bits.Len(uint(d.values.Len()-1))
		size *= int(d.radix)
		if size > m.limit || d.values.Size() > largestMemo {
			m.usable, m.outgrown, m.computed = false, true, nil
			return nil
		}
	}
	if size != len(m.groups) {
		m.groups = vector.Sized(m.groups, size)
		clear(m.groups)
	}
	return nil
}

func (m *memo) combineComputed(codes []uint32) {
	for i := range m.computed {
		simd.CombineKeys(codes, m.computed[i].radix, m.computed[i].ids)
	}
}
