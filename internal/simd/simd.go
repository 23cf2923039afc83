// Package simd holds the inner loops of scans: filters, unpacking, totals and arithmetic over a block of values.
//
// Every kernel has a portable form. Generated AVX2, AVX-512 or NEON code takes as many whole steps as it can
// and leaves the rest to the portable loop. All forms give the same bits, float sums included.
//
// A mask has a bit for each value, least significant first. A kernel that writes a mask overwrites all of it,
// clearing the bits past the last value. A kernel that reads one expects those bits clear and, unless it says
// otherwise, takes nil to mean every value. A destination must have room for every input value even if a mask
// chooses fewer, and what follows the chosen ones in it is unspecified.
package simd

import (
	"os"
	"slices"
	"unsafe"
)

//go:generate go run -C generate . -out ../kernels_amd64.s -pkg simd

// Set is an instruction set.
type Set uint8

// The instruction sets, from slowest to fastest.
const (
	Portable Set = iota
	NEON
	AVX2
	AVX512
)

func (s Set) String() string { return [...]string{"portable", "neon", "avx2", "avx512"}[s] }

var active = initialSet(os.Getenv("GAMAY_SIMD"))

func initialSet(name string) Set {
	sets := Supported()
	if i := slices.IndexFunc(sets, func(s Set) bool { return s.String() == name }); i >= 0 {
		return sets[i]
	}
	return sets[len(sets)-1]
}

// Active returns the set that kernels use.
func Active() Set { return active }

// Supported lists the sets that this CPU and build can run, from slowest to fastest.
func Supported() []Set {
	return [...][]Set{Portable: {Portable}, NEON: {Portable, NEON}, AVX2: {Portable, AVX2}, AVX512: {Portable, AVX2, AVX512}}[fastest()]
}

// Use switches to a supported set until restore is called. It is for tests: no kernel may be running meanwhile.
func Use(s Set) (restore func()) {
	if !slices.Contains(Supported(), s) {
		panic("simd: " + s.String() + " is not supported here")
	}
	previous := active
	active = s
	return func() { active = previous }
}

const (
	group = 64 // values in a step of a kernel that reads or writes a mask: those of one word
	run   = 16 // values in a step of the other kernels
)

// vectorised returns how many of n values a generated kernel with this step takes.
func vectorised(n, step int) int {
	if active == Portable {
		return 0
	}
	return n / step * step
}

// as views the memory of a slice as elements of another type.
func as[To, From any](s []From) []To {
	var from From
	var to To
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(from)/unsafe.Sizeof(to))
}

// lowBits returns a word with n bits set, or all of them if n is 64 or more.
func lowBits(n int) uint64 { return 1<<uint(n) - 1 }

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
