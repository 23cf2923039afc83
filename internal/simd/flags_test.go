package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFlagsFollowTheirBits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for n := range 193 {
		a, b := []uint64{r.Uint64(), r.Uint64(), r.Uint64()}, []uint64{r.Uint64(), r.Uint64(), r.Uint64()}
		got, other, want := make([]bool, n), make([]bool, n), make([]bool, n)
		SetFlags(got, a)
		SetFlags(other, b)
		OrFlags(got, other)
		for i := range want {
			want[i] = (a[i/64]|b[i/64])>>(i%64)&1 != 0
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%d flags are %v, not %v", n, got, want)
		}
	}
}
