package agg

import (
	"errors"
	"math"

	"github.com/shopspring/decimal"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

func init() {
	register(Definition{
		Names: []string{"sumPrecision"}, Signature: "x[, precision[, scale]]", MinArgs: 1, MaxArgs: 3, Bind: bindPreciseSum,
		Doc:     "The exact sum, as a STRING: rounded, halves to even, to a number of digits and then of decimal places.",
		Example: Example{"sumPrecision(n / 8, 10, 1)", "1.2"},
	})
}

const (
	unrounded = math.MaxInt32
	// decimalSize is about what a sum of ordinary length holds, with its digits.
	decimalSize = 80
)

func bindPreciseSum(args []Arg) (*Func, error) {
	precision, errPrecision := setting(args, 1, "precision", 1, 1000, unrounded)
	scale, errScale := setting(args, 2, "scale", -1000, 1000, unrounded)
	return newPreciseSum(format.String, precision, scale), errors.Join(errPrecision, errScale, args[0].checkNumeric())
}

func newPreciseSum(result format.Type, precision, scale int) *Func {
	return &Func{
		Result: Shape{Type: result}, Partials: []Shape{{Type: format.String}}, Inputs: 1, Stored: "sumprecision",
		NewState: func() State { return &preciseSum{precision: int32(precision), scale: int32(scale)} },
	}
}

type preciseSum struct {
	precision, scale int32
	sums             []bigSum
}

// bigSum is a sum of any length. Its latest terms are added in 64 bits for as long as they fit.
type bigSum struct {
	latest  int64
	scale   int
	earlier decimal.Decimal
}

func (s *bigSum) total() decimal.Decimal {
	return s.earlier.Add(decimal.New(s.latest, -int32(s.scale)))
}

func (s *bigSum) addScaled(n int64, scale int) {
	common := max(s.scale, scale)
	before, fitsBefore := format.Rescale(s.latest, s.scale, common)
	term, fitsTerm := format.Rescale(n, scale, common)
	if sum := before + term; fitsBefore && fitsTerm && (sum^before)&(sum^term) >= 0 {
		s.latest, s.scale = sum, common
		return
	}
	*s = bigSum{n, scale, s.total()}
}

func (p *preciseSum) Grow(n int, check pool.Checkpoint) { p.sums = hashtab.Grow(p.sums, n, check) }
func (p *preciseSum) Size() int                         { return decimalSize * cap(p.sums) }
func (p *preciseSum) float(group int) float64           { return p.sums[group].total().InexactFloat64() }

func (p *preciseSum) Add(groups []uint32, inputs vector.Batch) error {
	for i, g := range groups {
		v, sum := inputs[0].Value(i), &p.sums[g]
		n, scale, short := v.Int, v.Type.Scale(), v.Type.Kind() == format.KindInt
		if v.Type == format.BigDecimal {
			n, scale, short = format.ScaledOf(v.Text)
		}
		if short {
			sum.addScaled(n, scale)
			continue
		}
		term, err := expr.Decimal(v)
		if err != nil {
			return err
		}
		sum.earlier = sum.earlier.Add(term)
	}
	return nil
}

func (p *preciseSum) Partials(dst vector.Batch) {
	for _, sum := range p.sums {
		dst[0].Texts = append(dst[0].Texts, sum.total().String())
	}
}

func (p *preciseSum) AddPartials(groups []uint32, partials vector.Batch) error {
	return p.Add(groups, partials)
}

func (p *preciseSum) Result(dst *vector.Vector) error {
	for g := range p.sums {
		sum := p.sums[g].total()
		if excess := int32(sum.NumDigits()) - p.precision; excess > 0 {
			sum = sum.RoundBank(-sum.Exponent() - excess)
		}
		if p.scale != unrounded {
			sum = sum.RoundBank(p.scale)
		}
		if dst.Type == format.BigDecimal {
			if err := appendBig(dst, sum); err != nil {
				return err
			}
			continue
		}
		text := sum.String()
		if p.scale != unrounded {
			text = sum.StringFixedBank(p.scale)
		}
		dst.Texts = append(dst.Texts, text)
	}
	return nil
}
