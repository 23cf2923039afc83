package simd

// Op is an arithmetic operator.
type Op uint8

// The operators. For a scalar on the left, use the reversed ones.
const (
	Add Op = iota
	Sub
	Mul
	Div
	SubReversed // b - a
	DivReversed // b / a
)

func (op Op) apply(a, b float64) float64 {
	switch op {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case Div:
		return a / b
	case SubReversed:
		return b - a
	default:
		return b / a
	}
}

// Arith sets dst[i] = a[i] op b[i]. Here and below, dst may be one of the inputs.
func Arith(dst, a []float64, op Op, b []float64) {
	for i, v := range a {
		dst[i] = op.apply(v, b[i])
	}
}

// ArithScalar sets dst[i] = a[i] op b.
func ArithScalar(dst, a []float64, op Op, b float64) {
	for i, v := range a {
		dst[i] = op.apply(v, b)
	}
}

// ToFloats sets dst[i] = float64(values[i]).
func ToFloats(dst []float64, values []int64) {
	for i, v := range values {
		dst[i] = float64(v)
	}
}

// Select sets dst[i] to a[i] where condition[i] is not zero, and to b[i] elsewhere.
func Select[T int64 | float64](dst []T, condition []int64, a, b []T) {
	for i, c := range condition {
		v, w := b[i], a[i]
		if c != 0 {
			v = w
		}
		dst[i] = v
	}
}
