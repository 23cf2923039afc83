package expr

import (
	"encoding/binary"

	"github.com/gamaydb/gamay/format"
)

// RowKey names the function by which COUNT(DISTINCT a, b) tells rows apart.
const RowKey = "rowkey"

var rowKeyFunction = Function{
	Signature: "rowKey(x, ...)", Returns: "BYTES", bind: bindRowKey,
	Doc:      "Bytes that are equal where all the values are equal, or null alike.",
	Examples: []Example{{"rowKey(1, NULL) = rowKey(1, NULL)", "true"}, {"rowKey('ab', 'c') = rowKey('a', 'bc')", "false"}},
}

// AppendKey appends bytes that tell v from the other values of its type, even if more follow.
func AppendKey(dst []byte, v format.Value) []byte {
	switch {
	case v.Null:
		return append(dst, 0)
	case v.Type.Kind() == format.KindInt:
		return binary.AppendVarint(append(dst, 1), v.Int)
	case v.Type.Kind() == format.KindFloat:
		return binary.AppendVarint(append(dst, 1), format.FloatCode(v.Float))
	}
	return append(binary.AppendUvarint(append(dst, 1), uint64(len(v.Text))), v.Text...)
}

func bindRowKey(c *call) *Expr {
	return withOwnNulls(perRow(format.Bytes, func(r *row) string {
		key := r.buffer()
		for _, arg := range r.args {
			v := arg.Value(r.at)
			v.Null = v.Null && r.frame.expr.keepsNulls
			key = AppendKey(key, v)
		}
		return r.keep(key)
	}, c.allSingle()...))
}
