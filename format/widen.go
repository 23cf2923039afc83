package format

// WidensTo reports whether wider is another type that holds every value of t exactly. The relation is transitive, so
// a file is read in one step however often its column has been widened.
func (t Type) WidensTo(wider Type) bool {
	const intDigits = 10
	switch {
	case t == wider:
		return false
	case wider == BigDecimal:
		return t == Int || t == Long || t.IsDecimal()
	case wider.IsDecimal() && t.IsDecimal():
		return wider.Scale() >= t.Scale() && wider.wholeDigits() >= t.wholeDigits()
	case wider.IsDecimal():
		return t == Int && wider.wholeDigits() >= intDigits
	case wider == Double:
		return t == Int || t == Float
	}
	return t == Int && wider == Long
}

func (t Type) wholeDigits() int { return t.Precision() - t.Scale() }

// Widen returns v in a type that its own WidensTo.
func (v Value) Widen(wider Type) Value {
	widened := Value{Type: wider, Null: v.Null}
	switch {
	case wider == BigDecimal:
		widened.Text = string(AppendBigDecimal(nil, v.Int, v.Type.Scale()))
	case v.Type == Float:
		widened.Float = v.Float
	case wider == Double:
		widened.Float = float64(v.Int)
	default:
		widened.Int = v.Int * Pow10(wider.Scale()-v.Type.Scale())
	}
	return widened
}
