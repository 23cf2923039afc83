package workload

import (
	"math"
	"math/bits"
)

// random is the SplitMix64 generator. Unlike those of math/rand, it costs next to nothing to start for each row.
type random uint64

// Purposes keep apart the sequences that one seed gives for the same number.
const (
	forRow = iota
	forParameters
	forShared // what several rows repeat
)

func newRandom(seed uint64, purpose, n int64) random {
	return random(scramble(scramble(seed<<2|uint64(purpose)) + uint64(n)))
}

// scramble maps distinct numbers to distinct numbers.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	return scramble(uint64(*r))
}

// between returns a number from low to high, both included.
func (r *random) between(low, high int64) int64 {
	return low + int64(scale(r.next(), uint64(high-low+1)))
}

func (r *random) pick(words []string) string { return words[scale(r.next(), uint64(len(words)))] }

// scale multiplies n by a fraction of 2^64.
func scale(fraction, n uint64) uint64 {
	product, _ := bits.Mul64(fraction, n)
	return product
}

const (
	quantileBits = 10
	fractionBits = 12
)

// distribution holds evenly spaced quantiles in fixed point. A draw interpolates between two of them, which is far
// cheaper than the logarithms that made them. It is small enough for a generator's eight to fit the first-level cache.
type distribution [1<<quantileBits + 1]uint32

func newDistribution(quantile func(p float64) float64) *distribution {
	const margin = 1e-5 // an unbounded distribution has no quantile at 0 or 1
	d := new(distribution)
	for i := range d {
		p := min(max(float64(i)/(1<<quantileBits), margin), 1-margin)
		d[i] = uint32(quantile(p) * (1 << fractionBits))
	}
	return d
}

// zipf gives the ranks from 0 to n-1, each about as often as 1/(rank+1).
func zipf(n float64) *distribution {
	return newDistribution(func(p float64) float64 { return math.Pow(n+1, p) - 1 })
}

func logNormal(median, sigma float64) *distribution {
	return newDistribution(func(p float64) float64 { return median * math.Exp(sigma*math.Sqrt2*math.Erfinv(2*p-1)) })
}

func (d *distribution) draw(r *random) int64 {
	x := r.next()
	i := x >> (64 - quantileBits)
	return int64((uint64(d[i]) + scale(x<<quantileBits, uint64(d[i+1]-d[i]))) >> fractionBits)
}
