//go:build !arm64 || purego

package simd

func prefetchAll(table *byte, size int, indexes []uint32) {
	prefetch(table, size, indexes, len(indexes))
}
