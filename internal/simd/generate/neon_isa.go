package main

import (
	"math"
	"math/bits"
	"strings"
)

// neon emits vector operations on lanes of one size. Each returns a new register. A predicate is a vector whose lanes
// are all ones or all zeros.
type neon struct {
	*program
	lane int // bytes
}

const neonBytes = 16

func (v neon) of(lane int) neon { v.lane = lane; return v }
func (v neon) lanes() int       { return neonBytes / v.lane }

// shape is how Go's assembler names the lanes, and armShape how Arm's manual does.
func (v neon) shape() string { return map[int]string{1: "B16", 2: "H8", 4: "S4", 8: "D2"}[v.lane] }
func (v neon) armShape() string {
	return v.shape()[1:] + v.shape()[:1]
}

// into computes dst = a op b.
func (v neon) into(dst *vreg, op string, a, b *vreg) *vreg {
	v.emit(strings.ReplaceAll("%s V%s.T, V%s.T, V%s.T", "T", v.shape()), op, b, a, dst)
	return dst
}

func (v neon) do(op string, a, b *vreg) *vreg { return v.into(new(vreg), op, a, b) }

// opcodes has the instructions with three operands that Go's assembler lacks. Those on floats include their size.
var opcodes = map[string]uint32{
	"CMGT": 0x4e203400, "USHL": 0x6e204400, "MUL": 0x4e209c00,
	"FADD": 0x4e60d400, "FSUB": 0x4ee0d400, "FMUL": 0x6e60dc00, "FDIV": 0x6e60fc00,
}

func (v neon) encodedInto(dst *vreg, op string, a, b *vreg) *vreg {
	opcode := opcodes[op]
	if op[0] != 'F' {
		opcode |= uint32(bits.TrailingZeros(uint(v.lane))) << 22
	}
	v.encode(opcode, op+strings.ReplaceAll(" V%s.T, V%s.T, V%s.T", "T", v.armShape()), dst, a, b)
	return dst
}

func (v neon) encoded(op string, a, b *vreg) *vreg { return v.encodedInto(new(vreg), op, a, b) }

func (v neon) and(a, b *vreg) *vreg     { return v.of(1).do("VAND", a, b) }
func (v neon) or(a, b *vreg) *vreg      { return v.of(1).do("VORR", a, b) }
func (v neon) xor(a, b *vreg) *vreg     { return v.of(1).do("VEOR", a, b) }
func (v neon) add(a, b *vreg) *vreg     { return v.do("VADD", a, b) }
func (v neon) sub(a, b *vreg) *vreg     { return v.do("VSUB", a, b) }
func (v neon) mul(a, b *vreg) *vreg     { return v.encoded("MUL", a, b) }
func (v neon) equal(a, b *vreg) *vreg   { return v.do("VCMEQ", a, b) }
func (v neon) greater(a, b *vreg) *vreg { return v.encoded("CMGT", a, b) } // with sign

// shiftBy shifts each lane left by its own count, or right if that is negative.
func (v neon) shiftBy(a, counts *vreg) *vreg { return v.encoded("USHL", a, counts) }

// shift applies VSHL or VUSHR, or VUSRA, which adds its result to dst.
func (v neon) shift(dst *vreg, op string, a *vreg, count int) *vreg {
	v.emit("%s $%d, V%s.%s, V%s.%[4]s", op, count, a, v.shape(), dst)
	return dst
}

func (v neon) shiftRight(a *vreg, count int) *vreg {
	if count == 0 {
		return a
	}
	return v.shift(new(vreg), "VUSHR", a, count)
}

// insert overwrites the lanes of dst where the predicate holds.
func (v neon) insert(dst, predicate, a *vreg) *vreg { return v.of(1).into(dst, "VBIT", a, predicate) }

// shuffle picks bytes of a. An index past its end gives 0.
func (v neon) shuffle(a, indexes *vreg) *vreg {
	dst := new(vreg)
	v.emit("VTBL V%s.B16, [V%s.B16], V%s.B16", indexes, a, dst)
	return dst
}

func (v neon) toFloats(a *vreg) *vreg {
	dst := new(vreg)
	v.encode(0x4e61d800, "SCVTF V%s.2D, V%s.2D", dst, a)
	return dst
}

// widenedProduct multiplies the first two 32-bit lanes of each, without sign, into lanes of 64 bits.
func (v neon) widenedProduct(a, b *vreg) *vreg {
	dst := new(vreg)
	v.encode(0x2ea0c000, "UMULL V%s.2D, V%s.2S, V%s.2S", dst, a, b)
	return dst
}

// moves names the instruction that moves so many bytes between memory and the start of a vector.
var moves = map[int]string{8: "FMOVD", 16: "FMOVQ"}

func (v neon) loadBytes(size int, from gpr, offset int) *vreg {
	dst := new(vreg)
	v.emit("%s %d(%s), F%s", moves[size], offset, from, dst)
	return dst
}

// load reads the ith vector from an address on, and store writes it.
func (v neon) load(from gpr, i int) *vreg   { return v.loadBytes(neonBytes, from, i*neonBytes) }
func (v neon) store(a *vreg, to gpr, i int) { v.emit("FMOVQ F%s, %d(%s)", a, i*neonBytes, to) }

// spread copies the low bits of a general register to every lane.
func (v neon) spread(r gpr) *vreg {
	dst := new(vreg)
	v.emit("VDUP %s, V%s.%s", r, dst, v.shape())
	return dst
}

func (v neon) spreadParam(name string) *vreg {
	v.emit("MOVD %s, %s", v.address(name), scratch)
	return v.spread(scratch)
}

func (v neon) constant(c uint64) *vreg {
	v.emit("MOVD $%#x, %s", c, scratch)
	return v.spread(scratch)
}

// constants returns n vectors of c.
func (v neon) constants(n int, c uint64) (vectors []*vreg) {
	for range n {
		vectors = append(vectors, v.constant(c))
	}
	return vectors
}

// within returns the test for the interval whose bounds are the parameters start and limit. See interval in simd.
func (v neon) within() func(*vreg) *vreg {
	start, limit := v.spreadParam("start"), v.spreadParam("limit")
	return func(a *vreg) *vreg { return v.greater(limit, v.sub(a, start)) }
}

func (v neon) flipper() func(*vreg) *vreg {
	flip := v.spreadParam("flip")
	return func(a *vreg) *vreg { return v.xor(a, flip) }
}

// floatCode is format.FloatCode.
func (v neon) floatCode() func(*vreg) *vreg {
	zero, allButSign := v.constant(0), v.constant(signBit-1)
	infinity, nan := v.constant(math.Float64bits(math.Inf(1))), v.constant(0x7ff8<<48)
	return func(a *vreg) *vreg {
		magnitude, negative := v.and(a, allButSign), v.greater(zero, a)
		code := v.sub(v.xor(magnitude, negative), negative)
		return v.insert(code, v.greater(magnitude, infinity), nan)
	}
}

// permuter looks up 32-bit indexes in the parameter table, which has 16 entries and ends in 0. Its four registers must
// be neighbours, so it comes first in a kernel.
func (v neon) permuter() func(*vreg) *vreg {
	table := v.param("table")
	a, b, c, d := v.load(table, 0), v.load(table, 1), v.load(table, 2), v.load(table, 3)
	last, toBytes, ownByte := v.constant(15), v.constant(0x04040404), v.constant(0x03020100)
	return func(index *vreg) *vreg {
		bytes, found := v.add(v.mul(v.do("VUMIN", index, last), toBytes), ownByte), new(vreg)
		v.emit("VTBL V%s.B16, [V%s.B16, V%s.B16, V%s.B16, V%s.B16], V%s.B16", bytes, a, b, c, d, found)
		return found
	}
}
