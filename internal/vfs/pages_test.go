package vfs

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

type recorder struct {
	data  []byte
	sizes []int
}

func (r *recorder) Write(p []byte) (int, error) {
	r.data, r.sizes = append(r.data, p...), append(r.sizes, len(p))
	return len(p), nil
}

func TestPageWriterWritesWholePages(t *testing.T) {
	data := make([]byte, 3*hugePage+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, size := range []int{1000, hugePage, hugePage + 1, len(data)} {
		var out recorder
		w := NewPageWriter(&out)
		for piece := range slices.Chunk(data, size) {
			if n, err := w.Write(piece); n != len(piece) || err != nil {
				t.Fatalf("wrote %d of %d bytes: %v", n, len(piece), err)
			}
		}
		if err := w.Flush(); err != nil || !bytes.Equal(out.data, data) || !slices.Equal(out.sizes, []int{hugePage, hugePage, hugePage, 5}) {
			t.Errorf("pieces of %d became writes of %v: %v", size, out.sizes, err)
		}
	}
}
