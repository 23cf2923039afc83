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
	done := vectorised(len(a), run)
	if done > 0 {
		op.applyVectors(dst[:done], a, runBytes, b[:done], runBytes)
	}
	for i := done; i < len(a); i++ {
		dst[i] = op.apply(a[i], b[i])
	}
}

// ArithScalar sets dst[i] = a[i] op b.
func ArithScalar(dst, a []float64, op Op, b float64) {
	done := vectorised(len(a), run)
	if done > 0 {
		var copies [run]float64
		for i := range copies {
			copies[i] = b
		}
		op.applyVectors(dst[:done], a, runBytes, copies[:], 0)
	}
	for i := done; i < len(a); i++ {
		dst[i] = op.apply(a[i], b)
	}
}

const runBytes = 8 * run

func (op Op) applyVectors(dst, a []float64, aStride int, b []float64, bStride int) {
	switch op {
	case Add:
		addFloats(dst, len(dst), a, aStride, b, bStride)
	case Sub:
		subFloats(dst, len(dst), a, aStride, b, bStride)
	case Mul:
		mulFloats(dst, len(dst), a, aStride, b, bStride)
	case Div:
		divFloats(dst, len(dst), a, aStride, b, bStride)
	case SubReversed:
		subFloats(dst, len(dst), b, bStride, a, aStride)
	default:
		divFloats(dst, len(dst), b, bStride, a, aStride)
	}
}

// ToFloats sets dst[i] = float64(values[i]).
func ToFloats(dst []float64, values []int64) {
	done := vectorised(len(values), run)
	if done > 0 {
		intsToFloats(dst[:done], values, done)
	}
	for i := done; i < len(values); i++ {
		dst[i] = float64(values[i])
	}
}

// AddInts sets dst[i] = values[i] + offset, wrapping around.
func AddInts(dst, values []int64, offset int64) {
	done := vectorised(len(values), run)
	if done > 0 {
		offsetInts(dst[:done], values, done, offset)
	}
	for i := done; i < len(values); i++ {
		dst[i] = values[i] + offset
	}
}

// Select sets dst[i] to a[i] where condition[i] is not zero, and to b[i] elsewhere.
func Select[T int64 | float64](dst []T, condition []int64, a, b []T) {
	done := vectorised(len(condition), run)
	if done > 0 {
		selectInts(as[int64](dst[:done]), condition, as[int64](a[:done]), as[int64](b[:done]), done)
	}
	for i := done; i < len(condition); i++ {
		v, other := b[i], a[i]
		if condition[i] != 0 {
			v = other
		}
		dst[i] = v
	}
}
