package simd

import (
	"slices"
	"testing"
	"unsafe"
)

func TestProbeFindsTheFirstPlace(t *testing.T) {
	everySet(t, func(t *trial) {
		for range 20 {
			t.used = 0
			letters := 2 + t.IntN(8)
			letter := func() byte { return "aAb\x00\xe1\x01cdefg"[t.IntN(letters)] }
			text, literal := made(t, t.n, letter), made(t, 1+t.IntN(40), letter)
			ignored := made(t, len(literal), func() byte { return pick[byte](t, 0, 0x20) })
			differs := func(at int) bool {
				return slices.ContainsFunc([]int{0, len(literal) / 2, len(literal) - 1}, func(i int) bool {
					return text[at+i]|ignored[i] != literal[i]|ignored[i]
				})
			}
			want := -1
			for at := len(text) - len(literal); at >= 0; at-- {
				if !differs(at) {
					want = at
				}
			}
			probe := NewProbe(literal, ignored)
			if got := probe.Find(unsafe.String(unsafe.SliceData(text), len(text))); got != want {
				t.Fatalf("%q in %q is at %d, want %d", literal, text, got, want)
			}
		}
	})
}

func TestIsASCIISeesEveryByte(t *testing.T) {
	for n := range 100 {
		text := slices.Repeat([]byte{0x7f}, n)
		if !IsASCII(string(text)) {
			t.Fatalf("%d bytes of ASCII are refused", n)
		}
		for i := range text {
			text[i] = 0x80
			if IsASCII(string(text)) {
				t.Fatalf("byte %d of %d is missed", i, n)
			}
			text[i] = 0x7f
		}
	}
}
