package simd

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

const (
	blockRows = 2048
	// beyondCache is an input size that no CPU cache holds.
	beyondCache = 256 << 20
)

func randomBytes(n int) []byte {
	data := make([]byte, n+Padding)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data[:n]
}

func forEachSet(b *testing.B, name string, size int, body func()) {
	for _, set := range Supported() {
		b.Run(name+"/"+set.String(), func(b *testing.B) {
			defer Use(set)()
			b.SetBytes(int64(size))
			for b.Loop() {
				body()
			}
		})
	}
}

// BenchmarkFromMemory gives the bytes of packed input that one core gets through in a second, beside what it
// manages when it only reads.
func BenchmarkFromMemory(b *testing.B) {
	data := randomBytes(beyondCache)
	b.Run("bandwidth", func(b *testing.B) {
		ones := bytes.Repeat([]byte{1}, beyondCache)
		b.SetBytes(beyondCache)
		for b.Loop() {
			if bytes.IndexByte(ones, 0) >= 0 {
				b.Fatal("found a byte that is not there")
			}
		}
	})
	mask, ids, ints := make([]uint64, blockRows/64), make([]uint32, blockRows), make([]int64, blockRows)
	half := as[uint64](randomBytes(blockRows / 8))
	for _, kernel := range []struct {
		name string
		run  func(Packed)
	}{
		{"filter", func(p Packed) { p.Filter(mask, 2, 1<<p.Width/2) }},
		{"sum", func(p Packed) { p.Sum(half) }},
		{"minmax", func(p Packed) { p.MinMax(half) }},
		{"unpack", func(p Packed) { p.Unpack(ids, nil) }},
		{"compress", func(p Packed) { p.UnpackInts(ints, half, 1, 1) }},
	} {
		for _, width := range []int{5, 14, 24} {
			size := PackedSize(blockRows, width)
			forEachSet(b, fmt.Sprintf("%s/width=%d", kernel.name, width), len(data), func() {
				for at := 0; at+size <= len(data); at += size {
					kernel.run(Packed{Data: data[at:], Width: width, N: blockRows})
				}
			})
		}
	}
}

// BenchmarkBlock gives the time of each kernel for one block that is in the cache. Its bytes are those of the input.
func BenchmarkBlock(b *testing.B) {
	p := Packed{Data: randomBytes(PackedSize(blockRows, 14)), Width: 14, N: blockRows}
	mask, half := make([]uint64, blockRows/64), as[uint64](randomBytes(blockRows/8))
	ids, ints, floats := make([]uint32, blockRows), make([]int64, blockRows), make([]float64, blockRows)
	idsOut, intsOut, floatsOut := make([]uint32, blockRows), make([]int64, blockRows), make([]float64, blockRows)
	p.Unpack(ids, nil)
	p.UnpackInts(ints, nil, 1, 1)
	ToFloats(floats, ints)
	table, records := as[uint32](randomBytes(4<<14)), randomBytes(16*blockRows)

	for _, kernel := range []struct {
		name string
		bits int
		run  func()
	}{
		{"Filter", 14, func() { p.Filter(mask, 100, 9000) }},
		{"Unpack", 14, func() { p.Unpack(idsOut, nil) }},
		{"UnpackHalf", 14, func() { p.Unpack(idsOut, half) }},
		{"UnpackInts", 14, func() { p.UnpackInts(intsOut, nil, 7, 1) }},
		{"UnpackDecimals", 14, func() { p.UnpackDecimals(floatsOut, nil, 7, 100) }},
		{"Sum", 14, func() { p.Sum(half) }},
		{"MinMax", 14, func() { p.MinMax(half) }},
		{"Rows", 1, func() { Rows(idsOut, half, 0) }},
		{"FilterInts", 64, func() { FilterInts(mask, ints, 100, 9000) }},
		{"FilterFloats", 64, func() { FilterFloats(mask, floats, 100, 1<<62) }},
		{"FilterMembers", 32, func() { FilterMembers(mask, ids, as[uint64](table)) }},
		{"FilterFixed", 128, func() { FilterFixed(mask, records, "0123456789abcdef") }},
		{"Compress", 64, func() { Compress(intsOut, ints, half) }},
		{"SumInts", 64, func() { SumInts(ints, half) }},
		{"SumFloats", 64, func() { SumFloats(floats, half) }},
		{"MinMaxFloats", 64, func() { MinMaxFloats(floats, half) }},
		{"ToFloats", 64, func() { ToFloats(floatsOut, ints) }},
		{"Arith", 128, func() { Arith(floatsOut, floats, Mul, floats) }},
		{"CompareInts", 64, func() { CompareInts(intsOut, ints, Less, 9000) }},
		{"CombineKeys", 64, func() { CombineKeys(idsOut, 13, ids) }},
		{"Lookup", 32, func() { Lookup(idsOut, table, ids) }},
		{"LookupFew", 32, func() { Lookup(idsOut, table[:15], ids) }},
	} {
		forEachSet(b, kernel.name, blockRows*kernel.bits/8, kernel.run)
	}
}
