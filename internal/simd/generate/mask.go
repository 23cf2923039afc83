package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// source yields the vectors of one group of values after another.
type source struct {
	vector func(i int) Op // the ith of the current group; they are asked for in order
	next   func()         // moves to the following group, whether or not this one was read
}

// plain reads a slice parameter whose elements are lanes.
func (v isa) plain(name string) source {
	p := base(name)
	return source{
		vector: func(i int) Op { return v.load(v.nth(p, i)) },
		next:   func() { advance(p, group*v.lane) },
	}
}

func (s source) then(change func(Op) Op) source {
	return source{vector: func(i int) Op { return change(s.vector(i)) }, next: s.next}
}

// maskBits is the address of the bits for the ith vector of a group. Vectors of four lanes share a byte.
func (v isa) maskBits(mask reg.Register, i int) Mem { return Mem{Base: mask, Disp: i * v.lanes() / 8} }

func (v isa) moveOpmask(from, to Op) { byLane(v, KMOVQ, KMOVD, KMOVW, KMOVB)(from, to) }

// filter writes the predicates that a source yields to the parameter mask.
func (v isa) filter(predicates source) {
	mask := base("mask")
	signs := func(extract func(Op, Op), i int) reg.GPVirtual {
		r := GP32()
		extract(predicates.vector(i), r)
		return r
	}
	loop(group, func() {
		for i := range group / v.lanes() {
			switch {
			case v.wide():
				v.moveOpmask(predicates.vector(i), v.maskBits(mask, i))
			case v.lane == 4:
				MOVB(signs(VMOVMSKPS, i).As8(), v.maskBits(mask, i))
			case i%2 == 0:
				low, high := signs(VMOVMSKPD, i), signs(VMOVMSKPD, i+1)
				SHLL(U8(4), high)
				ORL(high, low)
				MOVB(low.As8(), v.maskBits(mask, i))
			}
		}
		predicates.next()
		advance(mask, 8)
	})
}

// eachChosen visits the vectors of every group that has a bit set in the mask, which moves by stride after each.
func (v isa) eachChosen(values source, mask reg.Register, stride Op, visit func(i int, vector Op)) {
	loop(group, func() {
		CMPQ(Mem{Base: mask}, U8(0))
		JE(LabelRef("next"))
		for i := range group / v.lanes() {
			visit(i, values.vector(i))
		}
		Label("next")
		values.next()
		ADDQ(stride, mask)
	})
}

// fold visits vectors along with their part of the parameter mask. If maskStride is 0, one word serves all groups.
func (v isa) fold(values source, visit func(i int, vector, chosen Op)) {
	mask := base("mask")
	if v.wide() {
		v.eachChosen(values, mask, param("maskStride"), func(i int, vector Op) {
			k := K()
			v.moveOpmask(v.maskBits(mask, i), k)
			visit(i, vector, k)
		})
		return
	}
	laneBits := table(byLane(v, "", "", "laneBits32", "laneBits64"))
	v.eachChosen(values, mask, param("maskStride"), func(i int, vector Op) {
		own := v.nth(laneBits, i*v.lanes()%8/v.lanes())
		visit(i, vector, v.equal(v.and(v.unary(VPBROADCASTB, v.maskBits(mask, i)), own), own))
	})
}

// compress writes the values that the parameter mask chooses to dst, and returns their number.
func (v isa) compress(values source) {
	dst, mask, count := base("dst"), base("mask"), GP64()
	XORQ(count, count)
	var orders reg.Register
	if !v.wide() {
		orders = table(byLane(v, "", "", "compressOrders32", "compressOrders64"))
	}
	v.eachChosen(values, mask, U8(8), func(i int, vector Op) {
		bits, front := v.loadMaskBits(mask, i), v.register()
		if v.wide() {
			k := K()
			v.moveOpmask(v.maskBits(mask, i), k)
			byLane(v, nil, nil, VPCOMPRESSD_Z, VPCOMPRESSQ_Z)(vector, k, front)
		} else {
			VPERMD(vector, v.unary(VPMOVZXBD, Mem{Base: orders, Index: bits, Scale: 8}), front)
		}
		v.move(front, Mem{Base: dst, Index: count, Scale: uint8(v.lane)})
		POPCNTQ(bits, bits)
		ADDQ(bits, count)
	})
	Store(count, ReturnIndex(0))
}

func (v isa) loadMaskBits(mask reg.Register, i int) reg.Register {
	bits := GP64()
	if v.lanes() == 16 {
		MOVWQZX(v.maskBits(mask, i), bits)
		return bits
	}
	MOVBQZX(v.maskBits(mask, i), bits)
	if v.lanes() == 4 && i%2 == 0 {
		ANDQ(U8(15), bits)
	} else if v.lanes() == 4 {
		SHRQ(U8(4), bits)
	}
	return bits
}

// sum adds up the chosen values as 64-bit words, which wrap around, and also their upper halves, which do not.
func (v isa) sum(values source) {
	words, uppers := v.zero(), v.zero()
	v.fold(values, func(_ int, vector, chosen Op) {
		vector = v.keep(chosen, vector)
		VPADDQ(vector, words, words)
		VPADDQ(v.do(VPSRLQ, vector, U8(32)), uppers, uppers)
	})
	out := param("out")
	v.move(words, Mem{Base: out})
	v.move(uppers, Mem{Base: out, Disp: 64})
}

// minMax keeps the extremes of the chosen values in each lane: unsigned for 32-bit lanes, signed for 64-bit ones.
func (v isa) minMax(values source) {
	lo, hi := v.constant(1<<63-1), v.constant(byLane[uint64](v, 0, 0, 0, 1<<63))
	v.fold(values, func(_ int, vector, chosen Op) {
		switch {
		case v.wide():
			byLane(v, nil, nil, VPMINUD, VPMINSQ)(vector, lo, chosen, lo)
			byLane(v, nil, nil, VPMAXUD, VPMAXSQ)(vector, hi, chosen, hi)
		case v.lane == 4:
			VPMINUD(v.choose(chosen, vector, lo), lo, lo)
			VPMAXUD(v.keep(chosen, vector), hi, hi)
		default:
			VPBLENDVB(v.and(chosen, v.greater(lo, vector)), vector, lo, lo)
			VPBLENDVB(v.and(chosen, v.greater(vector, hi)), vector, hi, hi)
		}
	})
	out := param("out")
	for at := 0; at < 64; at += v.bytes {
		v.move(lo, Mem{Base: out, Disp: at})
		v.move(hi, Mem{Base: out, Disp: 64 + at})
	}
}
