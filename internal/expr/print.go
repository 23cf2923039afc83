package expr

import (
	"encoding/hex"
	"strconv"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// AppendText appends v as Pinot prints it, without quotes: numbers in Java's notation, timestamps in UTC,
// bytes in hexadecimal and decimals without an exponent.
func AppendText(dst []byte, v format.Value) []byte {
	if v.Null {
		return append(dst, "null"...)
	}
	if v.Type.IsDecimal() {
		return format.AppendScaled(dst, v.Int, v.Type.Scale())
	}
	switch v.Type {
	case format.Int, format.Long:
		return strconv.AppendInt(dst, v.Int, 10)
	case format.Float:
		return sql.AppendFloat(dst, v.Float, 32)
	case format.Double:
		return sql.AppendFloat(dst, v.Float, 64)
	case format.Boolean:
		return strconv.AppendBool(dst, v.Int != 0)
	case format.Timestamp:
		return timefmt.AppendTimestamp(dst, v.Int)
	case format.Date, format.TimestampMicros, format.Interval:
		return appendTime(dst, v)
	case format.Bytes:
		return hex.AppendEncode(dst, vector.UnsafeBytes(v.Text))
	case format.BigDecimal:
		return append(dst, decimalText(v.Text)...)
	default:
		return append(dst, v.Text...)
	}
}

// decimalText spells out a BIG_DECIMAL. Only a row that nobody reads can hold bytes that are not one.
func decimalText(encoded string) string {
	text, err := format.DecodeDecimal(encoded)
	if err != nil {
		return "0"
	}
	return text
}
