package expr

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sql"
)

func init() {
	register("Logic", Function{
		Signature: "and(a, ...)", Returns: "BOOLEAN", bind: connective(0),
		Doc:      "`a AND b`. False if either is, and otherwise null if either is.",
		Examples: []Example{{"NULL AND false", "false"}, {"NULL AND true", "null"}},
	}, Function{
		Signature: "or(a, ...)", Returns: "BOOLEAN", bind: connective(1),
		Doc:      "`a OR b`. True if either is, and otherwise null if either is.",
		Examples: []Example{{"NULL OR true", "true"}},
	}, Function{
		Signature: "not(a)", Returns: "BOOLEAN", bind: bindNot,
		Doc:      "`NOT a`.",
		Examples: []Example{{"NOT 1 = 2", "true"}},
	}, Function{
		Signature: "isNull(x)", Returns: "BOOLEAN", bind: bindIsNull,
		Doc:      "`x IS NULL`. Sees a column's nulls even without null handling.",
		Examples: []Example{{"NULL + 1 IS NULL", "true"}},
	}, Function{
		Signature: "isNotNull(x)", Returns: "BOOLEAN", bind: negationOf(sql.IsNull),
		Doc:      "`x IS NOT NULL`.",
		Examples: []Example{{"isNotNull('')", "true"}},
	}, Function{
		Signature: "isTrue(a)", Returns: "BOOLEAN", bind: truthTest(1),
		Doc:      "`a IS [NOT] TRUE`. Never null.",
		Examples: []Example{{"NULL IS NOT TRUE", "true"}},
	}, Function{
		Signature: "isFalse(a)", Returns: "BOOLEAN", bind: truthTest(0),
		Doc:      "`a IS [NOT] FALSE`. Never null.",
		Examples: []Example{{"NULL IS FALSE", "false"}},
	}, Function{
		Signature: "isDistinctFrom(a, b)", Returns: "BOOLEAN", bind: bindIsDistinct,
		Doc:      "`a IS [NOT] DISTINCT FROM b`: `!=` with null as one more value.",
		Examples: []Example{{"1 IS DISTINCT FROM NULL", "true"}, {"NULL IS DISTINCT FROM NULL", "false"}},
	})
}

func negationOf(name string) func(*call) *Expr {
	return func(c *call) *Expr { return c.apply(sql.Not, c.apply(name, c.args...)) }
}

// connective binds AND or OR, which an operand with the decisive value settles.
func connective(decisive int64) func(*call) *Expr {
	return func(c *call) *Expr {
		var operands []*Expr
		for i := range c.args {
			operand := c.as(i, format.Boolean)
			if !isPlainConstant(operand) {
				operands = append(operands, operand)
			} else if operand.value.Int == decisive {
				return operand
			}
		}
		switch len(operands) {
		case 0:
			return Constant(boolValue(decisive == 0))
		case 1:
			return operands[0]
		}
		e := newCall(format.Boolean, func(f *frame) error { return connect(f, decisive) }, operands...)
		e.nulls, e.lazy, c.args = ownNulls, true, operands
		return e
	}
}

func connect(f *frame, decisive int64) error {
	decided, flip := result[int64](f), decisive^1
	clear(decided)
	for k, operand := range f.expr.operands {
		ignored := f.ignored
		if operand.fallible { // so that an earlier condition can guard it
			ignored = f.ignoring(0, f.ignored, decided, 1)
		}
		if err := f.evalOperand(k, ignored); err != nil {
			return err
		}
		truths, nulls := f.args[k].Ints[:len(decided)], f.nullsOf(k)
		if len(nulls) == 0 {
			for i, truth := range truths {
				decided[i] |= truth ^ flip
			}
			continue
		}
		for i, truth := range truths {
			decided[i] |= (truth ^ flip) & bit(!nulls[i])
		}
		f.addNulls(nulls)
	}
	for i, null := range f.nulls {
		f.nulls[i] = bit(null)&^decided[i] != 0
	}
	for i := range decided {
		decided[i] ^= flip
	}
	return nil
}

// nullsOf returns the nulls of an operand, or none if they stand for the values that they hold.
func (f *frame) nullsOf(operand int) []bool {
	if !f.expr.keepsNulls {
		return nil
	}
	return f.args[operand].Nulls
}

// ignoring returns, in one of the frame's masks, some rows that are ignored already and those in which truths has a value.
func (f *frame) ignoring(mask int, already []bool, truths []int64, value int64) []bool {
	ignored := vector.Sized(f.masks[mask], f.rows)
	f.masks[mask], truths = ignored, truths[:len(ignored)]
	if len(already) == 0 {
		for i, truth := range truths {
			ignored[i] = truth == value
		}
		return ignored
	}
	for i, before := range already[:len(ignored)] {
		ignored[i] = bit(truths[i] == value)|bit(before) != 0
	}
	return ignored
}

func bindNot(c *call) *Expr {
	c.args = []*Expr{c.as(0, format.Boolean)}
	return newCall(format.Boolean, func(f *frame) error {
		out := result[int64](f)
		for i, truth := range f.args[0].Ints[:len(out)] {
			out[i] = truth ^ 1
		}
		return nil
	}, c.args[0])
}

func withOwnNulls(e *Expr) *Expr {
	e.nulls = ownNulls
	return e
}

func bindIsNull(c *call) *Expr {
	return withOwnNulls(newCall(format.Boolean, func(f *frame) error {
		out := result[int64](f)
		clear(out)
		for i, null := range f.args[0].Nulls {
			out[i] = bit(null)
		}
		return nil
	}, c.args[0]))
}

func truthTest(wanted int64) func(*call) *Expr {
	return func(c *call) *Expr {
		return withOwnNulls(newCall(format.Boolean, func(f *frame) error {
			out := result[int64](f)
			for i, truth := range f.args[0].Ints[:len(out)] {
				out[i] = bit(truth == wanted)
			}
			for i, null := range f.nullsOf(0) {
				out[i] &= bit(!null)
			}
			return nil
		}, c.as(0, format.Boolean)))
	}
}

func bindIsDistinct(c *call) *Expr {
	a, b := c.single(0), c.single(1)
	return withOwnNulls(perRow(format.Boolean, func(r *row) int64 {
		if a, b := r.args[0].IsNull(r.at), r.args[1].IsNull(r.at); a || b {
			return bit(a != b)
		}
		return r.int(2)
	}, a, b, c.apply(sql.NotEqual, a, b)))
}
