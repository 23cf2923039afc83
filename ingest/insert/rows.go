package insert

import (
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/engine/output"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Rows is the rows of a spool in the types of a table's columns, with the defaults of the columns that they lack.
type Rows struct {
	spool   *Spool
	columns []assignment
}

// assignment fills one column.
type assignment struct {
	*config.Field
	value   *expr.Evaluator
	notNull error // why the column takes no null, if it does not
}

// Check says why rows with some columns cannot be inserted.
func (t *Target) Check(source output.Table) error {
	_, err := t.assign(source)
	return err
}

// Rows returns those of a query that has ended.
func (t *Target) Rows(spool *Spool) (*Rows, error) {
	columns, err := t.assign(spool.Table)
	return &Rows{spool, columns}, err
}

func (t *Target) assign(source output.Table) (columns []assignment, err error) {
	fields, err := t.fields(len(source.Columns))
	if err != nil {
		return nil, err
	}
	scope := expr.Scope{Dialect: dialect.Standard, NullHandling: true, Zone: source.Zone, Width: expr.WideDecimals}
	for i := range t.schema.Fields {
		field := &t.schema.Fields[i]
		var value *expr.Expr
		switch slot := slices.Index(fields, field); {
		case slot >= 0:
			value, err = convert(slot, source.Columns[slot], field, scope)
		case t.takesDefault(field) && !field.Multi:
			value = expr.Constant(field.Default) // so that transforms see it
		case !t.takesDefault(field):
			err = t.checkNull(field)
		}
		if err != nil {
			return nil, refusal.Invalid.Wrap(err)
		}
		if value != nil {
			columns = append(columns, assignment{field, expr.NewEvaluator(value), t.checkNull(field)})
		}
	}
	return columns, nil
}

// convert casts a column of the query as CAST does, but gives a time the format of its column.
func convert(slot int, from format.Field, to *config.Field, scope expr.Scope) (value *expr.Expr, err error) {
	value = expr.Input(slot, from.Type, from.Multi).WithTimeFormat(from.TimeFormat)
	isTime := from.Type.IsTime() || from.TimeFormat != ""
	switch {
	case from.Multi && !to.Multi:
		return nil, fmt.Errorf("column %s takes single values, not lists", to.Name)
	case from.Multi != to.Multi: // which a bare NULL may be
		return value, nil
	case isTime && hasOwnFormat(to) && from.TimeFormat != to.TimeFormat:
		if value, err = instant(value, format.TimestampMicros, scope); err == nil {
			value = inFormatOf(to, value)
		}
	case !from.Multi && (to.Type == format.Timestamp || to.Type == format.TimestampMicros):
		value, err = instant(value, to.Type, scope)
	default:
		value, err = expr.Cast(value, to.Type, scope)
	}
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", to.Name, err)
	}
	return value, nil
}

// instant reads a time that has no zone in that of the query.
func instant(value *expr.Expr, t format.Type, scope expr.Scope) (*expr.Expr, error) {
	typeName := expr.Constant(format.Value{Type: format.String, Text: sql.TimestampTZ})
	value, err := expr.Apply(sql.Cast, []*expr.Expr{value, typeName}, scope)
	if err != nil {
		return nil, err
	}
	return expr.Cast(value, t, scope)
}

// inFormatOf writes microseconds as a column of numbers or texts holds times.
func inFormatOf(field *config.Field, micros *expr.Expr) *expr.Expr {
	step := field.Time.Step
	return expr.Custom(field.Type, false, []*expr.Expr{micros}, func(dst *vector.Vector, args []*vector.Vector, rows int) (err error) {
		for row := 0; row < rows && err == nil; row++ {
			value := format.Value{Type: field.Type, Null: true}
			switch us := args[0].Ints[row]; {
			case args[0].IsNull(row):
			case field.Time.Pattern == nil && step.Unit < timefmt.Milliseconds:
				count := timefmt.FloorDiv(timefmt.Microseconds.Convert(us, step.Unit), step.Size)
				value, err = expr.Convert(format.Value{Type: format.Long, Int: count}, field.Type)
			default:
				value, err = field.TimeValue(timefmt.FloorDiv(us, 1000))
			}
			dst.Append(value)
		}
		return err
	})
}

// Columns names the column of each vector.
func (r *Rows) Columns() []string {
	names := make([]string, len(r.columns))
	for i, c := range r.columns {
		names[i] = c.Name
	}
	return names
}

// Each visits the batches in order. Each lasts until visit returns.
func (r *Rows) Each(visit func(vector.Batch) error) error {
	batch, before := make(vector.Batch, len(r.columns)), 0
	return r.spool.Each(func(source vector.Batch) (err error) {
		for i, c := range r.columns {
			if batch[i], err = c.value.Eval(source, source.Len()); err != nil {
				return refusal.Invalid.Errorf("column %s: %w", c.Name, err)
			}
			if row, err := c.check(batch[i]); err != nil {
				return refusal.Invalid.Errorf("row %d: %w", before+row+1, err)
			}
		}
		before += source.Len()
		return visit(batch)
	})
}

// check returns the first row that the column cannot take.
func (a *assignment) check(v *vector.Vector) (row int, err error) {
	for row := range v.Len() {
		switch {
		case v.IsNull(row) && a.notNull != nil:
			return row, a.notNull
		case !v.IsNull(row) && v.Multi != a.Multi:
			return row, fmt.Errorf("column %s takes lists, such as ARRAY[1, 2]", a.Name)
		}
	}
	return 0, nil
}
