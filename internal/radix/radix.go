// Package radix sorts without comparing: a few passes over the data, whatever its size.
package radix

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/simd"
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

// Codes returns the indexes of codes, in ascending order of the codes and then of the indexes.
func Codes(codes []int64) []uint32 {
	order := make([]uint32, 0, len(codes))
	EachCode(codes, func(index uint32, _ int64) { order = append(order, index) })
	return order
}

// EachCode visits codes in that order.
func EachCode(codes []int64, visit func(index uint32, code int64)) {
	if slices.IsSorted(codes) {
		for i, code := range codes {
			visit(uint32(i), code)
		}
		return
	}
	// The first pass is sortItems' own, but reads the codes where they are. After it, a bucket usually fits the cache.
	least, greatest := simd.MinMaxInts(codes, nil)
	shift := max(bits.Len64(uint64(greatest-least))-digitBits, 0) & 63
	var next [digits]uint32
	for _, code := range codes {
		next[uint64(code-least)>>shift%digits]++
	}
	items, scratch := hashtab.Large[item](len(codes)), make([]item, slices.Max(next[:]))
	toStarts(next[:])
	for i, code := range codes {
		key := uint64(code - least)
		items[next[key>>shift%digits]] = item{key, uint32(i)}
		next[key>>shift%digits]++
	}
	from := uint32(0)
	for _, to := range next {
		sortItems(items[from:to], scratch)
		for _, it := range items[from:to] {
			visit(it.index, least+int64(it.key))
		}
		from = to
	}
}

// Texts returns the indexes of distinct texts, in ascending order of the texts.
func Texts(texts []string) []uint32 {
	items := make([]item, len(texts))
	for i := range items {
		items[i].index = uint32(i)
	}
	sortTexts(texts, items, make([]item, len(items)), 0)
	order := make([]uint32, len(items))
	for i, it := range items {
		order[i] = it.index
	}
	return order
}

// sortTexts sorts by the eight bytes from depth, then each group of ties by the next eight.
func sortTexts(texts []string, items, scratch []item, depth int) {
	const deepest, fewest = 128, 4
	if len(items) < fewest || depth == deepest {
		slices.SortFunc(items, func(a, b item) int { return strings.Compare(texts[a.index], texts[b.index]) })
		return
	}
	for i := range items {
		items[i].key = wordAt(texts[items[i].index], depth)
	}
	sortItems(items, scratch)
	for from, to := 0, 1; from < len(items); from, to = to, to+1 {
		for to < len(items) && items[to].key == items[from].key {
			to++
		}
		if to-from > 1 {
			sortTexts(texts, items[from:to], scratch, depth+8)
		}
	}
}

// wordAt returns eight bytes of text, padded with zeros, as a number that sorts as they do.
func wordAt(text string, from int) (word uint64) {
	if from+8 <= len(text) {
		return binary.BigEndian.Uint64([]byte(text[from : from+8]))
	}
	for i := from; i < len(text); i++ {
		word |= uint64(text[i]) << (56 - 8*(i-from))
	}
	return word
}

// sortItems sorts by key, and keeps equals in order. It deals items into buckets by the top byte in which
// their keys differ, then sorts each bucket.
func sortItems(items, scratch []item) {
	const few, buckets = 24, 256
	if len(items) <= few {
		insertionSort(items)
		return
	}
	least, greatest := items[0].key, items[0].key
	for _, it := range items {
		least, greatest = min(least, it.key), max(greatest, it.key)
	}
	if least == greatest {
		return
	}
	shift := max(bits.Len64(greatest-least)-8, 0) & 63
	var next [buckets]uint32
	for _, it := range items {
		next[uint8((it.key-least)>>shift)]++
	}
	toStarts(next[:])
	for _, it := range items {
		bucket := uint8((it.key - least) >> shift)
		scratch[next[bucket]] = it
		next[bucket]++
	}
	copy(items, scratch)
	from := uint32(0)
	for _, to := range next {
		if to-from > few {
			sortItems(items[from:to], scratch)
		}
		from = to
	}
	insertionSort(items) // which now moves items only within the small buckets
}

func insertionSort(items []item) {
	for i, it := range items {
		for ; i > 0 && items[i-1].key > it.key; i-- {
			items[i] = items[i-1]
		}
		items[i] = it
	}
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
