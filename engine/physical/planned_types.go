package physical

import (
	"slices"

	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// asPlanned converts an expression to the type that the plan has for it. The two can differ, since a constant takes
// its type from its neighbours, and a column or a subquery may have turned out to be one.
func (b *builder) asPlanned(bound *expr.Expr, e *sql.Expr) (*expr.Expr, error) {
	planned, err := b.TypesOf(e)
	if err != nil || bound.Type == planned[0].Type {
		return bound, err
	}
	bound, err = expr.Cast(bound, planned[0].Type, b.scope(relation{}, false))
	if err != nil {
		return nil, err
	}
	return bound.WithTimeFormat(planned[0].TimeFormat), nil
}

// alignBranches gives the branches of a union the types that the plan has for its columns, if theirs have come apart.
func (b *builder) alignBranches(branches []relation, columns []logical.ID) (err error) {
	if len(columns) == 0 {
		return nil
	}
	sameType := func(x, y format.Field) bool { return x.Type == y.Type }
	if !slices.ContainsFunc(branches, func(r relation) bool { return !slices.EqualFunc(r.fields, branches[0].fields, sameType) }) {
		return nil
	}
	for i, r := range branches {
		exprs := make([]*expr.Expr, len(columns))
		for slot, id := range columns {
			if exprs[slot], err = b.asPlanned(r.column(slot), b.Ref(id)); err != nil {
				return err
			}
		}
		branches[i] = b.arrange(r, exprs, nil)
	}
	return nil
}

// heldAlike keeps the sides of a key as alike as the plan has found them.
func (b *builder) heldAlike(key joinKey, pair []*expr.Expr) ([]*expr.Expr, error) {
	if pair[left].Type == pair[right].Type {
		return pair, nil
	}
	return b.allAsPlanned(pair, key.sides[:])
}

// allAsPlanned converts in place.
func (b *builder) allAsPlanned(bound []*expr.Expr, exprs []*sql.Expr) (_ []*expr.Expr, err error) {
	for i, e := range exprs {
		if bound[i], err = b.asPlanned(bound[i], e); err != nil {
			return nil, err
		}
	}
	return bound, nil
}
