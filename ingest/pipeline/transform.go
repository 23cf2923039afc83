package pipeline

import (
	"fmt"
	"math"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// transform fills a slot that a record leaves null.
type transform struct {
	slot int
	*formula
}

// transformAndFilter completes the record, and reports whether it is to be stored.
func (r *Rows) transformAndFilter() (keep bool, err error) {
	for _, c := range r.mapColumns {
		r.fillMapColumn(c)
	}
	for _, t := range r.transforms {
		v := &r.Record.Values[t.slot]
		if v.Kind != decode.Null {
			continue
		}
		if t.Tree.Kind == sql.Column && r.Record.Values[t.slots[0]].Kind == decode.Instant {
			*v = r.Record.Values[t.slots[0]] // a time that is only renamed keeps its unit
			continue
		}
		result, err := r.evaluate(t.formula)
		if err == nil && result != nil {
			*v, err = r.fromRow(result, 0, t.slot)
		}
		if err != nil && !r.lenient {
			return false, &ColumnError{r.Record.Names[t.slot], fmt.Errorf("its transform failed: %w", err)}
		} else if err != nil {
			r.counts.Nulled++
		}
	}
	if r.filter == nil {
		return true, nil
	}
	drop, err := r.matchesFilter()
	if err != nil && !r.lenient {
		return false, fmt.Errorf("the filter failed: %w", err)
	}
	if drop {
		r.counts.Filtered++
	}
	return !drop, nil
}

func (r *Rows) matchesFilter() (bool, error) {
	result, err := r.evaluate(r.filter)
	if err != nil || result == nil {
		return false, err
	}
	if result.Multi {
		return false, fmt.Errorf("it gives an array of %s, not true or false", result.Type)
	}
	verdict, err := expr.Convert(result.Value(0), format.Boolean)
	return err == nil && verdict.Int != 0, err
}

// fromRow turns a row of a vector into the value of a slot.
func (r *Rows) fromRow(src *vector.Vector, row, slot int) (decode.Value, error) {
	if !src.Multi {
		return r.fromScalar(src.Value(row), slot)
	}
	array := append(r.scratch[:0], '[')
	for i, end := src.Span(row); i < end; i++ {
		element, err := r.fromScalar(src.Value(i), slot)
		if err != nil {
			return element, err
		}
		array = element.AppendJSON(decode.AppendComma(array))
	}
	r.scratch = append(array, ']')
	return decode.Value{Kind: decode.Nested, Text: r.Record.Arena.Copy(vector.UnsafeText(r.scratch))}, nil
}

func (r *Rows) fromScalar(v format.Value, slot int) (_ decode.Value, err error) {
	// Arithmetic gives DOUBLE or BIG_DECIMAL, so a whole column cuts the fraction of a result, as a cast would.
	if slot < len(r.columns) && v.Type.Numeric() && r.columns[slot].Type.Kind() == format.KindInt && !math.IsNaN(v.Float) {
		if v, err = expr.Convert(v, r.columns[slot].Type); err != nil {
			return decode.Value{}, err
		}
		if v.Type == format.Timestamp {
			v.Type = format.Long
		}
	}
	if slot < len(r.columns) && v.Type.IsTime() && r.columns[slot].Type == format.Date { // It cuts the time of day, too.
		v, err = expr.Convert(v, format.Date)
	}
	return untyped(v, &r.Record.Arena), err
}

// untyped returns a stored or computed value as a source would give it, with its text in arena.
func untyped(v format.Value, arena *vector.Arena) decode.Value {
	switch {
	case v.Null:
		return decode.Value{}
	case v.Type == format.Boolean:
		return decode.Value{Kind: decode.Bool, Int: v.Int}
	case v.Type.IsTime():
		return decode.Value{Kind: decode.Instant, Unit: instantUnits[v.Type], Computed: true, Int: v.Int}
	case v.Type == format.Interval:
		return decode.Value{Kind: decode.Int, Int: v.Int / 1000}
	case v.Type.Kind() == format.KindInt && !v.Type.IsDecimal():
		return decode.Value{Kind: decode.Int, Int: v.Int}
	case v.Type == format.Float:
		return decode.FloatValue(decode.Float32, v.Float)
	case v.Type == format.Double:
		return decode.FloatValue(decode.Float64, v.Float)
	case v.Type == format.BigDecimal || v.Type.IsDecimal():
		return decode.Value{Kind: decode.Number, Text: string(expr.AppendText(nil, v))}
	case v.Type == format.Bytes:
		return decode.Value{Kind: decode.Bytes, Text: arena.Copy(v.Text)}
	case v.Type == format.JSON && v.Text != "" && (v.Text[0] == '{' || v.Text[0] == '[') && decode.IsJSON(v.Text):
		return decode.Value{Kind: decode.Nested, Text: arena.Copy(v.Text)}
	default:
		return decode.Value{Kind: decode.Text, Text: arena.Copy(v.Text)}
	}
}
