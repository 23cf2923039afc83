package scan

import (
	"slices"

	"github.com/gamaydb/gamay/format/segment"
)

// notDeleted passes the rows that DELETE has left.
type notDeleted struct{ *segment.Remainder }

func (n notDeleted) cost() int { return costPacked }

func (n notDeleted) narrow(l *lane, s *selection) error {
	if s.of.List == nil {
		mask := n.Masks[s.of.Block]
		if mask != nil {
			s.keep(mask, false)
		}
		return nil
	}
	clear(l.mask[:])
	for i, row := range s.of.List {
		if !n.Has(row) {
			l.mask.Set(uint32(i))
		}
	}
	s.keep(&l.mask, true)
	return nil
}

// scansRemainder reports whether the view has deleted rows, and so many others that those are better scanned than listed.
func (v *view) scansRemainder() bool {
	left := v.snapshot.Remainder
	return left != nil && left.Count > v.snapshot.Len()/sparseShare
}

// addRemainder tests for deleted rows after the filters that cannot fail, which mostly leave far fewer to test.
func (v *view) addRemainder() {
	if !v.scansRemainder() {
		return
	}
	at := slices.IndexFunc(v.filters, func(f filter) bool { return f.cost() > costPacked })
	if at < 0 {
		at = len(v.filters)
	}
	v.filters = slices.Insert(v.filters, at, filter(notDeleted{v.snapshot.Remainder}))
}

// wholeRemainder reports whether every row passes that is not deleted, and some are.
func (v *view) wholeRemainder() bool {
	if v.driver != nil || len(v.filters) != 1 || v.from > 0 || v.to < v.rows {
		return false
	}
	_, only := v.filters[0].(notDeleted)
	return only
}

// starTrees returns the trees that aggregate exactly the rows that count.
func (v *view) starTrees() []segment.StarTree {
	if v.split.trees != nil {
		return v.split.trees
	}
	stored := v.snapshot.StarTrees()
	if v.snapshot.Valid == nil {
		return stored
	}
	// Only a query that has a use for them may set their building going.
	if !v.scansRemainder() || v.snapshot.Remainder.StarTrees == nil || !slices.ContainsFunc(stored, v.fitsTree) {
		return nil
	}
	return v.snapshot.Remainder.StarTrees()
}

func (v *view) fitsTree(tree segment.StarTree) bool {
	_, stored := v.storedPartials(tree)
	walk := treeWalk{view: v, names: tree.Dimensions()}
	return stored && walk.plan()
}
