package scan

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/gamaydb/gamay/engine/ordinal"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/simd"
)

// fewestNumbered is the size of dictionary from which hash tables outgrow the cache, and a numbering pays.
const fewestNumbered = 1 << 15

// bytesPerEntry is twice what a numbering keeps for each, which leaves room for the values and the groups.
const bytesPerEntry = 8

// numberValues finds or builds a numbering across segments for a sole group key, and for the columns that are
// counted distinctly, where they have many values and the query reads many rows.
func (r *run) numberValues() (err error) {
	p := r.plan
	if len(p.keys) == 1 && p.Limit == math.MaxUint32 {
		if r.keyNumbering, err = r.number(p.keys[0]); err != nil {
			return err
		}
	}
	r.inputNumberings = make([]*ordinal.Map, len(p.aggregates))
	for i, f := range p.aggregates {
		if f.TakesOrdinals && f.Filter == nil && r.keyNumbering == nil {
			if r.inputNumberings[i], err = r.number(f.Args[0]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) number(e *expr.Expr) (*ordinal.Map, error) {
	slot, bare := e.Slot()
	if !bare || e.Multi || !r.hasLargeDictionary(slot) {
		return nil, nil
	}
	if err := r.prepareAll(); err != nil {
		return nil, err
	}
	var sources []ordinal.Source
	rows, entries := 0, 0
	for i := range r.views {
		if v := &r.views[i]; v.parts > 0 && v.numberable(slot) {
			sources = append(sources, ordinal.Source{Dict: v.columns[slot].dict, Guard: v.guard})
			rows, entries = rows+v.estimate, entries+v.columns[slot].dict.Len()
		}
	}
	column := ordinal.Column{Table: r.plan.Table, Name: r.plan.slots[slot].Name}
	if len(sources) == 0 {
		return nil, nil
	}
	// Arrays over all values cost more than hashing the rows if those are few.
	if m := r.Ordinals.Find(column, sources); m != nil && rows > m.Values.Len()/8 {
		return m, nil
	} else if m != nil || rows < entries/2 {
		return nil, nil
	}
	// A numbering has an entry for each value of each segment, and so may not fit where a hash table would.
	if bytesPerEntry*entries > r.Memory.Left() {
		return nil, nil
	}
	builder := ordinal.Builder{Context: r.ctx, Pool: r.Pool, Account: r.Account, Charge: func(bytes int) error {
		return r.Memory.Add(bytes, "the values of "+column.Name)
	}}
	m, err := builder.Build(e.Type, sources)
	if err == nil {
		r.Ordinals.Keep(column, m)
	}
	return m, err
}

func (r *run) hasLargeDictionary(slot int) (large bool) {
	for i := range r.views {
		if s := r.views[i].snapshot; !large && !s.Consuming && s.Len() >= fewestNumbered {
			_ = s.Guard(func() { // damage is met again, and reported, when the segment is read
				col := segment.ColumnOf(s.Source, r.plan.slots[slot])
				large = col != nil && col.Dictionary() != nil && col.Dictionary().Len() >= fewestNumbered
			})
		}
	}
	return large
}

// prepareAll prepares every view before any is scanned.
func (r *run) prepareAll() error {
	var next atomic.Int32
	return r.Pool.Spread(r.ctx, r.Account, len(r.lanes), func(number int) (bool, error) {
		i := int(next.Add(1)) - 1
		if i >= len(r.views) {
			return false, nil
		}
		return true, r.lane(number).ready(&r.views[i])
	})
}

// numberable reports whether a column's ids can be turned into ordinals. A null key has none.
func (v *view) numberable(slot int) bool {
	col := &v.columns[slot]
	key := slices.ContainsFunc(v.plan.keys, func(e *expr.Expr) bool { own, bare := e.Slot(); return bare && own == slot })
	return col.numbered() && col.dict.Sorted() && !v.snapshot.Consuming && (!key || !col.stats.HasNulls || !v.plan.NullHandling)
}

// ordinalsOf returns the ordinal of each id of the column that e is, or nil if m does not apply to this view.
func (v *view) ordinalsOf(m *ordinal.Map, e *expr.Expr) []uint32 {
	if slot, _ := e.Slot(); m != nil && v.numberable(slot) {
		return m.Of(v.columns[slot].dict)
	}
	return nil
}

// readOrdinals fills dst with the ordinals of the cursor's rows in the column that e is.
func (c *cursor) readOrdinals(dst *[segment.BlockRows]uint32, e *expr.Expr, ordinals []uint32) []uint32 {
	slot, _ := e.Slot()
	simd.Lookup(dst[:c.rows.N], ordinals, c.readIDs(slot))
	return dst[:c.rows.N]
}
