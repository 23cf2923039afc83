package sql

import "slices"

// exactDigits is the length up to which different numbers are different DOUBLEs.
const exactDigits = 15

// Same reports whether two expressions are written alike. Either may be nil.
func Same(a, b *Expr) bool {
	switch {
	case a == b || a == nil || b == nil:
		return a == b
	case a.Kind != b.Kind:
		return false
	case a.Kind == Column && (a.ID != 0 || b.ID != 0):
		return a.ID == b.ID
	}
	return a.Name == b.Name && a.Qualifier == b.Qualifier && a.Value == b.Value &&
		(a.Query == b.Query && a.ID == b.ID || a.Query != nil && b.Query != nil && a.Query.String() == b.Query.String()) &&
		a.Distinct == b.Distinct && Same(a.Filter, b.Filter) && slices.EqualFunc(a.Args, b.Args, Same) &&
		(a.Digits == b.Digits || max(len(a.Digits), len(b.Digits)) <= exactDigits) && a.Modifiers.same(b.Modifiers)
}

func (m *Modifiers) same(other *Modifiers) bool {
	if m == nil || other == nil {
		return m == other
	}
	a, b := m.Over, other.Over
	return m.IgnoreNulls == other.IgnoreNulls && sameOrder(m.OrderBy, other.OrderBy) && (a == b ||
		a != nil && b != nil && a.SortsAs(b) && a.Frame.same(b.Frame))
}

// SortsAs reports whether two windows have the same partitions in the same order.
func (w *Window) SortsAs(other *Window) bool {
	return w.Base == other.Base && slices.EqualFunc(w.PartitionBy, other.PartitionBy, Same) && sameOrder(w.OrderBy, other.OrderBy)
}

func (f Frame) same(other Frame) bool {
	return f.Unit == other.Unit && f.Exclude == other.Exclude && f.Start.same(other.Start) && f.End.same(other.End)
}

func (b Bound) same(other Bound) bool { return b.Kind == other.Kind && Same(b.Offset, other.Offset) }

func sameOrder(a, b []Order) bool {
	return slices.EqualFunc(a, b, func(x, y Order) bool {
		return x.Descending == y.Descending && x.NullsFirst == y.NullsFirst && Same(x.Expr, y.Expr)
	})
}

// Index returns the position of the first expression that is written like e, or -1.
func Index(exprs []*Expr, e *Expr) int {
	return slices.IndexFunc(exprs, func(other *Expr) bool { return Same(other, e) })
}
