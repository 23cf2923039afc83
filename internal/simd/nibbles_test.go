package simd

import (
	"encoding/hex"
	"math/bits"
	"math/rand/v2"
	"testing"
)

func TestExpandNibblesAgreesWithHex(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for n := range 100 {
		src, swapped, got := make([]byte, n), make([]byte, n), make([]byte, 2*n)
		for i := range src {
			src[i] = byte(r.Uint32())
			swapped[i] = bits.RotateLeft8(src[i], 4) // hex writes the high nibble first
		}
		ExpandNibbles(got, src, (*[16]byte)([]byte("0123456789abcdef")))
		if want := hex.EncodeToString(swapped); string(got) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
