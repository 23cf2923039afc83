//go:build amd64 && !purego

package simd

// findProbe is Probe.Find for at least probeStep places. It uses AVX2 under both instruction sets.
//
//go:noescape
func findProbe(text string, places int, p *Probe) int
