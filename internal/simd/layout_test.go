package simd

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"testing"
)

// These benchmarks are the evidence for the packing layout and the block size in FORMAT.md.

// blockLayout is one way to store a block of values.
type blockLayout interface {
	above(mask []uint64, limit uint64)
	Sum(mask []uint64) uint64
	Get(i int) uint64
}

type horizontal struct{ Packed }

func (h horizontal) above(mask []uint64, limit uint64) { h.Filter(mask, limit+1, lowBits(h.Width)) }

// byteSliced keeps each byte of the values in an array of its own, most significant first (Feng et al., SIGMOD 2015).
// A filter reads the later arrays only for the values that the first leaves undecided.
type byteSliced struct {
	slices []Packed
	ties   []uint64
	spare  int // low bits of the last slice that are not part of the value
}

func (s *byteSliced) above(mask []uint64, limit uint64) {
	top := limit << s.spare >> (8 * (len(s.slices) - 1))
	s.slices[0].Filter(mask, top+1, 255)
	if len(s.slices) == 1 {
		return
	}
	s.slices[0].Filter(s.ties, top, top)
	for w, word := range s.ties {
		for ; word != 0; word &= word - 1 {
			i := bits.TrailingZeros64(word)
			mask[w] |= bit(s.Get(w*64+i) > limit) << i
		}
	}
}

func (s *byteSliced) Sum(mask []uint64) (sum uint64) {
	for _, slice := range s.slices {
		sum = sum<<8 + slice.Sum(mask)
	}
	return sum >> s.spare
}

func (s *byteSliced) Get(i int) (v uint64) {
	for _, slice := range s.slices {
		v = v<<8 | uint64(slice.Data[i])
	}
	return v >> s.spare
}

// layoutRows is enough that even 3-bit values come from memory.
const layoutRows = 1 << 27

// layOut cuts random bytes into blocks, which makes uniform values in any layout.
func layOut(data []byte, layout string, width, rows int) (blocks []blockLayout, storedBits int) {
	byteWidth, ties := (width+7)/8, make([]uint64, rows/64)
	storedBits = 8 * byteWidth
	if layout == "horizontal" {
		storedBits = width
	}
	for block := range layoutRows / rows {
		if layout != "sliced" {
			blocks = append(blocks, horizontal{Packed{data[block*PackedSize(rows, storedBits):], storedBits, rows}})
			continue
		}
		sliced := &byteSliced{ties: ties, spare: storedBits - width}
		for i := range byteWidth {
			sliced.slices = append(sliced.slices, Packed{data[i*layoutRows+block*rows:], 8, rows})
		}
		blocks = append(blocks, sliced)
	}
	return blocks, storedBits
}

func benchmarkLayout(b *testing.B, data []byte, layout string, width, rows int) {
	blocks, storedBits := layOut(data, layout, width, rows)
	limit := lowBits(width) / 3
	if layout == "aligned" {
		limit = lowBits(storedBits) / 3
	}
	mask, half := make([]uint64, rows/64), as[uint64](randomBytes(rows/8))
	random := rand.New(rand.NewPCG(1, 2))
	picks := make([][]int, 61) // each a hundredth of a block, in order
	for i := range picks {
		for row := range rows {
			if random.IntN(100) == 0 {
				picks[i] = append(picks[i], row)
			}
		}
	}
	measure := func(name string, visit func(i int, block blockLayout)) {
		b.Run(fmt.Sprintf("width=%d/%s/%s/rows=%d", width, name, layout, rows), func(b *testing.B) {
			for b.Loop() {
				for i, block := range blocks {
					visit(i, block)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())*1000/float64(b.N)/layoutRows, "ps/row")
			b.ReportMetric(float64(storedBits), "bits/row")
		})
	}
	measure("filter", func(_ int, block blockLayout) { block.above(mask, limit) })
	measure("sum", func(_ int, block blockLayout) { block.Sum(half) })
	measure("gather", func(i int, block blockLayout) {
		for _, row := range picks[i%len(picks)] {
			mask[0] += block.Get(row)
		}
	})
}

func BenchmarkLayout(b *testing.B) {
	data := randomBytes(3 * layoutRows)
	for _, width := range []int{3, 11, 17} {
		for _, layout := range []string{"horizontal", "aligned", "sliced"} {
			benchmarkLayout(b, data, layout, width, blockRows)
		}
	}
}

func BenchmarkBlockSize(b *testing.B) {
	data := randomBytes(3 * layoutRows)
	for _, width := range []int{3, 11, 17} {
		for rows := 1024; rows <= 8192; rows *= 2 {
			benchmarkLayout(b, data, "horizontal", width, rows)
		}
	}
}
