//go:build !(amd64 || arm64) || purego

package simd

func findProbe(string, int, *Probe) int { panic("simd: no vector kernels in this build") }
