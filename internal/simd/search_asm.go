//go:build (amd64 || arm64) && !purego

package simd

// findProbe is Probe.Find for at least probeStep places. It is written by hand, for AVX2 and for NEON.
//
//go:noescape
func findProbe(text string, places int, p *Probe) int
