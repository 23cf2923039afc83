package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	intParams    = "values []int64, n int"
	floatParams  = "values []float64, n int"
	memberParams = "ids []uint32, n int, table []uint32, last int, mask []uint64"
	signBit      = 1 << 63
)

// plainKernels read or write a mask over values that are not packed.
var plainKernels = []kernel{
	{name: "filterInts", params: intParams + ", " + filterParams, body: on64(func(v isa) {
		v.filter(v.plain("values").then(v.within()))
	})},
	{name: "filterFloats", params: floatParams + ", " + filterParams, body: on64(func(v isa) {
		v.filter(v.plain("values").then(v.floatCode()).then(v.within()))
	})},
	{name: "filterPairs", params: intParams + ", mask []uint64, pair *[8]int64", body: on64(filterPairs)},
	{name: "filterMembers", params: memberParams, body: filterMembers(isa.gatherer)},
	{name: "filterFewMembers", params: memberParams, body: filterMembers(isa.permuter)},
	{name: "compressInts", params: intParams + ", dst []int64, mask []uint64", result: "int", body: on64(func(v isa) {
		v.compress(v.plain("values"))
	})},
	{name: "countBits", params: "mask []uint64, n int", result: "int", body: countBits, only: avx2},
	{name: "listRows", params: "dst []uint32, n int, mask []uint64, first uint64", result: "int", body: listRows},
	{name: "sumInts", params: intParams + ", flip uint64, " + foldParams + ", out *[16]uint64", body: on64(func(v isa) {
		v.sum(v.plain("values").then(v.flipper()))
	})},
	{name: "sumFloats", params: floatParams + ", " + foldParams + ", out *[16]float64", body: on64(sumFloats)},
	{name: "minMaxInts", params: intParams + ", flip uint64, " + foldParams + ", out *[16]int64", body: on64(func(v isa) {
		v.minMax(v.plain("values").then(v.flipper()))
	})},
	{name: "minMaxFloats", params: floatParams + ", " + foldParams + ", out *[16]int64", body: on64(func(v isa) {
		v.minMax(v.plain("values").then(v.floatCode()))
	})},
}

func on64(body func(isa)) func(isa) { return func(v isa) { body(v.of(8)) } }

// flipper inverts the bits of the parameter flip, which turns signed order into unsigned and back.
func (v isa) flipper() func(Op) Op {
	flip := v.spread(param("flip"))
	return func(a Op) Op { return v.xor(a, flip) }
}

// floatCode is format.FloatCode.
func (v isa) floatCode() func(Op) Op {
	zero, allButSign := v.zero(), v.constant(signBit-1)
	infinity, nan := v.constant(math.Float64bits(math.Inf(1))), v.constant(0x7ff8<<48)
	return func(a Op) Op {
		magnitude := v.and(a, allButSign)
		code := v.choose(v.greater(zero, a), v.sub(zero, magnitude), magnitude)
		return v.choose(v.greater(magnitude, infinity), nan, code)
	}
}

// filterPairs finds the records of two words that equal the first two of pair, which repeats them.
func filterPairs(v isa) {
	p, pair, zero := base("values"), v.load(Mem{Base: param("pair")}), v.zero()
	evensThenOdds := func(a Op) Op { return v.do(VPERMQ, a, U8(0b11_01_10_00)) }
	if v.wide() {
		r, x := GP64(), XMM()
		MOVQ(U64(0x07_05_03_01_06_04_02_00), r)
		VMOVQ(r, x)
		order := v.unary(VPMOVZXBQ, x)
		evensThenOdds = func(a Op) Op { return v.do(VPERMQ, order, a) }
	}
	v.filter(source{
		vector: func(i int) Op {
			a, b := v.xor(pair, v.nth(p, 2*i)), v.xor(pair, v.nth(p, 2*i+1))
			return v.equal(evensThenOdds(v.or(v.do(VPUNPCKLQDQ, a, b), v.do(VPUNPCKHQDQ, a, b))), zero)
		},
		next: func() { advance(p, 16*group) },
	})
}

// gatherer looks up 32-bit indexes in the parameter table. Those above last give 0.
func (v isa) gatherer() func(Op) Op {
	table, last := base("table"), v.spread(param("last"))
	return func(index Op) Op {
		inside, found := v.equal(v.do(VPMINUD, index, last), index), v.zero()
		if at := (Mem{Base: table, Index: index.(reg.Register), Scale: 4}); v.wide() {
			VPGATHERDD(at, inside, found)
		} else {
			VPGATHERDD(inside, at, found)
		}
		return found
	}
}

// permuter is gatherer for a table that fills two vectors and ends in 0. It is several times as fast.
func (v isa) permuter() func(Op) Op {
	table := base("table")
	low, high := v.load(v.nth(table, 0)), v.load(v.nth(table, 1))
	last := v.constant(uint64(2*v.lanes() - 1))
	return func(index Op) Op {
		index = v.do(VPMINUD, index, last)
		if v.wide() {
			VPERMI2D(high, low, index)
			return index
		}
		found := v.register()
		VBLENDVPS(v.do(VPSLLD, index, U8(28)), v.do(VPERMD, index, high), v.do(VPERMD, index, low), found)
		return found
	}
}

// permuterOfFour is permuter for a table of four AVX2 vectors.
func (v isa) permuterOfFour() func(Op) Op {
	table, last := base("table"), v.constant(31)
	// blend takes high where the given bit of the index is set.
	blend := func(index Op, bit uint8, low, high Op) Op {
		found := v.register()
		VBLENDVPS(v.do(VPSLLD, index, U8(31-bit)), high, low, found)
		return found
	}
	return func(index Op) Op {
		index = v.do(VPMINUD, index, last)
		from := func(i int) Op { return v.do(VPERMD, index, v.nth(table, i)) }
		return blend(index, 4, blend(index, 3, from(0), from(1)), blend(index, 3, from(2), from(3)))
	}
}

func filterMembers(reader func(isa) func(Op) Op) func(isa) {
	return func(v isa) {
		v = v.of(4)
		read, one, lowBits := reader(v), v.constant(1), v.constant(31)
		v.filter(v.plain("ids").then(func(id Op) Op {
			word := read(v.do(VPSRLD, id, U8(5)))
			return v.equal(v.and(v.do(VPSRLVD, word, v.and(id, lowBits)), one), one)
		}))
	}
}

// countBits spares each word the test for POPCNT that compiled Go makes.
func countBits(isa) {
	mask, count := base("mask"), GP64()
	XORQ(count, count)
	loop(run, func() {
		for i := range run {
			ones := GP64()
			MOVQ(Mem{Base: mask, Disp: 8 * i}, ones)
			POPCNTQ(ones, ones)
			ADDQ(ones, count)
		}
		advance(mask, 8*run)
	})
	Store(count, ReturnIndex(0))
}

func listRows(v isa) {
	v = v.of(4)
	first := v.add(v.spread(param("first")), Mem{Base: table("counting")})
	rows, perVector, perGroup := v.register(), v.constant(uint64(v.lanes())), v.constant(group)
	v.compress(source{
		vector: func(i int) Op {
			if i == 0 {
				v.move(first, rows)
			} else {
				VPADDD(perVector, rows, rows)
			}
			return rows
		},
		next: func() { VPADDD(perGroup, first, first) },
	})
}

// sumFloats adds value i to stripe i%16, as the portable kernel does.
func sumFloats(v isa) {
	stripes := make([]Op, 16/v.lanes())
	for i := range stripes {
		stripes[i] = v.zero()
	}
	v.fold(v.plain("values"), func(i int, vector, chosen Op) {
		stripe := stripes[i%len(stripes)]
		VADDPD(v.keep(chosen, vector), stripe, stripe)
	})
	out := param("out")
	for i, stripe := range stripes {
		v.move(stripe, v.nth(out, i))
	}
}
