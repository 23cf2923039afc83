package expr

import (
	"strings"

	"github.com/gamaydb/gamay/format"
)

// CommonType returns the type that can hold values of both a and b.
func (s *Scope) CommonType(a, b format.Type) format.Type {
	a, b = min(a, b), max(a, b) // so a DECIMAL comes second
	switch {
	case a == b:
		return a
	case a.IsTime() && b.IsTime():
		return finerTime(a, b)
	case b.IsDecimal() && isScaled(a) && s.Width != WideDecimals:
		return format.Decimal(format.MaxPrecision, max(a.Scale(), b.Scale()))
	case b.IsDecimal() && (isScaled(a) || a == format.BigDecimal):
		return format.BigDecimal
	case b == format.Float && s.Dialect.OperandTypes:
		return b
	case b == format.Float, // a FLOAT would round whole numbers above 2^24
		a.Kind() == format.KindFloat && (b.IsDecimal() || b == format.BigDecimal && s.Dialect.ExactNumbers):
		return format.Double
	case a.Numeric() && b.Numeric(), isWhole(a) && b == format.Timestamp:
		return b
	case a.Numeric() && (b == format.Boolean || b == format.Timestamp):
		return a
	}
	return format.String
}

// unify converts the alternatives of a CASE or the like to one type. A text constant takes the type of the
// others if it can, and a whole constant does not widen a FLOAT.
func (c *call) unify(alternatives []*Expr) (format.Type, []*Expr) {
	var t format.Type
	for _, constants := range []bool{false, true} {
		for _, e := range alternatives {
			switch {
			case e.untyped || (e.form == constant) != constants:
			case t == 0:
				t = e.Type
			case !adapts(e, t):
				c.checkComparable(t, e.Type)
				t = c.scope.CommonType(t, e.Type)
			}
		}
	}
	if t == 0 {
		t = format.String
	}
	converted := make([]*Expr, len(alternatives))
	for i, e := range alternatives {
		converted[i] = c.convert(e, t)
	}
	return t, converted
}

func adapts(e *Expr, t format.Type) bool {
	v, ok := e.Constant()
	switch {
	case !ok:
		return false
	case v.Type == format.String && t == format.Boolean:
		return strings.EqualFold(v.Text, "true") || strings.EqualFold(v.Text, "false")
	case v.Type == format.String:
		_, err := ParseText(v.Text, t)
		return err == nil
	}
	return v.Type == format.Int && t == format.Float && int64(float32(v.Int)) == v.Int
}
