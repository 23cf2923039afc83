package sequence

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestBlocksGetTheCodesThatTrainingMatches(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "b", "\x00", "\x00\x00\x00", "\xff", "the ", "https://", "é"}
	for trial := range 40 {
		texts := make([]string, 1+r.IntN(300))
		for i := range texts {
			for range r.IntN(12) {
				texts[i] += pieces[r.IntN(len(pieces))]
			}
		}
		symbols := trainSymbols(texts[:min(trial, len(texts))]) // of few texts, which leaves bytes to escape
		want, wantEnds := []byte{7}, []uint32{1}
		for _, text := range texts {
			for text != "" {
				code, length := symbols.match(text)
				want = append(want, code)
				if code == escape {
					want = append(want, text[0])
				}
				text = text[length:]
			}
			wantEnds = append(wantEnds, uint32(len(want)))
		}
		got, ends := newBlockEncoder(symbols).encode([]byte{7}, []uint32{1}, texts)
		if !slices.Equal(got, want) || !slices.Equal(ends, wantEnds) {
			t.Fatalf("%q:\n got %v %v\nwant %v %v", texts, got, ends, want, wantEnds)
		}
	}
}

func BenchmarkEncodeSymbols(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	word := func() string {
		var letters strings.Builder
		for range 2 + r.IntN(2) {
			letters.Write([]byte{"bdfgklmnprstvz"[r.IntN(14)], "aeiou"[r.IntN(5)]})
		}
		return letters.String()
	}
	texts := make([]string, 8*blockRows)
	for i := range texts {
		texts[i] = fmt.Sprintf("https://www.%s.example/%s/%s-%s?id=%d", word(), word(), word(), word(), r.IntN(5e6))
	}
	encoder := newBlockEncoder(trainSymbols(sampleTexts(texts)))
	b.SetBytes(int64(totalLength(texts)))
	var codes []byte
	var ends []uint32
	for b.Loop() {
		for block := range slices.Chunk(texts, blockRows) {
			codes, ends = encoder.encode(codes[:0], ends[:0], block)
		}
	}
}
