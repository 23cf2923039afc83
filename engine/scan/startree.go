package scan

import (
	"math"
	"slices"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/agg"
)

// useStarTree makes the view read the records of the star-tree that leaves the fewest, if any tree gives the same
// answer as the rows would. Records share the segment's dictionaries, so filters and keys apply to them unchanged.
func (v *view) useStarTree() bool {
	if !v.plan.Grouped || v.plan.NoStarTree {
		return false
	}
	var best segment.StarTree
	var records []uint32
	for _, tree := range v.starTrees() {
		partials, stored := v.storedPartials(tree)
		walk := treeWalk{view: v, names: tree.Dimensions()}
		if !stored || !walk.plan() {
			continue
		}
		if found := tree.AppendRecords(nil, walk.uses); best == nil || len(found) < len(records) {
			best, records, v.partials = tree, found, partials
		}
	}
	if best == nil {
		return false
	}
	for slot := range v.columns {
		col := &v.columns[slot]
		name := segment.IndexedName(col.stored)
		if slices.Contains(best.Dimensions(), name) {
			stats := *col.stats
			stats.HasNulls, stats.Sorted = false, false
			col.stored, col.stats = best.Column(name), &stats
		}
	}
	v.rows, v.to, v.estimate, v.driver = best.Len(), best.Len(), len(records), rowList(records)
	return true
}

// storedPartials returns the tree's columns for each aggregate, if it has them all.
func (v *view) storedPartials(tree segment.StarTree) ([][]segment.Column, bool) {
	partials := make([][]segment.Column, len(v.plan.aggregates))
	for i := range v.plan.aggregates {
		f, name, ok := v.storedForm(&v.plan.aggregates[i])
		if !ok {
			return nil, false
		}
		partials[i] = tree.Partials(agg.Key(f, name))
		fits := func(c segment.Column, want agg.Shape) bool {
			return c.Field().Type == want.Type && c.Field().Multi == want.Multi
		}
		if !slices.EqualFunc(partials[i], f.Partials, fits) {
			return nil, false
		}
	}
	return partials, true
}

// storedForm returns the function and the column whose partials in a star-tree give an aggregate's answer.
func (v *view) storedForm(a *Aggregate) (f *agg.Func, column string, ok bool) {
	switch {
	case v.countsAllRows(a):
		return a.Func, "*", true
	case a.Stored == "" || a.Filter != nil || len(a.Args) != 1:
		return nil, "", false
	}
	slot, bare := a.Args[0].Slot()
	if !bare {
		return nil, "", false
	}
	col := &v.columns[slot]
	column = segment.IndexedName(col.stored)
	switch {
	case column == "" || col.stats.IrregularLists || col.stats.HasNulls && v.plan.NullHandling:
		return nil, "", false
	case a.InFloats == nil:
		return a.Func, column, !math.IsNaN(col.stats.Max.Float) || !v.plan.Dialect.ExactNumbers
	}
	return a.InFloats, column, !col.field.Multi && col.hasTotalsFor(a, v.rows)
}

// treeWalk works out what a query does with each dimension of a tree.
type treeWalk struct {
	*view
	names []string
	uses  []segment.DimensionUse
}

func (w *treeWalk) plan() bool {
	w.uses = make([]segment.DimensionUse, len(w.names))
	for _, key := range w.view.plan.keys {
		_, bare := key.Slot()
		if !w.keepAll(key.Inputs(), bare) {
			return false
		}
	}
	return !slices.ContainsFunc(w.filters, func(f filter) bool { return !w.restrict(f) })
}

// use returns the use of a slot's dimension, or nil if it is none. Records do not know which rows were null, so
// a column with nulls serves only where they are plainly its default.
func (w *treeWalk) use(slot int, plain bool) *segment.DimensionUse {
	col := &w.columns[slot]
	i := slices.Index(w.names, segment.IndexedName(col.stored))
	if i < 0 || w.view.plan.paths[slot] != nil || !col.numbered() || col.stats.HasNulls && (!plain || w.view.plan.NullHandling) {
		return nil
	}
	return &w.uses[i]
}

func (w *treeWalk) keepAll(slots []int, plain bool) bool {
	for _, slot := range slots {
		use := w.use(slot, plain)
		if use == nil {
			return false
		}
		use.Grouped = true
	}
	return true
}

// restrict lets a filter that every row has to pass prune the walk.
func (w *treeWalk) restrict(f filter) bool {
	var slot int
	var accept func(id uint32) bool
	switch f := f.(type) {
	case *codeRange:
		slot, accept = f.slot, func(id uint32) bool { return (f.lo <= int64(id) && int64(id) <= f.hi) != f.negated }
	case *idSet:
		slot, accept = f.slot, f.has
	default:
		return w.keep(f)
	}
	use := w.use(slot, true)
	if use != nil {
		use.Accept = accept // any earlier filter of this dimension still sees the records
	}
	return use != nil
}

// keep makes the records hold every dimension that f reads.
func (w *treeWalk) keep(f filter) bool {
	lost := func(f filter) bool { return !w.keep(f) }
	switch f := f.(type) {
	case *codeRange:
		return w.keepAll([]int{f.slot}, true)
	case *idSet:
		return w.keepAll([]int{f.slot}, true)
	case computed:
		return w.keepAll(f.expr.Inputs(), false)
	case and:
		return !slices.ContainsFunc(f, lost)
	case or:
		return !slices.ContainsFunc(f, lost)
	}
	return false
}
