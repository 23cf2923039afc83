package format

import (
	"math"
	"math/rand/v2"
	"testing"

	oracle "github.com/shopspring/decimal"
)

func TestScaledIntegersAgreeWithArbitraryPrecision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []int64{0, 5, -5, 1000, math.MinInt64, math.MaxInt64}
	for range 2000 {
		numbers = append(numbers, int64(random.Uint64())>>random.IntN(64))
	}
	for _, n := range numbers {
		scale, other := random.IntN(MaxPrecision+1), random.IntN(MaxPrecision+1)
		want := oracle.New(n, -int32(scale))
		text := string(AppendScaled(nil, n, scale))
		if text != want.StringFixed(int32(scale)) || ScaledToFloat(n, scale) != want.InexactFloat64() {
			t.Fatalf("%d at scale %d is %s and %v", n, scale, text, ScaledToFloat(n, scale))
		}
		encoded, _ := EncodeDecimal(text)
		if got := string(AppendBigDecimal(nil, n, scale)); got != encoded {
			t.Fatalf("%s is encoded as %q", text, got)
		}
		if back, least, ok := ScaledOf(encoded); ok && !oracle.New(back, -int32(least)).Equal(want) || !ok && Decimal(18, 0).Holds(n) {
			t.Fatalf("%s is decoded as %d at scale %d, %v", text, back, least, ok)
		}
		rounded := want.Round(int32(other)).Shift(int32(other)).BigInt()
		if got, ok := Rescale(n, scale, other); ok != rounded.IsInt64() || ok && got != rounded.Int64() {
			t.Fatalf("%s at scale %d is %d, %v", text, other, got, ok)
		}
		cut := want.Shift(int32(other)).BigInt()
		got, rest, err := ParseScaled(text, other)
		if (err == nil) != cut.IsInt64() || err == nil && (got != cut.Int64() || (rest == HalfOrMore) != (cut.Cmp(rounded) != 0)) {
			t.Fatalf("%s is read at scale %d as %d, %v, %v", text, other, got, rest, err)
		}
	}
}

func TestTypesAreReadAsTheyArePrinted(t *testing.T) {
	for name, want := range map[string]Type{
		"decimal(15, 2)": Decimal(15, 2), "DECIMAL(38,4)": BigDecimal, "date": Date, "TIMESTAMP(6)": TimestampMicros,
		"DECIMAL(2,3)": 0, "DECIMAL(0,0)": 0, "DECIMAL(5,2)x": 0,
	} {
		got, err := ParseType(name)
		if again, _ := ParseType(got.String()); got != want || again != want || (err == nil) != (want != 0) {
			t.Errorf("%s gives %v, %v", name, got, err)
		}
	}
}
