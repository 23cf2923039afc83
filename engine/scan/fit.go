package scan

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// fitter turns the conditions of a plan into the filters of one segment, deciding what it can from statistics,
// bloom filters and dictionaries.
type fitter struct {
	*view
	cursor *cursor
	// sources says which condition each leaf came from. It is kept only for EXPLAIN and trace.
	sources map[filter]*condition
	// took is the time spent on fitting each condition, under trace.
	took map[*condition]time.Duration
}

func (f *fitter) fit(c *condition, rows int) (filter, error) {
	if c.kind == allOf || c.kind == anyOf {
		return f.fitBranches(c, rows)
	}
	if f.took != nil {
		defer func(start time.Time) { f.took[c] += time.Since(start) }(time.Now())
	}
	for _, slot := range c.expr.Inputs() {
		if err := f.open(slot); err != nil {
			return nil, err
		}
	}
	leaf, err := f.fitLeaf(c, rows)
	if f.sources != nil && err == nil {
		f.remember(leaf, c)
	}
	return leaf, err
}

// fitBranches fits the plain tests first: they may settle the matter, or leave so few rows that computing the
// others for a whole dictionary would be a waste.
func (f *fitter) fitBranches(c *condition, rows int) (filter, error) {
	decisive := verdict(c.kind == anyOf)
	var branches []filter
	for _, plain := range [...]bool{true, false} {
		for _, child := range c.children {
			if (child.kind == columnTest) != plain {
				continue
			}
			branch, err := f.fit(child, rows)
			if v, decided := branch.(verdict); err != nil || decided && v == decisive {
				return branch, err
			} else if decided {
				continue
			}
			if c.kind == allOf {
				rows, branches = min(rows, f.maxPassing(branch)), appendConjunct(branches, branch)
			} else {
				branches = append(branches, branch)
			}
		}
	}
	slices.SortStableFunc(branches, func(a, b filter) int { return cmp.Compare(a.cost(), b.cost()) })
	switch {
	case len(branches) == 0:
		return !decisive, nil
	case len(branches) == 1:
		return branches[0], nil
	case c.kind == allOf:
		return and(branches), nil
	}
	return or(branches), nil
}

// appendConjunct adds a filter to those that must all pass, merging ranges of one column.
func appendConjunct(conjuncts []filter, next filter) []filter {
	switch next := next.(type) {
	case and:
		for _, inner := range next {
			conjuncts = appendConjunct(conjuncts, inner)
		}
		return conjuncts
	case *codeRange:
		for _, other := range conjuncts {
			if r, ok := other.(*codeRange); ok && r.slot == next.slot && !r.negated && !next.negated && r.lo <= next.hi && next.lo <= r.hi {
				r.lo, r.hi, r.merged = max(r.lo, next.lo), min(r.hi, next.hi), append(r.merged, next)
				return conjuncts
			}
		}
	}
	return append(conjuncts, next)
}

func (f *fitter) fitLeaf(c *condition, rows int) (filter, error) {
	if c.kind == opaque { // it has no slot, and may read no column at all
		if direct := f.fitMonotonic(c); direct != nil {
			return direct, nil
		}
		return f.fitDictionary(c, rows), nil
	}
	var direct filter
	switch col := &f.columns[c.slot]; {
	case col.stored == nil:
	case col.stats.IrregularLists && (c.kind != columnTest || c.test.Passes(col.stored.Field().NullDefault())):
		// Indexes and statistics know neither the default that is only a stand-in, nor the one that Pinot would add.
	case c.kind == nullTest && !col.stats.HasNulls:
		return verdict(c.negated), nil
	case c.kind == nullTest:
		return &isNull{c.slot, c.negated}, nil
	case c.kind == columnTest:
		direct = f.fitOnce(c, col, func() filter { return f.fitTest(c) })
	case c.kind == searchTest:
		found, err := col.stored.Search(c.search, c.query)
		if err != nil {
			return nil, err
		}
		if found != nil {
			direct = newInBitmap(found, c.negated, searchOrigins[c.search])
		}
	}
	if direct == nil {
		return f.fitDictionary(c, rows), nil
	}
	standIn := f.columns[c.slot].stored.Field().NullDefault()
	if !f.plan.settingsFor(c.slot).NullHandling || c.kind == columnTest && c.test.Passes(standIn) == c.test.Negated { // nulls fail it anyway
		return direct, nil
	}
	return f.withNulls(c.slot, direct, false), nil
}

// fitted is the filter that a condition comes to for one dictionary.
type fitted struct {
	dictionary segment.Fingerprint
	filter     filter
}

// fitOnce returns what fit does, which has to follow from col's dictionary alone if there is one. The next segment
// with the same dictionary is spared the work. A column's extremes, bloom filter and partitions follow from its
// dictionary; its nulls do not.
func (f *fitter) fitOnce(c *condition, col *column, fit func() filter) filter {
	if col.dict == nil || f.sources != nil || col.dict.Fingerprint() == (segment.Fingerprint{}) {
		return fit()
	}
	latest := c.latest.Load()
	if latest == nil || latest.dictionary != col.dict.Fingerprint() || latest.filter == nil {
		latest = &fitted{col.dict.Fingerprint(), fit()}
		c.latest.Store(latest)
	}
	if r, ok := latest.filter.(*codeRange); ok { // which may yet be merged with another
		return new(*r)
	}
	return latest.filter
}

// maxProbed is the longest list of values that is worth checking against a bloom filter.
const maxProbed = 64

// fitTest returns nil if the test has to be computed.
func (f *fitter) fitTest(c *condition) filter {
	col, t := &f.columns[c.slot], &c.test
	if !t.Range && len(t.Values) <= maxProbed && !slices.ContainsFunc(t.Values, col.stored.MayContain) {
		return verdict(t.Negated)
	}
	switch direct := f.fitValues(c.slot, t); {
	case direct != nil || t.Range:
		return direct
	case col.dict != nil:
		return f.fitMembers(c)
	case len(t.Values) == 1 && !col.field.Multi:
		return &textEquals{c.slot, t.Values[0].Text, t.Negated}
	case !t.Negated && !col.field.Multi:
		return f.fitZonedSet(c)
	}
	return nil
}

// fitValues returns a filter for a test that the column's extremes decide, or that is a range of codes; or nil.
func (v *view) fitValues(slot int, t *expr.Test) filter {
	col := &v.columns[slot]
	if col.bounded() && !overlaps(t, col.stats.Min, col.stats.Max) {
		return verdict(t.Negated)
	}
	if col.bounded() && !col.field.Multi && covers(t, col.stats.Min, col.stats.Max) {
		return verdict(!t.Negated)
	}
	var lo, hi int64
	switch {
	case !col.coded():
		return nil
	case t.Range && (col.dict == nil || col.dict.Sorted()):
		lo, hi = col.codesOf(t)
	case t.Range || len(t.Values) != 1:
		return nil
	case col.dict == nil:
		lo, hi = codeOf(t.Values[0]), codeOf(t.Values[0])
	default:
		id, found := col.dict.Find(t.Values[0])
		lo, hi = int64(id), int64(id)
		if !found {
			return verdict(t.Negated)
		}
	}
	if lo > hi {
		return verdict(t.Negated)
	}
	return &codeRange{slot: slot, lo: lo, hi: hi, negated: t.Negated}
}

func codeOf(v format.Value) int64 {
	if v.Type.Kind() == format.KindFloat {
		return format.FloatCode(v.Float)
	}
	return v.Int
}

// codesOf returns the first and last code in a range of values.
func (c *column) codesOf(t *expr.Test) (lo, hi int64) {
	lo, hi = math.MinInt64, math.MaxInt64
	locate := func(v format.Value) (int64, bool) { return codeOf(v), true }
	if c.dict != nil {
		lo, hi = 0, int64(c.dict.Len())-1
		locate = func(v format.Value) (int64, bool) {
			id, found := c.dict.Find(v)
			return int64(id), found
		}
	}
	var found bool
	if !t.Low.Null {
		lo, found = locate(t.Low)
		if found && !t.LowInclusive {
			lo++
		}
	}
	if !t.High.Null {
		hi, found = locate(t.High)
		if !found || !t.HighInclusive {
			hi--
		}
	}
	return lo, hi
}

// fitMembers looks a list of values up in the dictionary.
func (f *fitter) fitMembers(c *condition) filter {
	col := &f.columns[c.slot]
	var ids []uint32
	for _, value := range c.test.Values {
		if id, found := col.dict.Find(value); found {
			ids = append(ids, id)
		}
	}
	switch {
	case len(ids) == 0:
		return verdict(c.test.Negated)
	case col.field.Multi && c.test.Negated:
		return nil
	case col.field.Multi:
		return &anyElement{computed{c}, ids}
	}
	members := make([]uint64, (col.dict.Len()+63)/64)
	for _, id := range ids {
		members[id/64] |= 1 << (id % 64)
	}
	if c.test.Negated {
		for w := range members {
			members[w] ^= 1<<min(col.dict.Len()-64*w, 64) - 1
		}
	}
	return newIDFilter(c.slot, members, col.dict.Len())
}

// anyElement is a test of a multi-value column for a list of ids, which an inverted index can answer.
type anyElement struct {
	computed
	ids []uint32
}

// fitDictionary computes a condition once for each entry of the one dictionary that it reads, if it can.
func (f *fitter) fitDictionary(c *condition, rows int) filter {
	slots := c.expr.Inputs()
	if f.sweeps(slots) && len(f.snapshot.StarTrees()) == 0 && f.split.trees == nil { // a star-tree needs the ids now
		return &entryTest{computed: computed{c}, sweep: sweep{view: f.view, expr: c.expr, slot: slots[0]}}
	}
	col := f.soleDictionary(c.expr, rows)
	if col == nil {
		return computed{c}
	}
	if col.stats.HasNulls {
		return f.testEntries(c, col)
	}
	return f.fitOnce(c, col, func() filter { return f.testEntries(c, col) })
}

func (f *fitter) testEntries(c *condition, col *column) filter {
	passing := newPassingEntries(c, f.plan, col)
	f.cursor.view = f.view
	if err := f.cursor.evalDictionary(c.expr, passing.note); err != nil { // the entry at fault may be in no row that the other conditions pass
		return computed{c}
	}
	return passing.filter(f.view)
}

// soleDictionary returns the column that e reads, if it has a dictionary that
// is small beside the number of rows.
func (v *view) soleDictionary(e *expr.Expr, rows int) *column {
	if len(e.Inputs()) != 1 || v.hidesEntries(e.Inputs()[0]) {
		return nil
	}
	col := &v.columns[e.Inputs()[0]]
	if !col.numbered() || col.dict.Len() > max(rows/2, 64) {
		return nil
	}
	return col
}

// smallDictionary is the most ids whose set fits a vector register, where testing it is as fast as a range.
const smallDictionary = 512

// newIDFilter returns the cheapest filter for a set of the ids below n.
func newIDFilter(slot int, members []uint64, n int) filter {
	count, first, last := 0, n, -1
	for w, word := range members {
		if word != 0 {
			count += bits.OnesCount64(word)
			first, last = min(first, 64*w+bits.TrailingZeros64(word)), 64*w+bits.Len64(word)-1
		}
	}
	switch count {
	case 0, n:
		return verdict(count > 0)
	case last - first + 1:
		return &codeRange{slot: slot, lo: int64(first), hi: int64(last)}
	}
	set := &idSet{slot: slot, members: members, count: count}
	if last-first+1 < n && n > smallDictionary {
		set.around = &codeRange{slot: slot, lo: int64(first), hi: int64(last)}
	}
	return set
}

// safeMagnitude keeps monotonic functions away from where they would overflow, as at the default for null.
const safeMagnitude = 1 << 53

// steady reports whether e never falls as its one column, of integers, rises through the values of this segment.
func (v *view) steady(e *expr.Expr) bool {
	return v.rises(e) && !v.columns[e.Inputs()[0]].stats.HasNulls
}

// rises is steady for the rows that are not null.
func (v *view) rises(e *expr.Expr) bool {
	if _, bare := e.Slot(); !bare && !e.Monotonic() {
		return false
	}
	col := &v.columns[e.Inputs()[0]]
	return col.coded() && col.field.Type.Kind() == format.KindInt && col.bounded() &&
		-safeMagnitude < col.stats.Min.Int && col.stats.Max.Int < safeMagnitude
}

// fitMonotonic turns a test such as DATETRUNC('day', ts) >= x into a range of the column, by bisection; or returns nil.
func (f *fitter) fitMonotonic(c *condition) filter {
	t := c.test
	if t.Operand == nil || !f.rises(t.Operand) || !t.Range && len(t.Values) != 1 {
		return nil
	}
	slot := t.Operand.Inputs()[0]
	if f.columns[slot].stats.HasNulls && !f.plan.settingsFor(slot).NullHandling {
		return nil
	}
	if !t.Range {
		t.Range, t.Low, t.High, t.LowInclusive, t.HighInclusive = true, t.Values[0], t.Values[0], true, true
	}
	stats, ev := f.columns[slot].stats, f.cursor.evaluation(t.Operand)
	inputs, failed := make(vector.Batch, slot+1), false
	inputs[slot] = &vector.Vector{Type: stats.Min.Type, Ints: []int64{0}}
	firstWhere := func(bound expr.Test, passes bool) int64 {
		return stats.Min.Int + int64(sort.Search(int(stats.Max.Int-stats.Min.Int+1), func(i int) bool {
			inputs[slot].Ints[0] = stats.Min.Int + int64(i)
			values, err := ev.Eval(inputs, 1)
			failed = failed || err != nil
			return failed || bound.Passes(values.Value(0)) == passes
		}))
	}
	low, high := t, t
	low.High.Null, high.Low.Null = true, true
	t.Low, t.High, t.LowInclusive, t.HighInclusive = stats.Min, stats.Max, true, true
	t.Low.Int, t.High.Int = firstWhere(low, true), firstWhere(high, false)-1
	switch {
	case failed:
		return nil
	case t.Low.Int > t.High.Int:
		return f.withNulls(slot, verdict(t.Negated), false)
	}
	return f.withNulls(slot, f.fitValues(slot, &t), false)
}
