package segment

import (
	"math/bits"
	"slices"

	"github.com/gamaydb/gamay/internal/simd"
)

// BlockRows is the number of rows in every block of a column but the last.
const BlockRows = 2048

// Blocks returns how many blocks hold n rows.
func Blocks(n int) int { return (n + BlockRows - 1) / BlockRows }

// Rows chooses up to BlockRows rows to read, in one of three forms: all of a block, the rows of a block
// that are set in Mask, or a List from anywhere in the segment.
type Rows struct {
	N     int // how many rows are chosen
	Block int
	Mask  *Mask
	List  []uint32 // usually ascending, but any order is allowed
}

// WholeBlock chooses every row of a block, in a segment of n rows.
func WholeBlock(block, n int) Rows { return Rows{N: min(BlockRows, n-block*BlockRows), Block: block} }

// Listed chooses the rows of a list that is not empty.
func Listed(list []uint32) Rows { return Rows{N: len(list), List: list} }

// Mask has a bit for each row of a block, least significant first. Bits past a short block's end are clear.
type Mask [BlockRows / 64]uint64

// Has reports whether bit i is set.
func (m *Mask) Has(i uint32) bool { return m[i%BlockRows/64]>>(i%64)&1 != 0 }

// Set sets bit i. Like Has, it accepts a row number in place of a position in the block.
func (m *Mask) Set(i uint32) { m[i%BlockRows/64] |= 1 << (i % 64) }

// Fill sets exactly the bits in [from, to).
func (m *Mask) Fill(from, to int) {
	if from <= 0 && to >= BlockRows {
		*m = fullMask
		return
	}
	for w := range m {
		m[w] = lowBits(to-w*64) &^ lowBits(from-w*64)
	}
}

var fullMask = Mask(slices.Repeat([]uint64{1<<64 - 1}, len(Mask{})))

func lowBits(n int) uint64 { return 1<<uint(max(n, 0)) - 1 }

// Count returns the number of set bits.
func (m *Mask) Count() int { return simd.CountBits(m[:]) }

// And keeps the bits that are set in other.
func (m *Mask) And(other *Mask) {
	for w := range m {
		m[w] &= other[w]
	}
}

// AndNot clears the bits that are set in other.
func (m *Mask) AndNot(other *Mask) {
	for w := range m {
		m[w] &^= other[w]
	}
}

// Or adds the bits that are set in other.
func (m *Mask) Or(other *Mask) {
	for w := range m {
		m[w] |= other[w]
	}
}

// AppendRows appends the row number of each set bit, taking m as the mask of a block.
func (m *Mask) AppendRows(dst []uint32, block int) []uint32 {
	for w, word := range m {
		first := uint32(block*BlockRows + w*64)
		for ; word != 0; word &= word - 1 {
			dst = append(dst, first+uint32(bits.TrailingZeros64(word)))
		}
	}
	return dst
}
