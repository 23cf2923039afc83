package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	packedParams = "data []byte, n, width int, layout *[128]byte"
	filterParams = "mask []uint64, start, limit uint64"
	foldParams   = "mask []uint64, maskStride int"
)

// lookAhead is how far ahead packed data is prefetched, which the CPU will not do by itself across a page boundary.
const lookAhead = 4096

var packedKernels = []kernel{
	{name: "filterPacked8", params: packedParams + ", " + filterParams, body: filterPacked(1), only: avx512},
	{name: "filterPacked16", params: packedParams + ", " + filterParams, body: filterPacked(2), only: avx512},
	{name: "filterInTwoBytes", params: packedParams + ", " + filterParams, body: filterShorts(false), only: avx2},
	{name: "filterInThreeBytes", params: packedParams + ", " + filterParams, body: filterShorts(true), only: avx2},
	{name: "filterPacked32", params: packedParams + ", " + filterParams, body: filterPacked(4)},
	{name: "unpack", params: packedParams + ", dst []uint32", body: unpack},
	{
		name: "unpackChosen", params: packedParams + ", dst []uint32, mask []uint64", result: "int",
		body: func(v isa) { v.of(4).compress(v.unpacked()) },
	},
	{
		name: "sumPacked", params: packedParams + ", " + foldParams + ", out *[16]uint64",
		body: func(v isa) { v.of(4).sum(v.unpacked()) },
	},
	{
		name: "minMaxPacked", params: packedParams + ", " + foldParams + ", out *[32]uint32",
		body: func(v isa) { v.of(4).minMax(v.unpacked()) },
	},
}

// topAligned yields packed values in the top bits of their lanes, above unspecified bits. The layout has the byte
// shuffle that brings each value to its lane, and then the shift that raises it.
func (v isa) topAligned() source {
	data, width, layout := base("data"), param("width"), param("layout")
	shuffle, shift := v.load(Mem{Base: layout}), v.load(Mem{Base: layout, Disp: 64})
	at, half := GP64(), GP64()
	if !v.wide() {
		MOVQ(width, half)
		SHRQ(U8(1), half)
	}
	vector := func(i int) Op {
		if i == 0 {
			MOVQ(data, at)
		} else {
			LEAQ(Mem{Base: at, Index: width, Scale: uint8(v.lanes() / 8)}, at)
		}
		if i*v.bytes%64 == 0 {
			PREFETCHT0(Mem{Base: at, Disp: lookAhead})
		}
		switch {
		case !v.wide(): // whose shuffles cannot cross between the halves of a vector
			halves := YMM()
			VMOVDQU(Mem{Base: at}, halves.AsX())
			VINSERTI128(U8(1), Mem{Base: at, Index: half, Scale: 1}, halves, halves)
			return v.do(VPSLLVD, v.do(VPSHUFB, halves, shuffle), shift)
		case v.lane == 4:
			return v.do(VPSLLVD, v.do(VPERMB, shuffle, Mem{Base: at}), shift)
		default:
			return v.do(VPMULTISHIFTQB, shift, v.do(VPERMB, shuffle, Mem{Base: at}))
		}
	}
	return source{vector: vector, next: func() { LEAQ(Mem{Base: data, Index: width, Scale: 8}, data) }}
}

// unpacked yields packed values in 32-bit lanes.
func (v isa) unpacked() source {
	v = v.of(4)
	spare := v.sub(v.constant(32), v.spread(param("width")))
	return v.topAligned().then(func(a Op) Op { return v.do(VPSRLVD, a, spare) })
}

func filterPacked(lane int) func(isa) {
	return func(v isa) {
		v = v.of(lane)
		v.filter(v.topAligned().then(v.within()))
	}
}

// filterShorts compares values of up to 16 bits in lanes of that size, which AVX2 can only shift by multiplying.
// The layout has the shuffle for each value's last two bytes, the multiplier, and the shuffle for the byte before.
func filterShorts(threeBytes bool) func(isa) {
	return func(v isa) {
		v = v.of(2)
		data, width, layout, mask, within := base("data"), param("width"), param("layout"), base("mask"), v.within()
		lastTwo, raise, third := v.load(v.nth(layout, 0)), v.load(v.nth(layout, 1)), v.load(v.nth(layout, 2))
		// test takes eight values from at, and the eight that start sixteen later: packing interleaves halves.
		test := func(at reg.Register) Op {
			halves := YMM()
			VMOVDQU(Mem{Base: at}, halves.AsX())
			VINSERTI128(U8(1), Mem{Base: at, Index: width, Scale: 2}, halves, halves)
			values := v.do(VPMULLW, v.do(VPSHUFB, halves, lastTwo), raise)
			if threeBytes {
				values = v.or(values, v.do(VPMULHUW, v.do(VPSHUFB, halves, third), raise))
			}
			return within(values)
		}
		loop(group, func() {
			for i := range 2 {
				second, signs := GP64(), GP32()
				PREFETCHT0(Mem{Base: data, Disp: lookAhead})
				LEAQ(Mem{Base: data, Index: width, Scale: 1}, second)
				VPMOVMSKB(v.do(VPACKSSWB, test(data), test(second)), signs)
				MOVL(signs, Mem{Base: mask, Disp: 4 * i})
				LEAQ(Mem{Base: data, Index: width, Scale: 4}, data)
			}
			advance(mask, 8)
		})
	}
}

func unpack(v isa) {
	values, dst := v.unpacked(), base("dst")
	loop(group, func() {
		for i := range group / v.of(4).lanes() {
			v.move(values.vector(i), v.nth(dst, i))
		}
		values.next()
		advance(dst, 4*group)
	})
}
