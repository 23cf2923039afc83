package expr

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Each shortcut for the usual values has to agree with the general way that it stands in for.

func drawLong(r *rand.Rand) int64 {
	if r.IntN(20) == 0 {
		return math.MaxInt64 + r.Int64N(4) - 1 // which wraps to the least
	}
	return int64(r.Uint64()) >> r.IntN(64)
}

// drawDecimalFloat often gives a half, or a neighbour of one.
func drawDecimalFloat(r *rand.Rand) float64 {
	x := float64(drawLong(r)/5*5) / math.Pow10(r.IntN(8))
	return math.Nextafter(x, x+float64(r.IntN(3)-1))
}

func TestDividingByMultiplyingIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		n, by, scaled := drawLong(r), max(drawLong(r), 1), []int64{0}
		scaleAll(scaled, []int64{n}, by)
		if got := newDivisor(by).floor(n); got != timefmt.FloorDiv(n, by) || scaled[0] != timefmt.Scale(n, by) {
			t.Fatalf("%d and %d have the quotient %d and the product %d", n, by, got, scaled[0])
		}
	}
}

func TestRoundingByArithmeticAgreesWithThePrintedDigits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		x, places, nearest := drawDecimalFloat(r), r.Int64N(9)-1, r.IntN(2) == 0
		if x == 0 {
			continue
		}
		if got, want := cutDigits(x, places, nearest), cutPrinted(x, places, nearest); math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%v to %d places is %v, not %v", x, places, got, want)
		}
	}
}

func TestRoundingCastsAgreeWithTheConversionOfOneValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	targets := []format.Type{format.Int, format.Long, format.Decimal(5, 0), format.Decimal(12, 3), format.Decimal(17, 1)}
	for _, from := range []format.Type{format.Long, format.Decimal(18, 2), format.Double, format.String} {
		for _, to := range targets {
			cast, err := Cast(Input(0, from, false), to, Scope{Dialect: dialect.Standard, NullHandling: true})
			if err != nil {
				t.Fatal(err)
			}
			ev, column := NewEvaluator(cast), vector.New(from, false)
			for range 3000 {
				column.Reset(from, false)
				column.Append(format.Value{Int: drawLong(r), Float: drawDecimalFloat(r), Text: string(AppendText(nil, longValue(drawLong(r))))})
				want, refusal := convertStrictly(column.Value(0), to)
				got, err := ev.Eval(vector.Batch{column}, 1)
				if (err == nil) != (refusal == nil) || err == nil && got.Ints[0] != want.Int {
					t.Fatalf("%v as %s is %v (%v), not %v (%v)", column.Value(0), to, got, err, want, refusal)
				}
			}
		}
	}
}

func TestTimesInNoOrderFindTheirBuckets(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	zone, err := timefmt.Zone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	for _, zone := range []*time.Location{time.UTC, zone} {
		for _, field := range calendarFields {
			ev := NewEvaluator(field.call(Input(0, format.Timestamp, false), zone))
			for _, days := range []int64{3, 400, 40_000} {
				times := vector.New(format.Timestamp, false)
				for range 2000 {
					times.Ints = append(times.Ints, 1_710_054_000_000+(r.Int64N(48*days)-24*days)*3_600_000-r.Int64N(2))
				}
				got, err := ev.Eval(vector.Batch{times}, times.Len())
				if err != nil {
					t.Fatal(err)
				}
				for i, ms := range times.Ints {
					if want := field.of(time.UnixMilli(ms).In(zone)); got.Ints[i] != int64(want) {
						t.Fatalf("the %s of %d in %s is %d, not %d", field.names, ms, zone, got.Ints[i], want)
					}
				}
			}
		}
	}
}
