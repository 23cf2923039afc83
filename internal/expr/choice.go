package expr

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
	"github.com/gamaydb/gamay/internal/sql"
)

func init() {
	register("Choice", Function{
		Signature: "case(condition, result, ...)", Aliases: []string{"caseWhen"}, Returns: "as the results", bind: bindCase,
		Doc: "`CASE [x] WHEN ... THEN ... [ELSE ...] END`. A branch that is not taken raises no error. " +
			"Without ELSE the rest is null: 0 or empty text if null handling is off.",
		Examples: []Example{{"CASE 2 WHEN 1 THEN CAST('x' AS INT) WHEN 2 THEN 0.5 END", "0.5"}},
	}, Function{
		Signature: "coalesce(x, ...)", Aliases: []string{"ifNull", "nvl"}, Returns: "as x", bind: bindCoalesce,
		Doc:      "The first argument that is not null. Sees a column's nulls even without null handling.",
		Examples: []Example{{"coalesce(NULL, 2, 3)", "2"}},
	}, Function{
		Signature: "if(condition, a, b)", Aliases: []string{"iif"}, Returns: "as a and b",
		bind:     definedAs("CASE WHEN a THEN b ELSE c END"),
		Doc:      "a if the condition is true, and otherwise b.",
		Examples: []Example{{"if(NULL, 'a', 'b')", "b"}},
	}, Function{
		Signature: "nullIf(a, b)", Returns: "as a", bind: bindNullIf,
		Doc:      "Null if `a = b`, and otherwise a.",
		Examples: []Example{{"1 / nullIf(0, 0)", "null"}},
	}, Function{
		Signature: "least(x, ...)", Returns: "as x", bind: extreme(-1),
		Doc:      "The smallest argument that is not null.",
		Examples: []Example{{"least(3, NULL, 2.5)", "2.5"}},
	}, Function{
		Signature: "greatest(x, ...)", Returns: "as x", bind: extreme(+1),
		Doc:      "The largest argument that is not null.",
		Examples: []Example{{"greatest('a', 'b')", "b"}},
	})
}

func (c *call) allSingle() []*Expr {
	for i := range c.args {
		c.single(i)
	}
	return c.args
}

func bindCase(c *call) *Expr {
	args := c.allSingle()
	var results, operands []*Expr
	for i := 1; i < len(args); i += 2 {
		results = append(results, args[i])
	}
	otherwise := Constant(format.Value{Null: true})
	if len(args)%2 == 1 {
		otherwise = args[len(args)-1]
	}
	t, results := c.unify(append(results, otherwise))
	for i, result := range results[:len(results)-1] {
		condition := c.as(2*i, format.Boolean)
		if condition.form == input { // its null rows need not hold false
			condition = c.apply("istrue", condition)
		}
		operands = append(operands, condition, result)
	}
	return choice(t, evalCase, append(operands, results[len(results)-1]))
}

// choice returns a call that needs only its first operand for every row.
func choice(t format.Type, k kernel, operands []*Expr) *Expr {
	e := newCall(t, k, operands...)
	e.nulls, e.lazy, e.failure = ownNulls, true, operands[0].failure
	return e
}

// evalCase computes every branch for every row and then blends them, which beats picking rows apart.
func evalCase(f *frame) error {
	if err := evalBranches(f); err != nil {
		return err
	}
	last := len(f.args) - 1
	f.dst.Resize(f.expr.Type, f.rows)
	rest := f.args[last]
	f.addNulls(rest.Nulls)
	for k := last - 2; k >= 0; k -= 2 {
		f.blend(f.args[k].Ints, f.args[k+1], rest)
		rest = &f.dst
	}
	return nil
}

func evalBranches(f *frame) error {
	settled, last := f.ignored, len(f.children)-1
	for k := 0; k < last; k += 2 {
		if err := f.evalOperand(k, settled); err != nil {
			return err
		}
		chosen, elsewhere := f.args[k].Ints, settled
		if f.expr.fallible {
			earlier := settled
			elsewhere = f.ignoring(0, func(i int) bool { return chosen[i] == 0 || len(earlier) > 0 && earlier[i] })
			settled = f.ignoring(1, func(i int) bool { return chosen[i] != 0 || len(earlier) > 0 && earlier[i] })
		}
		if err := f.evalOperand(k+1, elsewhere); err != nil {
			return err
		}
	}
	return f.evalOperand(last, settled)
}

// blend fills dst from a where chosen is true, and from b elsewhere. f.nulls must hold the nulls of b.
func (f *frame) blend(chosen []int64, a, b *vector.Vector) {
	switch f.expr.Type.Kind() {
	case format.KindInt:
		simd.Select(f.dst.Ints, chosen, a.Ints, b.Ints)
	case format.KindFloat:
		simd.Select(f.dst.Floats, chosen, a.Floats, b.Floats)
	default:
		sources := [2][]string{b.Texts, a.Texts}
		for i := range f.dst.Texts {
			f.dst.Texts[i] = sources[chosen[i]&1][i]
		}
	}
	if len(a.Nulls) == 0 && len(f.nulls) == 0 {
		return
	}
	f.makeNulls()
	for i := range f.nulls {
		if chosen[i] != 0 {
			f.nulls[i] = a.IsNull(i)
		}
	}
}

func bindCoalesce(c *call) *Expr {
	t, operands := c.unify(c.allSingle())
	for i, operand := range operands {
		if operand != c.args[i] && operand.form == computed {
			operand.keepsNulls = true // a cast that was made just now, and must not hide nulls
		}
	}
	return choice(t, evalCoalesce, operands)
}

func evalCoalesce(f *frame) error {
	f.dst.Resize(f.expr.Type, f.rows)
	f.scratch.Resize(format.Boolean, f.rows)
	missing, ignored := f.scratch.Ints, f.ignored
	fill(missing, 1)
	for k := range f.children {
		if err := f.evalOperand(k, ignored); err != nil {
			return err
		}
		f.blend(missing, f.args[k], &f.dst)
		if !slices.Contains(f.nulls, true) {
			f.nulls = f.nulls[:0]
			break
		}
		for i, null := range f.nulls {
			missing[i] = bit(null)
		}
		ignored = f.ignoring(0, func(i int) bool { return missing[i] == 0 })
	}
	return nil
}

func bindNullIf(c *call) *Expr {
	a := c.single(0)
	return c.apply(sql.Case, c.apply(sql.Equal, a, c.single(1)), Constant(format.Value{Null: true}), a)
}

// extreme binds a function that picks the argument furthest in a direction.
func extreme(direction int) func(*call) *Expr {
	return func(c *call) *Expr {
		t, operands := c.unify(c.allSingle())
		operands = slices.DeleteFunc(operands, (*Expr).isNull)
		if len(operands) == 0 {
			return Constant(null(t))
		}
		return withOwnNulls(newCall(t, func(f *frame) error {
			f.dst.Resize(t, f.rows)
			for i := range f.rows {
				best := null(t)
				for _, arg := range f.args {
					v := arg.Value(i)
					v.Null = v.Null && f.expr.keepsNulls
					if !v.Null && (best.Null || v.Compare(best) == direction) {
						best = v
					}
				}
				set(&f.dst, i, best)
				if best.Null {
					f.setNull(i)
				}
			}
			return nil
		}, operands...))
	}
}
