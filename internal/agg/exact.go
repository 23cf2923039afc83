package agg

import (
	"math"

	"github.com/shopspring/decimal"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/pool"
)

// The forms of aggregates that keep whole numbers whole, decimals exact, and times as times.

var long = Shape{Type: format.Long}

// isScaled reports whether values of t can be added as the integers that hold them.
func isScaled(t format.Type) bool {
	return t == format.Int || t == format.Long || t == format.Boolean || t.IsDecimal()
}

// exactSum is the State of a sum that has lost no digit.
type exactSum interface {
	State
	// float returns a group's sum, rounded.
	float(group int) float64
}

func bindExactSum(args []Arg, width expr.Width) (*Func, error) {
	t := args[0].Type
	if t == format.BigDecimal {
		return newPreciseSum(t, unrounded, unrounded), nil
	}
	if !isScaled(t) {
		return nil, nil
	}
	result := format.Long
	if width >= expr.WideSums {
		result = format.BigDecimal
	} else if t.IsDecimal() {
		result = format.Decimal(format.MaxPrecision, t.Scale())
	}
	return &Func{
		Result: Shape{Type: result}, Partials: []Shape{long, long}, Inputs: 1, Stored: "scaledsum", exact: true,
		NewState: func() State { return &scaledSum{scale: t.Scale()} },
	}, nil
}

func bindExactMean(args []Arg, width expr.Width) (*Func, error) {
	sum, err := bindExactSum(args, width)
	if sum == nil {
		return nil, err
	}
	f := &Func{Result: Shape{Type: format.Double}, Partials: append(sum.Partials, long), Inputs: 1, exact: true}
	f.NewState = func() State { return &mean{sum: sum.NewState().(exactSum)} }
	if args[0].Type != format.BigDecimal {
		f.Stored, f.NewState = "scaledavg", func() State { return &scaledMean{mean{sum: sum.NewState().(exactSum)}} }
	}
	return f, nil
}

// mean divides an exact sum by a count. Its partials are the sum's, and then the count.
type mean struct {
	sum   exactSum
	count count
}

func (m *mean) Grow(n int, check pool.Checkpoint) {
	m.sum.Grow(n, check)
	m.count.Grow(n, check)
}

func (m *mean) Size() int { return m.sum.Size() + m.count.Size() }

func (m *mean) Add(groups []uint32, inputs vector.Batch) error {
	_ = m.count.Add(groups, nil) // counting cannot fail
	return m.sum.Add(groups, inputs)
}

func (m *mean) Partials(dst vector.Batch) {
	m.sum.Partials(dst[:len(dst)-1])
	m.count.Partials(dst[len(dst)-1:])
}

func (m *mean) AddPartials(groups []uint32, partials vector.Batch) error {
	_ = m.count.AddPartials(groups, partials[len(partials)-1:]) // counting cannot fail
	return m.sum.AddPartials(groups, partials[:len(partials)-1])
}

// meanDigits is how many significant digits a mean that is a BIG_DECIMAL has at least.
const meanDigits = 34

func (m *mean) decimals(dst *vector.Vector) error {
	sums := vector.New(format.BigDecimal, false)
	if err := m.sum.Result(sums); err != nil {
		return err
	}
	for g, n := range m.count.counts {
		sum, err := expr.Decimal(sums.Value(g))
		if err != nil {
			return err
		}
		count := decimal.NewFromInt(max(n, 1))
		places := max(meanDigits-int32(sum.NumDigits()-count.NumDigits()), 0) - sum.Exponent()
		if err := appendBig(dst, sum.DivRound(count, places)); err != nil {
			return err
		}
	}
	return nil
}

func (m *mean) Result(dst *vector.Vector) error {
	if dst.Type == format.BigDecimal {
		return m.decimals(dst)
	}
	dst.Resize(format.Double, len(m.count.counts))
	for g, n := range m.count.counts {
		dst.Floats[g] = math.Inf(-1)
		if n > 0 {
			dst.Floats[g] = m.sum.float(g) / float64(n)
		}
	}
	return nil
}

// scaledMean is a mean whose sum can take totals.
type scaledMean struct{ mean }

func (m *scaledMean) want() segment.Want { return segment.WantSum }

func (m *scaledMean) addTotals(group uint32, n int, t segment.Totals) {
	m.sum.(totaler).addTotals(group, n, t)
	m.count.addTotals(group, n, t)
}

// floatsAreExact is the magnitude up to which a DOUBLE holds every whole number.
const floatsAreExact = 1 << 53

// TakesTotals reports whether totals, which are floats, can stand in for up to n values of a column that lie from
// least to greatest.
func (f *Func) TakesTotals(least, greatest format.Value, n int) bool {
	switch {
	case !f.exact:
		return !least.Type.IsDecimal()
	case least.Null || greatest.Null:
		return false
	}
	limit := int64(floatsAreExact)
	if !f.IgnoresRepeats {
		limit /= int64(max(n, 1))
	}
	return -limit < least.Int && greatest.Int < limit
}
