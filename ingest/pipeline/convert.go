package pipeline

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// convertType gives v the column's type. Unlike a cast, it refuses to lose a fraction or to take any word for false.
func (r *Rows) convertType(c *column, v *decode.Value) (format.Value, error) {
	switch {
	case v.Kind == decode.Null || v.Kind == decode.Cell && v.Text == "" && c.Type == format.JSON:
		return c.null, nil
	case v.IsObject() && c.HoldsTimes():
		return r.fromTimestampMessage(c, v)
	case c.HoldsTimes() && v.Kind == decode.Instant:
		return r.fromInstant(c, v)
	case c.HoldsTimes() && (v.Kind == decode.Text || v.Kind == decode.Cell):
		return r.fromTimeText(c, v.Text)
	case (c.Type == format.Date || c.Type == format.TimestampMicros) && v.Kind != decode.Nested:
		return expr.ParseText(r.text(v), c.Type) // A bare number counts days or, as for any timestamp, milliseconds.
	case c.Type == format.JSON:
		return format.Value{Type: c.Type, Text: r.jsonText(v)}, nil
	case c.Type == format.String && r.source.Typed && v.Origin == decode.Clock:
		r.scratch = v.AppendClock(r.scratch[:0])
		return format.Value{Type: c.Type, Text: vector.UnsafeText(r.scratch)}, nil
	case c.Type == format.String:
		return format.Value{Type: c.Type, Text: r.text(v)}, nil
	}
	switch v.Kind {
	case decode.Text, decode.Cell:
		return r.fromText(c, v.Text)
	case decode.Nested:
		return r.fromOnlyElement(c, v)
	case decode.Number:
		return c.fromNumber(v.Text)
	default:
		return r.fromTyped(c, v)
	}
}

func (r *Rows) text(v *decode.Value) string {
	switch v.Kind {
	case decode.Text, decode.Cell, decode.Number:
		return v.Text
	case decode.Nested:
		return r.jsonText(v)
	}
	r.scratch = v.AppendText(r.scratch[:0])
	return vector.UnsafeText(r.scratch)
}

// jsonText returns v as compact JSON. Text that is JSON already is taken as such.
func (r *Rows) jsonText(v *decode.Value) string {
	if (v.Kind == decode.Text || v.Kind == decode.Cell) && decode.IsJSON(v.Text) {
		r.scratch = decode.AppendCompact(r.scratch[:0], v.Text)
	} else {
		form := decode.WholeMillis
		if r.source.Typed {
			form = decode.ExactMillis
		}
		r.scratch = r.Record.WithPlainTimes(v, form).AppendJSON(r.scratch[:0])
	}
	return vector.UnsafeText(r.scratch)
}

func (r *Rows) isMissing(text string) bool {
	return text == "" || r.source.File && spelling.IsMissing(text)
}

// fromText reads text as a type that is not text.
func (r *Rows) fromText(c *column, text string) (format.Value, error) {
	text = strings.TrimSpace(text)
	if c.Type == format.Bytes && text == "" {
		return format.Value{Type: c.Type}, nil
	}
	switch {
	case r.source.Typed && text == "NaN" && c.Type.Kind() == format.KindFloat: // as it stands in a list
		return format.Value{Type: c.Type, Float: math.NaN()}, nil
	case r.isMissing(text):
		return c.null, nil
	case c.Type == format.Boolean:
		if on, ok := spelling.Bool(text); ok {
			return boolean(on), nil
		}
		if !decode.IsNumber(text) {
			return c.null, fmt.Errorf("%.80q is neither true nor false", text)
		}
		return c.fromNumber(text)
	case !r.source.File || c.Type == format.Bytes:
		return expr.ParseText(text, c.Type)
	case !r.source.Style.PlainPoint() || !decode.IsNumber(text):
		if plain, err := r.source.Style.Number(text); err == nil {
			text = plain
		} else if !errors.Is(err, spelling.ErrNotNumber) {
			return c.null, err
		}
	}
	return expr.ParseText(text, c.Type)
}

func (c *column) fromNumber(digits string) (format.Value, error) {
	switch c.Type {
	case format.Boolean:
		number, err := expr.ParseText(digits, format.Double)
		return boolean(number.Float != 0), err
	case format.Bytes:
		return c.null, fmt.Errorf("%.80s is a number, but BYTES are written as text in hexadecimal", digits)
	}
	return expr.ParseText(digits, c.Type)
}

func boolean(on bool) format.Value {
	if on {
		return format.Value{Type: format.Boolean, Int: 1}
	}
	return format.Value{Type: format.Boolean}
}

// fromOnlyElement lets an array of one value stand for the value, and an empty one for null.
func (r *Rows) fromOnlyElement(c *column, v *decode.Value) (format.Value, error) {
	if !v.IsArray() {
		return c.null, fmt.Errorf("%.80s is an object, but the column is %s", v.Text, c.Type)
	}
	var only, second decode.Value
	if elements := r.Record.Elements(v.Text); elements.Next(&only) && elements.Next(&second) {
		return c.null, fmt.Errorf("%.80s holds several values, but the column takes one", v.Text)
	}
	return r.convertType(c, &only)
}

// fromTyped converts a value of a binary format, or the result of a transform.
func (r *Rows) fromTyped(c *column, v *decode.Value) (format.Value, error) {
	value := typed(v)
	switch {
	case v.Kind == decode.Int && (c.Type == format.Bytes || c.Type == format.Float):
		return c.fromNumber(r.text(v))
	case v.Kind == decode.Instant && c.Type.Numeric() && v.Unit < timefmt.Milliseconds && r.source.Times == config.TimesAsMillis:
		value = format.Value{Type: format.Long, Int: v.Millis()}
	case v.Kind == decode.Instant:
		value = format.Value{Type: format.Long, Int: v.Count()}
	case math.IsNaN(value.Float) && c.Type.Kind() != format.KindFloat:
		return c.null, nil
	case value.Type.Kind() == format.KindFloat && c.Type.Kind() == format.KindInt && c.Type != format.Boolean:
		return expr.ParseText(r.text(v), c.Type)
	case value.Type == format.Double && c.Type == format.Float && math.IsInf(float64(float32(value.Float)), 0):
		return expr.ParseText(r.text(v), c.Type)
	case value.Type == format.Long && c.Type == format.Int && int64(int32(value.Int)) != value.Int:
		return expr.ParseText(r.text(v), c.Type)
	}
	return expr.Convert(value, c.Type)
}

// typed returns v with the type that suits it best.
func typed(v *decode.Value) format.Value {
	switch v.Kind {
	case decode.Null:
		return format.Value{Null: true}
	case decode.Number:
		return typedNumber(v.Text)
	case decode.Nested:
		return format.Value{Type: format.JSON, Text: v.Text}
	case decode.Bytes:
		return format.Value{Type: format.Bytes, Text: v.Text}
	case decode.Bool:
		return format.Value{Type: format.Boolean, Int: v.Int}
	case decode.Int:
		return format.Value{Type: format.Long, Int: v.Int}
	case decode.Instant:
		return format.Value{Type: format.Timestamp, Int: v.Millis()}
	case decode.Float32:
		return format.Value{Type: format.Float, Float: v.Float()}
	case decode.Float64:
		return format.Value{Type: format.Double, Float: v.Float()}
	default:
		return format.Value{Type: format.String, Text: v.Text}
	}
}

// typedNumber returns a LONG, or a DOUBLE if that keeps every digit, or else a BIG_DECIMAL.
func typedNumber(digits string) format.Value {
	if n, ok := parsePlainInt(digits); ok {
		return format.Value{Type: format.Long, Int: n}
	}
	if f, ok := parsePlainDouble(digits); ok {
		return format.Value{Type: format.Double, Float: f}
	}
	if !strings.ContainsAny(digits, ".eE") {
		if long, err := expr.ParseText(digits, format.Long); err == nil {
			return long
		}
	}
	exact, err := expr.ParseText(digits, format.BigDecimal)
	if err != nil {
		return format.Value{Type: format.String, Text: digits}
	}
	if double, err := expr.ParseText(digits, format.Double); err == nil {
		if back, err := expr.Convert(double, format.BigDecimal); err == nil && back == exact {
			return double
		}
	}
	return exact
}
