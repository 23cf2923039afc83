package expr

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
)

func TestNumbersPrintAsInJava(t *testing.T) {
	for want, v := range map[string]format.Value{
		"3.0": doubleValue(3), "-0.0": doubleValue(math.Copysign(0, -1)), "9999999.5": doubleValue(9999999.5),
		"1.0E7": doubleValue(1e7), "0.001": doubleValue(0.001), "9.9E-4": doubleValue(0.00099), "-1.5E300": doubleValue(-1.5e300),
		"77.35": floatValue(77.35, format.Float), "1.6777216E7": floatValue(1<<24, format.Float), "-Infinity": doubleValue(math.Inf(-1)),
	} {
		if got := string(AppendText(nil, v)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTextReadsBackAsTheSameValue(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 5000 {
		bits := random.Uint64()
		for _, v := range []format.Value{
			longValue(int64(bits)), doubleValue(math.Float64frombits(bits)), {Type: format.Timestamp, Int: int64(bits) >> 12},
			{Type: format.Float, Float: float64(math.Float32frombits(uint32(bits)))},
			must(Convert(doubleValue(random.NormFloat64()*1e9), format.BigDecimal)),
		} {
			text := string(AppendText(nil, v))
			if got, err := ParseText(text, v.Type); err != nil || got.Compare(v) != 0 {
				t.Fatalf("%+v printed as %s and came back as %+v, %v", v, text, got, err)
			}
		}
	}
}

func TestParsingRefusesToLoseAnything(t *testing.T) {
	for _, c := range []struct {
		text string
		t    format.Type
		want string
	}{
		{" 1e3 ", format.Int, "1000"},
		{"5.5", format.Int, "is not a whole number"},
		{"3000000000", format.Int, "is not within range"},
		{"1e39", format.Float, "is not within range"},
		{"", format.Double, "is not a number"},
		{"abc", format.Bytes, "is not hexadecimal"},
		{"yesterday", format.Timestamp, "is not a time"},
		{"-1", format.Timestamp, "1969-12-31 23:59:59.999"},
	} {
		v, err := ParseText(c.text, c.t)
		if got := string(AppendText(nil, v)); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q as %s: got %s, %v", c.text, c.t, got, err)
		}
	}
}
