//go:build !amd64 || purego

package simd

func expandNibbleVectors(_, _ []byte, _ *[16]byte) int { return 0 }
