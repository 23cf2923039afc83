package scan

import (
	"math/bits"

	"github.com/gamaydb/gamay/format/segment"
)

// A mask may have a bit for each row of a block, or only for each chosen row. These turn one kind into the other, a
// byte at a time, since a loop over single bits ends at a place that cannot be predicted.

// squeezed and spreadOut hold, by a byte of places and a byte of bits, what squeeze and spread make of them.
var squeezed, spreadOut = func() (squeezed, spreadOut *[256][256]byte) {
	squeezed, spreadOut = new([256][256]byte), new([256][256]byte)
	for places := 1; places < 256; places++ {
		first, rest := bits.TrailingZeros(uint(places)), places&(places-1)
		for b := range 256 {
			squeezed[places][b] = squeezed[rest][b]<<1 | byte(b>>first&1)
			spreadOut[places][b] = spreadOut[rest][b>>1] | byte(b&1<<first)
		}
	}
	return squeezed, spreadOut
}()

// spread moves bit i of packed to where the i-th set bit of places is.
func spread(packed, places *segment.Mask) (m segment.Mask) {
	at := uint(0)
	for w, word := range places {
		n := uint(bits.OnesCount64(word))
		taken := packed[at/64%uint(len(packed))] >> (at % 64)
		if at%64+n > 64 {
			taken |= packed[at/64+1] << (64 - at%64)
		}
		at += n
		if taken&(1<<n-1) == 0 {
			continue
		}
		var placed uint64
		for range 8 {
			count := bits.OnesCount8(byte(word))
			placed = placed>>8 | uint64(spreadOut[byte(word)][byte(taken&(1<<(count&63)-1))])<<56
			word, taken = word>>8, taken>>(count&63)
		}
		m[w] = placed
	}
	return m
}

// squeeze undoes spread, and drops the bits that lie at no place.
func squeeze(m, places *segment.Mask) (packed segment.Mask) {
	at := uint(0)
	for w, word := range places {
		n := uint(bits.OnesCount64(word))
		var taken uint64
		if chosen := m[w] & word; chosen != 0 {
			for range 8 {
				high := byte(word >> 56)
				taken = taken<<(bits.OnesCount8(high)&63) | uint64(squeezed[high][chosen>>56])
				word, chosen = word<<8, chosen<<8
			}
			packed[at/64] |= taken << (at % 64)
		}
		if at%64+n > 64 {
			packed[at/64+1] = taken >> (64 - at%64)
		}
		at += n
	}
	return packed
}
