package hashtab

import (
	"slices"

	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/mmap"
)

// Large returns n zero values. If they fill huge pages it asks for those.
func Large[T any](n int) []T { return Grow[T](nil, n, pool.Checkpoint{}) }

// Extend returns s with zero values added up to length n, at least doubling it if it has to move. Its spare
// capacity may hold anything.
func Extend[T any](s []T, n int) []T { return Grow(s, n, pool.Checkpoint{}) }

// Grow is Extend for arrays that a query can make as long as it likes. Filling a gigabyte takes most of a second,
// so it is done in pieces, between which the checkpoint can interrupt.
func Grow[T any](s []T, n int, c pool.Checkpoint) []T {
	if n <= len(s) {
		return s
	}
	if n > cap(s) {
		moved := mmap.Uncleared[T](max(n, 2*cap(s)))
		for piece := range slices.Chunk(s, pool.CheckEvery) {
			c.CheckAt(len(moved) + len(piece) - 1)
			moved = append(moved, piece...)
		}
		s = moved
	}
	for len(s) < n {
		end := min(n, len(s)+pool.CheckEvery)
		c.CheckAt(end - len(s) - 1)
		clear(s[len(s):end])
		s = s[:end]
	}
	return s
}
