package codec

import (
	"context"
	"math/bits"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/sql"
)

// Value codes a scalar, which may have no type.
func Value(c *Codec, v *format.Value) {
	Int(c, &v.Type)
	c.Require(v.Type == 0 || v.Type.Valid())
	Bool(c, &v.Null)
	switch v.Type.Kind() {
	case format.KindInt:
		Int(c, &v.Int)
	case format.KindFloat:
		Float(c, &v.Float)
	default:
		Text(c, &v.Text)
	}
}

// Field codes a column's description.
func Field(c *Codec, f *format.Field) {
	Text(c, &f.Name)
	Text(c, &f.ID)
	Int(c, &f.Type)
	Int(c, &f.Role)
	Bool(c, &f.Multi)
	Bool(c, &f.Nullable)
	Value(c, &f.Default)
	Text(c, &f.TimeFormat)
	c.Require(f.Type.Valid())
}

// Batch codes vectors of one length.
func Batch(c *Codec, b *vector.Batch) {
	List(c, (*[]*vector.Vector)(b), func(c *Codec, v **vector.Vector) {
		if c.reading {
			*v = new(vector.Vector)
		}
		column(c, *v)
		c.Require((*v).Len() == (*b)[0].Len())
	})
}

// BatchSize returns the bytes that Batch writes, or a few more. It unwinds to pool.Recover once ctx has ended.
func BatchSize(ctx context.Context, b vector.Batch) (size int) {
	checkpoint := pool.Checkpoint{Context: ctx}
	varint := func(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }
	for _, v := range b {
		size += 32 + 8*len(v.Floats) + varint(int64(v.Elements()))*len(v.Ends) + len(v.Nulls) + len(v.NullElements)
		for i, n := range v.Ints {
			checkpoint.CheckAt(i)
			size += varint(n)
		}
		for i, text := range v.Texts {
			checkpoint.CheckAt(i)
			size += varint(int64(len(text))) + len(text)
		}
	}
	return size
}

func column(c *Codec, v *vector.Vector) {
	Int(c, &v.Type)
	Bool(c, &v.Multi)
	switch v.Type.Kind() {
	case format.KindInt:
		List(c, &v.Ints, Int)
	case format.KindFloat:
		List(c, &v.Floats, Float)
	default:
		List(c, &v.Texts, Text)
	}
	List(c, &v.Ends, Int)
	List(c, &v.Nulls, Bool)
	List(c, &v.NullElements, Bool)
	c.Require(len(v.NullElements) == 0 || v.Multi && len(v.NullElements) == v.Elements())
	covered := 0
	if len(v.Ends) > 0 {
		covered = int(v.Ends[len(v.Ends)-1])
	}
	c.Require(v.Type.Valid() && (len(v.Nulls) == 0 || len(v.Nulls) == v.Len()))
	c.Require(!v.Multi || slices.IsSorted(v.Ends) && covered == v.Elements())
}

// maxDepth is far above what the parser allows, and keeps a malformed message from overflowing the stack.
const maxDepth = 10_000

// Expr codes an expression without subqueries, or nil.
func Expr(c *Codec, e **sql.Expr) { expression(c, e, 0) }

func expression(c *Codec, e **sql.Expr, depth int) {
	c.Require(depth < maxDepth)
	Optional(c, e, func(c *Codec, e *sql.Expr) {
		Int(c, &e.Kind)
		Text(c, &e.Name)
		if e.Kind == sql.Literal {
			Value(c, &e.Value)
			Text(c, &e.Digits)
			return
		}
		Int(c, &e.ID)
		Bool(c, &e.Distinct)
		expressions(c, &e.Args, depth+1)
		expression(c, &e.Filter, depth+1)
		Optional(c, &e.Modifiers, func(c *Codec, m *sql.Modifiers) { modifiers(c, m, depth+1) })
	})
}

func expressions(c *Codec, list *[]*sql.Expr, depth int) {
	List(c, list, func(c *Codec, e **sql.Expr) {
		expression(c, e, depth)
		c.Require(*e != nil)
	})
}

// Order codes a key of ORDER BY.
func Order(c *Codec, o *sql.Order) { order(c, o, 0) }

func order(c *Codec, o *sql.Order, depth int) {
	expression(c, &o.Expr, depth)
	c.Require(o.Expr != nil)
	Bool(c, &o.Descending)
	Bool(c, &o.NullsFirst)
	Bool(c, &o.NullsStated)
}

func modifiers(c *Codec, m *sql.Modifiers, depth int) {
	key := func(c *Codec, o *sql.Order) { order(c, o, depth) }
	List(c, &m.OrderBy, key)
	Bool(c, &m.IgnoreNulls)
	Optional(c, &m.Over, func(c *Codec, w *sql.Window) {
		expressions(c, &w.PartitionBy, depth)
		List(c, &w.OrderBy, key)
		Int(c, &w.Frame.Unit)
		Int(c, &w.Frame.Exclude)
		for _, bound := range []*sql.Bound{&w.Frame.Start, &w.Frame.End} {
			Int(c, &bound.Kind)
			expression(c, &bound.Offset, depth)
		}
	})
}
