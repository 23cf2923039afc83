package hashtab

import "unsafe"

const hugePage = 2 << 20

// Large returns n zero values. If they fill huge pages it asks for those: an array that is read at random
// otherwise misses the TLB as often as the cache.
func Large[T any](n int) []T {
	s := make([]T, n)
	if bytes := n * int(unsafe.Sizeof(*new(T))); bytes >= 2*hugePage {
		adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), bytes))
	}
	return s
}

// Extend returns s with zero values added up to length n, at least doubling it if it has to move.
func Extend[T any](s []T, n int) []T {
	if n > cap(s) {
		s = append(Large[T](max(n, 2*cap(s)))[:0], s...)
	}
	return s[:max(n, len(s))]
}
