package simd

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// Probe finds the places where a literal may start, by its first, middle and last bytes.
type Probe struct {
	middle, last int
	// Each word repeats one byte. A byte of text matches if, with the ignored bits set, it is the wanted one.
	wanted, ignored [3]uint64
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

// NewProbe returns the probe for a literal, which is not empty. ignored has the bits of each byte that need not match.
func NewProbe(literal, ignored []byte) Probe {
	p := Probe{middle: len(literal) / 2, last: len(literal) - 1}
	for i, at := range [...]int{0, p.middle, p.last} {
		p.wanted[i], p.ignored[i] = ones*uint64(literal[at]|ignored[at]), ones*uint64(ignored[at])
	}
	return p
}

// probeStep is the most places that a vector kernel tries at once.
const probeStep = 32

// Find returns the first place at which the literal fits into text and the three bytes match, or -1.
func (p *Probe) Find(text string) int {
	places := len(text) - p.last
	if active != Portable && places >= probeStep {
		return findProbe(text, places, p)
	}
	data := unsafe.Slice(unsafe.StringData(text), len(text))
	if places < 8 {
		for at := range places {
			if byte(p.differences(uint64(data[at]), uint64(data[at+p.middle]), uint64(data[at+p.last]))) == 0 {
				return at
			}
		}
		return -1
	}
	for next := 0; next < places; next += 8 {
		at := min(next, places-8)
		differences := p.differences(load(data[at:]), load(data[at+p.middle:]), load(data[at+p.last:]))
		zeros := (differences - ones) &^ differences & highs
		if zeros != 0 {
			return at + bits.TrailingZeros64(zeros)/8
		}
	}
	return -1
}

func (p *Probe) differences(first, middle, last uint64) uint64 {
	return ((first | p.ignored[0]) ^ p.wanted[0]) | ((middle | p.ignored[1]) ^ p.wanted[1]) | ((last | p.ignored[2]) ^ p.wanted[2])
}

// IsASCII reports whether no byte of text has its high bit set.
func IsASCII(text string) bool {
	data, seen := unsafe.Slice(unsafe.StringData(text), len(text)), uint64(0)
	for ; len(data) >= 32 && seen&highs == 0; data = data[32:] {
		seen = load(data) | load(data[8:]) | load(data[16:]) | load(data[24:])
	}
	for ; len(data) >= 8 && seen&highs == 0; data = data[8:] {
		seen = load(data)
	}
	if len(text) >= 8 { // the last word covers what is left
		return (seen|load(unsafe.Slice(unsafe.StringData(text), len(text))[len(text)-8:]))&highs == 0
	}
	for _, b := range data {
		seen |= uint64(b)
	}
	return seen&highs == 0
}

func load(data []byte) uint64 { return binary.LittleEndian.Uint64(data) }
