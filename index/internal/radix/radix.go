// Package radix sorts without comparing: a few passes over the data, whatever its size.
package radix

import (
	"encoding/binary"
	"slices"
	"strings"
)

const (
	digitBits = 11
	digits    = 1 << digitBits
	// Below this many items, clearing the counts costs more than comparing.
	smallest = 256
)

// item is an index with the key that it is sorted by.
type item struct {
	key   uint64
	index uint32
}

// Codes returns the indexes of distinct codes, in ascending order of the codes.
func Codes(codes []int64) []uint32 {
	if len(codes) == 0 {
		return nil
	}
	items, least := make([]item, len(codes)), slices.Min(codes)
	for i, code := range codes {
		items[i] = item{uint64(code - least), uint32(i)}
	}
	if !slices.IsSorted(codes) {
		sortItems(items, make([]item, len(items)))
	}
	return indexes(items)
}

// Texts returns the indexes of distinct texts, in ascending order of the texts.
func Texts(texts []string) []uint32 {
	items := make([]item, len(texts))
	for i := range items {
		items[i].index = uint32(i)
	}
	sortTexts(texts, items, make([]item, len(items)), 0)
	return indexes(items)
}

func indexes(items []item) []uint32 {
	order := make([]uint32, len(items))
	for i, it := range items {
		order[i] = it.index
	}
	return order
}

// sortTexts sorts by the eight bytes from depth, then each group of ties by the next eight.
func sortTexts(texts []string, items, scratch []item, depth int) {
	const deepest = 128
	if len(items) < smallest || depth == deepest {
		slices.SortFunc(items, func(a, b item) int { return strings.Compare(texts[a.index], texts[b.index]) })
		return
	}
	for i := range items {
		var word [8]byte
		text := texts[items[i].index]
		copy(word[:], text[min(depth, len(text)):])
		items[i].key = binary.BigEndian.Uint64(word[:])
	}
	sortItems(items, scratch[:len(items)])
	for from, to := 0, 1; from < len(items); from, to = to, to+1 {
		for to < len(items) && items[to].key == items[from].key {
			to++
		}
		if to-from > 1 {
			sortTexts(texts, items[from:to], scratch, depth+8)
		}
	}
}

// sortItems sorts by key, passing over the digits in which all keys agree.
func sortItems(items, scratch []item) {
	var varying uint64
	for _, it := range items {
		varying |= it.key ^ items[0].key
	}
	from, to := items, scratch
	for shift := 0; varying>>shift != 0; shift += digitBits {
		if varying>>shift%digits == 0 {
			continue
		}
		var next [digits]uint32
		for _, it := range from {
			next[it.key>>(shift&63)%digits]++
		}
		toStarts(next[:])
		for _, it := range from {
			digit := it.key >> (shift & 63) % digits
			to[next[digit]] = it
			next[digit]++
		}
		from, to = to, from
	}
	copy(items, from)
}

// toStarts replaces each count by the sum of those before it.
func toStarts(counts []uint32) {
	var sum uint32
	for i, count := range counts {
		counts[i], sum = sum, sum+count
	}
}

// Rows sorts rows, which are below limit, with the help of scratch, which is as long.
func Rows(rows, scratch []uint32, limit int) {
	if len(rows) < smallest {
		slices.Sort(rows)
		return
	}
	from, to := rows, scratch
	for shift := 0; (limit-1)>>shift != 0; shift += digitBits {
		var next [digits]uint32
		for _, row := range from {
			next[row>>(shift&31)%digits]++
		}
		toStarts(next[:])
		for _, row := range from {
			digit := row >> (shift & 31) % digits
			to[next[digit]] = row
			next[digit]++
		}
		from, to = to, from
	}
	copy(rows, from)
}

// Group returns the positions of ids, which are below limit, in order of id and then of position.
// Those of id i are order[starts[i]:starts[i+1]].
func Group(ids []uint32, limit int) (order, starts []uint32) {
	next := make([]uint32, limit+2)
	for _, id := range ids {
		next[id+1]++
	}
	toStarts(next)
	order = make([]uint32, len(ids))
	for position, id := range ids {
		order[next[id+1]] = uint32(position)
		next[id+1]++
	}
	return order, next[:limit+1]
}
