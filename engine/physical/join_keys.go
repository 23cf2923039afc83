package physical

import (
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// joinKey is an expression of each side, which are equal in the pairs that match.
type joinKey struct {
	sides      [2]*sql.Expr
	nullsEqual bool
	// asHeld says that both hold their values alike. Otherwise they are converted, which may make different values equal.
	asHeld bool
}

// filters reports whether the values on one side can be used to filter the other.
func (k joinKey) filters() bool { return k.asHeld && !k.nullsEqual }

// findKeys sorts the conditions of a join into keys and the rest.
func (b *builder) findKeys(j *joining) error {
	on := func(side int, e *sql.Expr) bool {
		refs := logical.Refs(e)
		return !refs.Empty() && refs.Within(j.sides[side].columns)
	}
	for _, c := range j.Conditions {
		x, y, nullsEqual, ok := logical.Equality(c)
		switch {
		case on(left, c): // as a key, it spares a row that fails it the other side's rows
			j.keys = append(j.keys, joinKey{sides: [2]*sql.Expr{isTrue(c), logical.True}})
			continue
		case on(right, c):
			j.keys = append(j.keys, joinKey{sides: [2]*sql.Expr{logical.True, isTrue(c)}})
			continue
		case ok && on(right, x):
			x, y = y, x
		}
		if !ok || !on(left, x) || !on(right, y) {
			j.residual = append(j.residual, c)
			continue
		}
		fields, err := b.TypesOf(x, y)
		if err != nil {
			return err
		}
		asHeld := logical.ComparesAsHeld(&fields[0], &fields[1])
		if !fields[0].Multi && !fields[1].Multi {
			j.keys = append(j.keys, joinKey{sides: [2]*sql.Expr{x, y}, nullsEqual: nullsEqual, asHeld: asHeld})
		}
		if !asHeld {
			j.residual = append(j.residual, c)
		}
	}
	return nil
}

func isTrue(c *sql.Expr) *sql.Expr { return logical.Call(sql.Case, c, logical.True, logical.False) }

func (b *builder) bindKeys(j *joining) error {
	for _, key := range j.keys {
		convert := b.hashable
		if key.asHeld {
			convert = func(pair []*expr.Expr) ([]*expr.Expr, error) { return b.heldAlike(key, pair) }
		}
		if err := b.bindPair(j, key.sides, convert); err != nil {
			return err
		}
	}
	return nil
}

// bindPair has each side compute its own of two expressions.
func (b *builder) bindPair(j *joining, pair [2]*sql.Expr, convert func([]*expr.Expr) ([]*expr.Expr, error)) (err error) {
	bound := make([]*expr.Expr, len(pair))
	for side, e := range pair {
		if bound[side], err = expr.Bind(b.known(e), b.scope(j.sides[side].relation, false)); err != nil {
			return err
		}
	}
	if bound, err = convert(bound); err != nil {
		return err
	}
	for side, e := range bound {
		j.sides[side].first = append(j.sides[side].first, e)
	}
	return nil
}

// hashable converts two expressions so that values which compare as equal are held alike.
func (b *builder) hashable(pair []*expr.Expr) ([]*expr.Expr, error) {
	return b.comparable(pair, func(t format.Type) format.Type {
		if t == format.BigDecimal || t == format.Float { // whose text may differ in zeros at its end
			return format.Double
		}
		return t
	})
}

// ordered converts two expressions so that their values compare as they are held.
func (b *builder) ordered(pair []*expr.Expr) ([]*expr.Expr, error) {
	if slices.ContainsFunc(pair, func(e *expr.Expr) bool { return e.Multi }) {
		return nil, fault.New(fault.Validation, "an ASOF JOIN compares single values")
	}
	return b.comparable(pair, func(t format.Type) format.Type { return t })
}

func (b *builder) comparable(pair []*expr.Expr, settle func(format.Type) format.Type) ([]*expr.Expr, error) {
	scope := b.scope(relation{}, false)
	pair, _, err := expr.CommonTimes(pair, scope)
	if err != nil {
		return nil, err
	}
	common := scope.CommonType(pair[left].Type, pair[right].Type)
	for side, e := range pair {
		if other := pair[1-side].Type; e.Type == format.String && other != format.String && other != format.JSON {
			common = other
			if other.Kind() != format.KindText && !other.IsTime() && other != format.Boolean {
				common = format.Double // text is read as a number
			}
		}
	}
	for side, e := range pair {
		if pair[side], err = expr.Cast(e, settle(common), scope); err != nil {
			return nil, err
		}
	}
	return pair, nil
}
