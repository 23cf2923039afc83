package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa emits vector operations for one instruction set, on lanes of one size. Each returns a new register.
//
// A predicate says yes or no for each lane. It is an opmask register in AVX-512, and in AVX2 a vector whose lanes
// are all ones or all zeros.
type isa struct {
	name  string
	bytes int // of a vector
	lane  int // bytes of a lane
}

var (
	avx2   = isa{name: "AVX2", bytes: 32}
	avx512 = isa{name: "AVX512", bytes: 64}
)

// group is how many values make a word of a mask.
const group = 64

type instruction = func(...Op)

func (v isa) of(lane int) isa { v.lane = lane; return v }
func (v isa) wide() bool      { return v.bytes == 64 }
func (v isa) lanes() int      { return v.bytes / v.lane }

func (v isa) register() reg.VecVirtual {
	if v.wide() {
		return ZMM()
	}
	return YMM()
}

// byLane chooses among the forms of an instruction for lanes of 1, 2, 4 and 8 bytes.
func byLane[T any](v isa, b, w, d, q T) T { return map[int]T{1: b, 2: w, 4: d, 8: q}[v.lane] }

// bySet chooses between an instruction's AVX2 and AVX-512 names.
func (v isa) bySet(narrow any, wide instruction) instruction {
	if v.wide() {
		return wide
	}
	return func(ops ...Op) {
		if two, ok := narrow.(func(Op, Op)); ok {
			two(ops[0], ops[1])
		} else {
			narrow.(func(Op, Op, Op))(ops[0], ops[1], ops[2])
		}
	}
}

// do computes a op b, where only b may be in memory.
func (v isa) do(op instruction, a, b Op) Op {
	dst := v.register()
	op(b, a, dst)
	return dst
}

func (v isa) unary(op instruction, a Op) Op {
	dst := v.register()
	op(a, dst)
	return dst
}

func (v isa) move(from, to Op) { v.bySet(VMOVDQU, VMOVDQU64)(from, to) }
func (v isa) load(from Op) Op  { return v.unary(v.bySet(VMOVDQU, VMOVDQU64), from) }
func (v isa) and(a, b Op) Op   { return v.do(v.bySet(VPAND, VPANDQ), a, b) }
func (v isa) or(a, b Op) Op    { return v.do(v.bySet(VPOR, VPORQ), a, b) }
func (v isa) xor(a, b Op) Op   { return v.do(v.bySet(VPXOR, VPXORQ), a, b) }
func (v isa) add(a, b Op) Op   { return v.do(byLane(v, VPADDB, VPADDW, VPADDD, VPADDQ), a, b) }
func (v isa) sub(a, b Op) Op   { return v.do(byLane(v, VPSUBB, VPSUBW, VPSUBD, VPSUBQ), a, b) }

// nth is the address of the ith vector from p on.
func (v isa) nth(p reg.Register, i int) Mem { return Mem{Base: p, Disp: i * v.bytes} }

func (v isa) zero() Op {
	dst := v.register()
	v.bySet(VPXOR, VPXORQ)(dst, dst, dst)
	return dst
}

// spread copies the low bits of a 64-bit register to every lane.
func (v isa) spread(r Op) Op {
	x := XMM()
	VMOVQ(r, x)
	return v.unary(byLane(v, VPBROADCASTB, VPBROADCASTW, VPBROADCASTD, VPBROADCASTQ), x)
}

func (v isa) constant(c uint64) Op {
	r := GP64()
	MOVQ(U64(c), r)
	return v.spread(r)
}

// greater compares signed lanes.
func (v isa) greater(a, b Op) Op {
	return v.compare(byLane(v, VPCMPGTB, VPCMPGTW, VPCMPGTD, VPCMPGTQ), a, b)
}
func (v isa) equal(a, b Op) Op {
	return v.compare(byLane(v, VPCMPEQB, VPCMPEQW, VPCMPEQD, VPCMPEQQ), a, b)
}

func (v isa) compare(op instruction, a, b Op) Op {
	if !v.wide() {
		return v.do(op, a, b)
	}
	k := K()
	op(b, a, k)
	return k
}

// choose takes yes where the predicate holds and no elsewhere.
func (v isa) choose(predicate, yes, no Op) Op {
	dst := v.register()
	if v.wide() {
		byLane(v, VPBLENDMB, VPBLENDMW, VPBLENDMD, VPBLENDMQ)(yes, no, predicate, dst)
	} else {
		VPBLENDVB(predicate, yes, no, dst)
	}
	return dst
}

// keep clears the lanes where the predicate fails.
func (v isa) keep(predicate, a Op) Op {
	if !v.wide() {
		return v.and(predicate, a)
	}
	dst := v.register()
	byLane(v, VMOVDQU8_Z, VMOVDQU16_Z, VMOVDQU32_Z, VMOVDQU64_Z)(a, predicate, dst)
	return dst
}

// within returns the test for the interval whose bounds are the parameters start and limit. See interval in simd.
func (v isa) within() func(a Op) Op {
	start, limit := v.spread(param("start")), v.spread(param("limit"))
	return func(a Op) Op { return v.greater(limit, v.sub(a, start)) }
}

// param loads a 64-bit parameter.
func param(name string) reg.Register { return Load(Param(name), GP64()) }

// base loads where a slice parameter starts.
func base(name string) reg.Register { return Load(Param(name).Base(), GP64()) }

// table loads the address of a variable of package simd.
func table(name string) reg.Register {
	r := GP64()
	LEAQ(NewDataAddr(Symbol{Name: "·" + name}, 0), r)
	return r
}

func advance(p reg.Register, bytes int) { ADDQ(U32(bytes), p) }

// loop runs body once for every step of the parameter n.
func loop(step int, body func()) {
	n := param("n")
	Label("loop")
	body()
	SUBQ(U32(step), n)
	JG(LabelRef("loop"))
}
