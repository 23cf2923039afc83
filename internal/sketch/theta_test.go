package sketch

import (
	"math"
	"testing"
)

func TestThetaEstimatesSetOperations(t *testing.T) {
	for _, c := range []struct{ n, tolerance float64 }{{1000, 0}, {200_000, 0.08}} {
		of := func(from, to float64) *Theta {
			whole := NewTheta(DefaultEntries)
			for i := from; i < to; i++ {
				whole.Add(HashInt(int64(i)))
			}
			read, err := ParseTheta(whole.AppendBytes(nil))
			if err != nil {
				t.Fatal(err)
			}
			return &read
		}
		for want, operate := range map[float64]func(a, b *Theta){1.4: (*Theta).Union, 0.6: (*Theta).Intersect, 0.4: (*Theta).Subtract} {
			a := of(0, c.n)
			operate(a, of(0.4*c.n, 1.4*c.n))
			if got := float64(a.Estimate()); math.Abs(got-want*c.n) > c.tolerance*want*c.n {
				t.Errorf("got %v, want about %v", got, want*c.n)
			}
		}
	}
	if _, err := ParseTheta(make([]byte, 32)); err == nil {
		t.Error("zeros were read as a sketch")
	}
}
