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
	text := Shape{Type: format.String}
	return &Func{
		Result: text, Partials: []Shape{text}, Inputs: 1, Stored: "sumprecision",
		NewState: func() State { return &preciseSum{precision: int32(precision), scale: int32(scale)} },
	}, errors.Join(errPrecision, errScale, args[0].checkNumeric())
}

type preciseSum struct {
	precision, scale int32
	sums             []decimal.Decimal
}

func (p *preciseSum) Grow(n int, check pool.Checkpoint) { p.sums = hashtab.Grow(p.sums, n, check) }
func (p *preciseSum) Size() int                         { return decimalSize * cap(p.sums) }

func (p *preciseSum) Add(groups []uint32, inputs vector.Batch) error {
	for i, g := range groups {
		term, err := expr.Decimal(inputs[0].Value(i))
		if err != nil {
			return err
		}
		p.sums[g] = p.sums[g].Add(term)
	}
	return nil
}

func (p *preciseSum) Partials(dst vector.Batch) {
	for _, sum := range p.sums {
		dst[0].Texts = append(dst[0].Texts, sum.String())
	}
}

func (p *preciseSum) AddPartials(groups []uint32, partials vector.Batch) error {
	return p.Add(groups, partials)
}

func (p *preciseSum) Result(dst *vector.Vector) error {
	for _, sum := range p.sums {
		if excess := int32(sum.NumDigits()) - p.precision; excess > 0 {
			sum = sum.RoundBank(-sum.Exponent() - excess)
		}
		text := sum.String()
		if p.scale != unrounded {
			text = sum.StringFixedBank(p.scale)
		}
		dst.Texts = append(dst.Texts, text)
	}
	return nil
}
