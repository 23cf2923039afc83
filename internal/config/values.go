package config

import (
	"encoding/hex"
	"strconv"

	"github.com/gamaydb/gamay/format"
)

func parseValue(t format.Type, text string) (v format.Value, err error) {
	v.Type = t
	switch {
	case t == format.Boolean:
		if text == "true" || text == "1" {
			v.Int = 1
		}
	case t == format.BigDecimal:
		v.Text, err = format.EncodeDecimal(text)
	case t == format.Bytes:
		var b []byte
		b, err = hex.DecodeString(text)
		v.Text = string(b)
	case t.Kind() == format.KindInt:
		v.Int, err = strconv.ParseInt(text, 10, 64)
	case t.Kind() == format.KindFloat:
		v.Float, err = strconv.ParseFloat(text, 64)
	default:
		v.Text = text
	}
	return v, err
}

func sameTimeFormat(a, b string) bool { return a == b }
