package window

import (
	"math"

	"github.com/shopspring/decimal"

	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// frame says which rows of its partition a call reads for each row.
type frame struct {
	unit       sql.FrameUnit
	start, end bound
	exclude    sql.Exclusion
	// whole says that it is always the whole partition.
	whole bool
}

type bound struct {
	kind  sql.BoundKind
	isEnd bool
	// offset is how far it lies after the current row, in rows, in groups or in the integers that hold the key.
	offset int
	// With an offset in RANGE, each row's key is compared with the current row's limit plus offset. Both are inputs.
	key, limit int
	direction  order.Direction
}

func (w *Window) bindFrame(over *sql.Window, scope expr.Scope) (frame, error) {
	stated := over.Frame
	if stated.Unit == 0 {
		stated = sql.Frame{Unit: sql.Range, End: sql.Bound{Kind: sql.CurrentRow}}
	}
	f := frame{unit: stated.Unit, start: bound{kind: stated.Start.Kind}, end: bound{kind: stated.End.Kind, isEnd: true}}
	if f.unit == sql.Groups && len(over.OrderBy) == 0 {
		return f, invalid("a GROUPS frame needs ORDER BY")
	}
	f.whole = f.start.kind == sql.UnboundedPreceding && f.end.kind == sql.UnboundedFollowing || f.unit == sql.Range && len(over.OrderBy) == 0
	f.exclude, f.whole = stated.Exclude, f.whole && stated.Exclude == sql.ExcludeNone
	scope.Dialect.ExactNumbers, scope.PostAggregate = true, false // In no dialect may a bound be rounded.
	if err := w.bindOffset(&f.start, stated.Start.Offset, over, scope); err != nil {
		return f, err
	}
	err := w.bindOffset(&f.end, stated.End.Offset, over, scope)
	return f, err
}

func (w *Window) bindOffset(b *bound, node *sql.Expr, over *sql.Window, scope expr.Scope) error {
	if node == nil {
		return nil
	}
	offset, err := constantOffset(node, scope)
	switch {
	case err != nil:
		return err
	case over.Frame.Unit == sql.Range:
		return w.bindLimit(b, node, offset, over.OrderBy, scope)
	case !isWhole(offset.Type):
		return invalid("the offset of a ROWS or GROUPS frame must be a whole number")
	}
	rows, err := expr.Decimal(offset)
	b.offset = int(decimal.Min(rows, decimal.NewFromInt(farthest)).IntPart())
	if b.kind == sql.Preceding {
		b.offset = -b.offset
	}
	return err
}

// constantOffset checks an offset, and returns its value. An interval gives the TIMESTAMP that lies so long after the
// epoch, since months have a length only when they are added to a time.
func constantOffset(node *sql.Expr, scope expr.Scope) (value format.Value, err error) {
	offset, err := expr.Bind(node, scope)
	isInterval := err != nil || offset.Type == format.Interval
	if isInterval {
		epoch := &sql.Expr{Kind: sql.Literal, Value: format.Value{Type: format.Timestamp}}
		offset, err = expr.Bind(&sql.Expr{Kind: sql.Call, Name: sql.Plus, Args: []*sql.Expr{epoch, node}}, scope)
	}
	if err != nil {
		return value, err
	}
	value, constant := offset.Constant()
	switch {
	case !constant:
		return value, invalid("the offset of a frame must be a constant")
	case value.Null:
		return value, invalid("the offset of a frame cannot be null")
	case !isInterval && !value.Type.Numeric() || math.IsNaN(value.Float):
		return value, invalid("the offset of a frame must be a number or an INTERVAL")
	case value.Int < 0 || value.Float < 0 || value.Type == format.BigDecimal && isNegative(value):
		return value, invalid("the offset of a frame cannot be negative")
	}
	return value, nil
}

func isNegative(value format.Value) bool {
	number, err := expr.Decimal(value)
	return err == nil && number.IsNegative()
}

// bindLimit finds the inputs that a bound of RANGE compares.
func (w *Window) bindLimit(b *bound, node *sql.Expr, offset format.Value, keys []sql.Order, scope expr.Scope) error {
	if len(keys) != 1 {
		return invalid("a RANGE frame with an offset needs exactly one key in ORDER BY")
	}
	key, isInterval := w.Inputs[w.PartitionKeys], offset.Type.IsTime()
	isTime := key.Type.IsTime() || key.Type == format.Interval || key.Type.Numeric() && key.TimeFormat() != ""
	switch {
	case !isTime && !key.Type.Numeric():
		return invalid("a RANGE frame with an offset needs a number or a time in ORDER BY, not a %s", key.Type)
	case isInterval && !isTime:
		return invalid("the offset of a RANGE frame can be an INTERVAL only if ORDER BY is a time")
	case !isInterval && !key.Type.Numeric() && key.Type != format.Date:
		return invalid("the offset of a RANGE frame over a %s must be an INTERVAL", key.Type)
	}
	b.direction, b.key, b.limit = w.By[w.PartitionKeys], w.PartitionKeys, w.PartitionKeys
	if !isInterval && key.Type.Kind() == format.KindInt && b.setScaledOffset(offset, key.Type.Scale()) {
		return nil
	}
	move := &sql.Expr{Kind: sql.Call, Name: sql.Plus, Args: []*sql.Expr{keys[0].Expr, node}}
	if (b.kind == sql.Preceding) != b.direction.Descending {
		move.Name = sql.Minus
	}
	limit, err := expr.Bind(move, scope)
	if err != nil {
		return err
	}
	key, limit, err = unify(key, limit, scope)
	if err != nil {
		return err
	}
	b.key, b.limit = w.Include(key), w.Include(limit)
	return nil
}

// setScaledOffset counts an offset in the units of a key that is held as an integer, and reports whether it fits 64 bits.
func (b *bound) setScaledOffset(offset format.Value, scale int) bool {
	units, err := expr.Decimal(offset)
	if err != nil || units.Shift(int32(scale)).GreaterThan(decimal.NewFromInt(math.MaxInt64)) {
		return false
	}
	units = units.Shift(int32(scale))
	if b.kind == sql.Preceding {
		units = units.Neg()
	}
	b.offset = int(units.Ceil().IntPart())
	if b.isEnd {
		b.offset = int(units.Floor().IntPart())
	}
	return true
}
