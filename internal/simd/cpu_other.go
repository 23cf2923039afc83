//go:build !amd64 || purego

package simd

func fastest() Set { return Portable }
