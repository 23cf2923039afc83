package agg

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

// sample is every value of one group. Small whole numbers, such as latencies, are counted once there are
// enough of them to pay for the counters. The others are listed.
type sample struct {
	counts []uint16 // of the values from 0 up to its length: narrow, so that many groups' stay in the cache
	listed []int64
	more   *overflow
}

// overflow is what only a large group needs.
type overflow struct {
	carries []int64   // how often each counter has wrapped around
	chunks  [][]int64 // earlier lists, so that none is long enough to hold a query up when it moves
}

const (
	countFrom  = 128 // listed values
	maxCounted = 1 << 16
	chunkLen   = pool.CheckEvery
)

func (s *sample) overflow() *overflow {
	if s.more == nil {
		s.more = new(overflow)
	}
	return s.more
}

func (s *sample) size() int {
	size := 2*cap(s.counts) + 8*cap(s.listed)
	if s.more != nil {
		size += 8*cap(s.more.carries) + 8*chunkLen*len(s.more.chunks)
	}
	return size
}

func (s *sample) isCounted(v int64) bool { return uint64(v) < uint64(len(s.counts)) }

func (s *sample) count(v int) int64 {
	if s.more != nil && v < len(s.more.carries) {
		return s.more.carries[v]<<16 + int64(s.counts[v])
	}
	return int64(s.counts[v])
}

func (s *sample) addCount(v int, n int64) {
	n += int64(s.counts[v])
	s.counts[v] = uint16(n)
	if n>>16 != 0 {
		s.carry(v, n>>16)
	}
}

func (s *sample) carry(v int, n int64) {
	more := s.overflow()
	more.carries = hashtab.Extend(more.carries, v+1)
	more.carries[v] += n
}

// makeRoom deals with a full list. whole says that the values may be counted.
func (s *sample) makeRoom(whole bool) {
	if whole && len(s.listed) >= countFrom {
		s.widen(s.worthCounting())
		if len(s.listed) <= cap(s.listed)/2 {
			return
		}
	}
	if len(s.listed) < chunkLen/2 {
		s.listed = append(make([]int64, 0, min(max(2*cap(s.listed), 4), chunkLen)), s.listed...)
		return
	}
	if whole { // now or never, since no value of a chunk may come to be counted
		s.widen(maxCounted)
	}
	s.overflow().chunks = append(s.overflow().chunks, s.listed)
	s.listed = make([]int64, 0, chunkLen)
}

// worthCounting returns a number of counters that takes in a fair share of the list, and is in proportion to it.
func (s *sample) worthCounting() int {
	limit := uint64(min(2*len(s.counts)+16*len(s.listed), maxCounted))
	var largest uint64
	within := 0
	for _, v := range s.listed {
		if uint64(v) < limit {
			largest, within = max(largest, uint64(v)), within+1
		}
	}
	if within < len(s.listed)/4 {
		return 0
	}
	return 1 << bits.Len64(largest)
}

// widen makes s count the values below n.
func (s *sample) widen(n int) {
	if n <= len(s.counts) {
		return
	}
	s.counts = hashtab.Extend(s.counts, n)
	kept := s.listed[:0]
	for _, v := range s.listed {
		if s.isCounted(v) {
			s.addCount(int(v), 1)
		} else {
			kept = append(kept, v)
		}
	}
	s.listed = kept
}

// appendLists appends the lists of the values that are not counted.
func (s *sample) appendLists(dst [][]int64) [][]int64 {
	if s.more != nil {
		dst = append(dst, s.more.chunks...)
	}
	return append(dst, s.listed)
}

// at returns the value at a rank, if there are any. lists is what appendLists gave, and is used up.
func (s *sample) at(rankOf func(n int64) int64, lists [][]int64, checkpoint pool.Checkpoint) (int64, bool) {
	var total, negative int64
	for _, n := range s.counts {
		total += int64(n)
	}
	if s.more != nil {
		for _, n := range s.more.carries {
			total += n << 16
		}
	}
	for _, list := range lists {
		checkpoint.Check()
		total += int64(len(list))
		for _, v := range list {
			negative -= v >> 63
		}
	}
	if total <= 0 {
		return 0, false
	}
	rank := rankOf(total)
	if rank >= negative {
		for v := range s.counts {
			rank -= s.count(v)
			if rank < negative {
				return int64(v), true
			}
		}
	}
	return nth(lists, int(rank), checkpoint), true
}

// nth returns the value that sorting all the lists together would put at rank. It reorders and shortens them.
func nth(lists [][]int64, rank int, checkpoint pool.Checkpoint) int64 {
	cuts := make([]int, len(lists))
	// keepSide splits the values at pivot, keeps the side that rank lies on, and reports whether that is the lower.
	keepSide := func(pivot int64) (lower bool) {
		below := 0
		for i, list := range lists {
			checkpoint.Check()
			cuts[i] = partition(list, pivot)
			below += cuts[i]
		}
		lower = rank < below
		if !lower {
			rank -= below
		}
		for i, list := range lists {
			lists[i] = list[cuts[i]:]
			if lower {
				lists[i] = list[:cuts[i]]
			}
		}
		return lower
	}
	for {
		if len(lists) == 1 && len(lists[0]) <= 16 {
			slices.Sort(lists[0])
			return lists[0][rank]
		}
		if pivot := pickAtRandom(lists); !keepSide(pivot) && (pivot == math.MaxInt64 || keepSide(pivot+1)) {
			return pivot
		}
	}
}

func pickAtRandom(lists [][]int64) int64 {
	total := 0
	for _, list := range lists {
		total += len(list)
	}
	i := rand.IntN(total)
	for ; i >= len(lists[0]); lists = lists[1:] {
		i -= len(lists[0])
	}
	return lists[0][i]
}

// partition moves the values below pivot to the front, without a branch on them, and returns their number.
func partition(values []int64, pivot int64) (n int) {
	for i, v := range values {
		values[i], values[n] = values[n], v
		step := 0
		if v < pivot {
			step = 1
		}
		n += step
	}
	return n
}
