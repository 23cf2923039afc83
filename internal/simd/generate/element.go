package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// run is how many values a step of an element kernel takes.
const run = 16

const (
	arithParams  = "dst []float64, n int, a []float64, aStride int, b []float64, bStride int"
	lookupParams = "dst, ids []uint32, n int, table []uint32, last int, least *[16]uint32"
)

// elementKernels compute one value of dst from each value of their inputs.
var elementKernels = []kernel{
	{name: "widenInts", params: "dst []int64, values []uint32, n int, offset, step int64", body: on64(widenInts)},
	{name: "widenDecimals", params: "dst []float64, values []uint32, n int, offset, divisor, inverse float64", body: on64(widenDecimals)},
	{name: "offsetInts", params: "dst []int64, " + intParams + ", offset int64", body: on64(offsetInts)},
	{name: "intsToFloats", params: "dst []float64, " + intParams, body: on64(intsToFloats)},
	{name: "addFloats", params: arithParams, body: arith(VADDPD)},
	{name: "subFloats", params: arithParams, body: arith(VSUBPD)},
	{name: "mulFloats", params: arithParams, body: arith(VMULPD)},
	{name: "divFloats", params: arithParams, body: arith(VDIVPD)},
	{name: "compareInts", params: "dst []int64, " + intParams + ", start, limit uint64", body: on64(func(v isa) {
		compare(v, func(a Op) Op { return a })
	})},
	{name: "compareFloats", params: "dst []int64, " + floatParams + ", start, limit uint64", body: on64(func(v isa) {
		compare(v, v.floatCode())
	})},
	{name: "selectInts", params: "dst, condition, a, b []int64, n int", body: on64(selectInts)},
	{name: "combineKeys", params: "dst, ids []uint32, n int, radix uint64", body: combineKeys},
	{name: "scaleIDs", params: "dst []uint32, n int, offset, step uint64", body: scaleIDs},
	{name: "lookup", params: lookupParams, body: lookup(isa.gatherer)},
	{name: "lookupFew", params: lookupParams, body: lookup(isa.permuter)},
	{name: "lookupInFour", params: lookupParams, body: lookup(isa.permuterOfFour), only: avx2},
	{name: "prefetch", params: "table *byte, size int, indexes []uint32, n int", body: prefetch},
}

// input is a slice parameter that an element kernel walks through.
type input struct {
	p      reg.Register
	size   int // of an element
	stride Op  // bytes from one run to the next
}

func in(name string, size int) input { return input{base(name), size, U32(run * size)} }

// each stores in dst what compute makes of the vectors at the same place in each input.
func (v isa) each(compute func(at ...Op) Op, inputs ...input) {
	dst := base("dst")
	loop(run, func() {
		for i := range run / v.lanes() {
			var at []Op
			for _, input := range inputs {
				at = append(at, Mem{Base: input.p, Disp: i * v.lanes() * input.size})
			}
			v.move(compute(at...), v.nth(dst, i))
		}
		for _, input := range inputs {
			ADDQ(input.stride, input.p)
		}
		advance(dst, run*v.lane)
	})
}

func (v isa) floatParam(name string) Op { return v.unary(VBROADCASTSD, address(name)) }

func address(name string) Mem {
	basic, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

func widenInts(v isa) {
	offset, step := v.spread(param("offset")), v.spread(param("step"))
	upperStep := v.do(VPSRLQ, step, U8(32))
	v.each(func(at ...Op) Op {
		a := v.unary(VPMOVZXDQ, at[0])
		return v.add(v.add(offset, v.do(VPMULUDQ, a, step)), v.do(VPSLLQ, v.do(VPMULUDQ, a, upperStep), U8(32)))
	}, in("values", 4))
}

// widenDecimals divides without dividing: it multiplies by the inverse and corrects the product by its exact
// remainder. See UnpackDecimals for why that gives the same bits.
func widenDecimals(v isa) {
	offset, divisor, inverse := v.floatParam("offset"), v.floatParam("divisor"), v.floatParam("inverse")
	twoTo52 := v.constant(math.Float64bits(1 << 52)) // whose low bits count in ones
	v.each(func(at ...Op) Op {
		a := v.do(VADDPD, v.do(VSUBPD, v.or(v.unary(VPMOVZXDQ, at[0]), twoTo52), twoTo52), offset)
		quotient := v.do(VMULPD, a, inverse)
		VFNMADD231PD(divisor, quotient, a)
		VFMADD231PD(inverse, a, quotient)
		return quotient
	}, in("values", 4))
}

func offsetInts(v isa) {
	offset := v.spread(param("offset"))
	v.each(func(at ...Op) Op { return v.add(offset, at[0]) }, in("values", 8))
}

func intsToFloats(v isa) {
	if v.wide() {
		v.each(func(at ...Op) Op { return v.unary(VCVTQQ2PD, at[0]) }, in("values", 8))
		return
	}
	// AVX2 cannot convert. Each half goes into the low bits of a float, and only their sum is rounded.
	lowBias, highBias := v.constant(math.Float64bits(1<<52)), v.constant(math.Float64bits(1<<84+1<<63))
	biases := v.constant(math.Float64bits(1<<84 + 1<<63 + 1<<52))
	v.each(func(at ...Op) Op {
		a, low := v.load(at[0]), v.register()
		VPBLENDD(U8(0b01010101), a, lowBias, low)
		high := v.xor(v.do(VPSRLQ, a, U8(32)), highBias)
		return v.do(VADDPD, v.do(VSUBPD, high, biases), low)
	}, in("values", 8))
}

// arith takes a scalar as one run of copies with a stride of 0.
func arith(op instruction) func(isa) {
	return on64(func(v isa) {
		a, b := input{base("a"), 8, param("aStride")}, input{base("b"), 8, param("bStride")}
		v.each(func(at ...Op) Op { return v.do(op, v.load(at[0]), at[1]) }, a, b)
	})
}

func compare(v isa, code func(Op) Op) {
	within, one := v.within(), v.constant(1)
	v.each(func(at ...Op) Op { return v.keep(within(code(v.load(at[0]))), one) }, in("values", 8))
}

func selectInts(v isa) {
	zero := v.zero()
	v.each(func(at ...Op) Op {
		return v.choose(v.equal(zero, at[0]), at[2], v.load(at[1]))
	}, in("condition", 8), in("a", 8), in("b", 8))
}

func combineKeys(v isa) {
	v = v.of(4)
	radix := v.spread(param("radix"))
	v.each(func(at ...Op) Op { return v.add(v.do(VPMULLD, radix, at[0]), at[1]) }, in("dst", 4), in("ids", 4))
}

func scaleIDs(v isa) {
	v = v.of(4)
	offset, step := v.spread(param("offset")), v.spread(param("step"))
	v.each(func(at ...Op) Op { return v.add(v.do(VPMULLD, step, at[0]), offset) }, in("dst", 4))
}

func lookup(reader func(isa) func(Op) Op) func(isa) {
	return func(v isa) {
		v = v.of(4)
		read, least := reader(v), v.constant(1)
		v.each(func(at ...Op) Op {
			found := read(v.load(at[0]))
			VPMINUD(found, least, least)
			return found
		}, in("ids", 4))
		out := param("least")
		for i := range run / v.lanes() {
			v.move(least, v.nth(out, i))
		}
	}
}

func prefetch(isa) {
	table, size, indexes := param("table"), param("size"), base("indexes")
	loop(1, func() {
		offset := GP64()
		MOVLQZX(Mem{Base: indexes}, offset)
		IMULQ(size, offset)
		PREFETCHT0(Mem{Base: table, Index: offset, Scale: 1})
		advance(indexes, 4)
	})
}
