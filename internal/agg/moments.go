package agg

import (
	"errors"
	"math"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

func init() {
	spread := func(name, doc, want string, finish func(moments) float64) {
		register(Definition{
			Names: []string{name}, Signature: "x", MinArgs: 1, MaxArgs: 1, Doc: doc, Example: Example{name + "(n)", want},
			Bind: ofMoments(1, (*moments).mergeSpread, finish),
		})
	}
	spread("varPop", "The variance of a population. -Infinity for no rows.", "2.25", moments.population)
	spread("varSamp", "The variance of a sample. -Infinity for fewer than two rows.", "3.0", moments.sample)
	spread("stdDevPop", "The root of varPop.", "1.5", func(m moments) float64 { return root(m.population()) })
	spread("stdDevSamp", "The root of varSamp.", "1.7320508075688772", func(m moments) float64 { return root(m.sample()) })
	register(Definition{
		Names: []string{"covarPop"}, Signature: "x, y", MinArgs: 2, MaxArgs: 2, Example: Example{"covarPop(n, -n)", "-2.25"},
		Doc:  "The covariance of a population. -Infinity for no rows.",
		Bind: ofMoments(2, (*moments).mergeSpread, moments.population),
	})
	register(Definition{
		Names: []string{"covarSamp"}, Signature: "x, y", MinArgs: 2, MaxArgs: 2, Example: Example{"covarSamp(n, -n)", "-3.0"},
		Doc:  "The covariance of a sample. -Infinity for fewer than two rows.",
		Bind: ofMoments(2, (*moments).mergeSpread, moments.sample),
	})
	register(Definition{
		Names: []string{"skewness"}, Signature: "x", MinArgs: 1, MaxArgs: 1, Example: Example{"skewness(n)", "1.539600717839002"},
		Doc:  "The skewness of a sample. NaN for fewer than three rows.",
		Bind: ofMoments(1, (*moments).mergeShape, moments.skewness),
	})
	register(Definition{
		Names: []string{"kurtosis"}, Signature: "x", MinArgs: 1, MaxArgs: 1, Example: Example{"kurtosis(n)", "2.888888888888889"},
		Doc:  "The excess kurtosis of a sample. NaN for fewer than four rows.",
		Bind: ofMoments(1, (*moments).mergeShape, moments.kurtosis),
	})
}

// moments holds sums of powers of the distance from the mean. Sums of plain powers would be simpler, but they
// cancel to noise for values as large as times. With one input, y is x.
type moments struct {
	n, meanX, meanY float64
	m2, m3, m4      float64
}

func (m *moments) fields() [6]*float64 {
	return [...]*float64{&m.n, &m.meanX, &m.meanY, &m.m2, &m.m3, &m.m4}
}

// mergeSpread and mergeShape follow Pébay, "Formulas for robust, one-pass parallel computation of covariances
// and arbitrary-order statistical moments" (2008).
func (m *moments) mergeSpread(o moments) {
	dx, dy, share := o.meanX-m.meanX, o.meanY-m.meanY, o.n/(m.n+o.n)
	m.m2 += o.m2 + m.n*share*dx*dy
	m.meanX += dx * share
	m.meanY += dy * share
	m.n += o.n
}

func (m *moments) mergeShape(o moments) {
	n, d := m.n+o.n, o.meanX-m.meanX
	a, b := m.n/n, o.n/n
	m.m4 += o.m4 + n*a*b*(a*a-a*b+b*b)*d*d*d*d + 6*d*d*(a*a*o.m2+b*b*m.m2) + 4*d*(a*o.m3-b*m.m3)
	m.m3 += o.m3 + n*a*b*(a-b)*d*d*d + 3*d*(a*o.m2-b*m.m2)
	m.mergeSpread(o)
}

func (m moments) population() float64 { return m.over(m.n) }
func (m moments) sample() float64     { return m.over(m.n - 1) }

func (m moments) over(n float64) float64 {
	if n <= 0 {
		return math.Inf(-1)
	}
	return m.m2 / n
}

func root(variance float64) float64 {
	if math.IsInf(variance, -1) {
		return variance
	}
	return math.Sqrt(variance)
}

func (m moments) skewness() float64 {
	switch n, variance := m.n, m.sample(); {
	case n < 3:
		return math.NaN()
	case variance == 0:
		return 0
	default:
		return n * m.m3 / ((n - 1) * (n - 2) * math.Sqrt(variance) * variance)
	}
}

func (m moments) kurtosis() float64 {
	switch n, variance := m.n, m.sample(); {
	case n < 4:
		return math.NaN()
	case variance == 0:
		return 0
	default:
		return (n*(n+1)*m.m4 - 3*m.m2*m.m2*(n-1)) / ((n - 1) * (n - 2) * (n - 3) * variance * variance)
	}
}

func ofMoments(inputs int, merge func(*moments, moments), finish func(moments) float64) func([]Arg) (*Func, error) {
	return func(args []Arg) (*Func, error) {
		f := &Func{
			Result: Shape{Type: format.Double}, Inputs: inputs, Numeric: true,
			NewState: func() State { return &statistic{combine: merge, finish: finish} },
		}
		for range new(moments).fields() {
			f.Partials = append(f.Partials, f.Result)
		}
		return f, errors.Join(args[0].checkNumeric(), args[inputs-1].checkNumeric())
	}
}

type statistic struct {
	groups  []moments
	combine func(*moments, moments)
	finish  func(moments) float64
}

func (s *statistic) Grow(n int, check pool.Checkpoint) { s.groups = hashtab.Grow(s.groups, n, check) }
func (s *statistic) Size() int                         { return 48 * cap(s.groups) }

// floatAt returns element i of a vector of numbers.
func floatAt(v *vector.Vector, i int) float64 {
	if len(v.Ints) > 0 {
		return float64(v.Ints[i])
	}
	return v.Floats[i]
}

func (s *statistic) Add(groups []uint32, inputs vector.Batch) error {
	x, y := inputs[0], inputs[len(inputs)-1]
	for i, g := range groups {
		s.combine(&s.groups[g], moments{n: 1, meanX: floatAt(x, i), meanY: floatAt(y, i)})
	}
	return nil
}

func (s *statistic) Partials(dst vector.Batch) {
	for g := range s.groups {
		for i, field := range s.groups[g].fields() {
			dst[i].Floats = append(dst[i].Floats, *field)
		}
	}
}

func (s *statistic) AddPartials(groups []uint32, partials vector.Batch) error {
	var other moments
	for row, g := range groups {
		for i, field := range other.fields() {
			*field = partials[i].Floats[row]
		}
		if other.n > 0 {
			s.combine(&s.groups[g], other)
		}
	}
	return nil
}

func (s *statistic) Result(dst *vector.Vector) error {
	for _, m := range s.groups {
		dst.Floats = append(dst.Floats, s.finish(m))
	}
	return nil
}
