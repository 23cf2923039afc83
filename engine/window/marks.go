package window

import (
	"math/bits"
	"sort"
)

// marks is a set of rows, with a bit for each.
type marks struct {
	words []uint64
	// counts has, for each word and for the end, the number of marks before it.
	counts []int
}

func (m *marks) grow(rows int) {
	m.words = append(m.words, make([]uint64, max(rows/64+1-len(m.words), 0))...)
}

func (m *marks) set(row int) { m.words[row>>6] |= 1 << (row & 63) }
func (m *marks) size() int   { return 16 * cap(m.words) }

// next returns the first mark from a row on. There must be one.
func (m *marks) next(row int) int {
	i := row >> 6
	word := m.words[i] >> (row & 63) << (row & 63)
	for word == 0 {
		i++
		word = m.words[i]
	}
	return i<<6 + bits.TrailingZeros64(word)
}

// index prepares for before and nth, once every mark is set.
func (m *marks) index() {
	m.counts = make([]int, len(m.words)+1)
	for i, word := range m.words {
		m.counts[i+1] = m.counts[i] + bits.OnesCount64(word)
	}
}

// before returns the number of marks before a row.
func (m *marks) before(row int) int {
	return m.counts[row>>6] + bits.OnesCount64(m.words[row>>6]&(1<<(row&63)-1))
}

// nth returns the mark that has n others before it. There must be one.
func (m *marks) nth(n int) int {
	i := sort.SearchInts(m.counts, n+1) - 1
	word := m.words[i]
	for range n - m.counts[i] {
		word &= word - 1
	}
	return i<<6 + bits.TrailingZeros64(word)
}
