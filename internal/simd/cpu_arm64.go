//go:build !purego

package simd

// Every arm64 CPU has NEON.
func fastest() Set { return NEON }
