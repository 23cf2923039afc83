package pipeline

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/jsonstring"
)

// Set gives a column of the record the value of a row of src, which has the column's type.
func (r *Rows) Set(column int, src *vector.Vector, row int) {
	switch arena := &r.Record.Arena; {
	case src.IsNull(row):
	case src.Multi:
		r.scratch = AppendJSON(r.scratch[:0], src, row, arena)
		r.Record.Values[column] = decode.Value{Kind: decode.Nested, Text: arena.Copy(vector.UnsafeText(r.scratch))}
	default:
		r.Record.Values[column] = untyped(src.Value(row), arena)
	}
}

// AppendJSON appends a row of src in a form from which a column of src's type gets exactly that value. Only NaN does not
// survive a stream. scratch may be reset afterwards.
func AppendJSON(dst []byte, src *vector.Vector, row int, scratch *vector.Arena) []byte {
	if !src.Multi {
		return appendElement(dst, src.Value(row), scratch)
	}
	dst = append(dst, '[')
	for i, end := src.Span(row); i < end; i++ {
		dst = appendElement(decode.AppendComma(dst), src.Value(i), scratch)
	}
	return append(dst, ']')
}

func appendElement(dst []byte, v format.Value, scratch *vector.Arena) []byte {
	if !v.Null && (v.Type == format.String || v.Type == format.JSON) {
		return jsonstring.Append(dst, v.Text)
	}
	value := untyped(v, scratch)
	if value.Kind == decode.Instant && v.Type != format.Timestamp { // whose counts would be taken for milliseconds
		return append(value.AppendText(append(dst, '"')), '"')
	}
	return value.AppendJSON(dst)
}
