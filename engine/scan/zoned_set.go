package scan

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
)

// zonedSet tests a column without a dictionary for a list of values. In each block it seeks only those that the
// bloom filter's zones and the block's bounds admit.
type zonedSet struct {
	computed
	values   []zonedValue
	from, to int // the rows of all the values
}

// zonedValue is a value with the range outside which no row holds it.
type zonedValue struct {
	format.Value
	from, to int
}

const (
	// rowsPerProbe is how many rows a scan tests in the time that one value is looked up in a bloom filter.
	rowsPerProbe = 64
	// maxZoned bounds the values that each block has to look through.
	maxZoned = 256
	// maxSought is the most values that are sought one by one in the stored form of a block, before decoding it is faster.
	maxSought = 4
)

// fitZonedSet returns nil if the test has to be computed.
func (f *fitter) fitZonedSet(c *condition) filter {
	stored := f.columns[c.slot].stored
	zoned, ok := stored.(segment.Zoner)
	if !ok || len(c.test.Values) > max(f.rows/rowsPerProbe, maxProbed) {
		return nil
	}
	set := &zonedSet{computed: computed{c}, from: f.rows}
	for _, value := range c.test.Values {
		if !stored.MayContain(value) {
			continue
		}
		if len(set.values) == maxZoned {
			return nil
		}
		from, to := zoned.RowsThatMayHold(value)
		set.values = append(set.values, zonedValue{value, from, to})
		set.from, set.to = min(set.from, from), max(set.to, to)
	}
	if len(set.values) == 0 {
		return verdict(false)
	}
	return set
}

func (set *zonedSet) cost() int { return costText }

func (set *zonedSet) narrow(l *lane, s *selection) error {
	if s.of.List != nil {
		return set.computed.narrow(l, s)
	}
	col, block := &l.view.columns[set.slot], s.of.Block
	first := block * segment.BlockRows
	lo, hi := col.stored.Bounds(block)
	sought := make([]*zonedValue, 0, maxSought)
	for i := range set.values {
		v := &set.values[i]
		if first < v.from || v.to <= first || col.coded() && (codeOf(v.Value) < lo || hi < codeOf(v.Value)) {
			continue
		}
		if len(sought) == maxSought || s.count < s.of.N/sparseShare {
			return set.computed.narrow(l, s)
		}
		sought = append(sought, v)
	}
	var found segment.Mask
	for _, v := range sought {
		if col.coded() {
			col.stored.Filter(block, codeOf(v.Value), codeOf(v.Value), &l.mask)
		} else {
			col.stored.FilterText(block, v.Text, &l.mask)
		}
		found.Or(&l.mask)
	}
	s.keep(&found, false)
	return nil
}
