package main

import (
	"math"
	"slices"
)

// neonSource is a source for arm64.
type neonSource struct {
	vector func(i int) *vreg
	next   func()
}

func (s neonSource) then(change func(*vreg) *vreg) neonSource {
	return neonSource{vector: func(i int) *vreg { return change(s.vector(i)) }, next: s.next}
}

// plain reads a slice parameter whose elements are lanes.
func (v neon) plain(name string) neonSource {
	p := v.param(name)
	return neonSource{vector: func(i int) *vreg { return v.load(p, i) }, next: func() { v.advance(p, group*v.lane) }}
}

// eights walks through packed data, in which eight values take as many bytes as each has bits. visit gets the address
// of the ith vector's eight.
func (v neon) eights(visit func(at gpr, i int) *vreg) neonSource {
	data, width, at := v.param("data"), v.param("width"), v.gpr()
	vector := func(i int) *vreg {
		if i == 0 {
			v.emit("PRFM %d(%s), PLDL1KEEP", lookAhead, data)
			v.emit("MOVD %s, %s", data, at)
		} else if i*v.lanes()%8 == 0 {
			v.emit("ADD %s, %s", width, at)
		}
		return visit(at, i)
	}
	return neonSource{vector: vector, next: func() { v.emit("ADD %s<<3, %s", width, data) }}
}

// topAligned yields packed values in the top bits of 32-bit lanes, above unspecified bits. It has the layout of AVX2,
// whose vectors are two of these.
func (v neon) topAligned() neonSource {
	layout, width := v.param("layout"), v.param("width")
	shuffles, shifts := []*vreg{v.load(layout, 0), v.load(layout, 1)}, []*vreg{v.load(layout, 4), v.load(layout, 5)}
	return v.eights(func(at gpr, i int) *vreg {
		if i%2 == 1 {
			v.emit("ADD %s>>1, %s, %s", width, at, scratch)
			at = scratch
		}
		return v.shiftBy(v.shuffle(v.load(at, 0), shuffles[i%2]), shifts[i%2])
	})
}

// unpacked yields packed values in 32-bit lanes.
func (v neon) unpacked() neonSource {
	down := v.sub(v.spreadParam("width"), v.constant(32))
	return v.topAligned().then(func(a *vreg) *vreg { return v.shiftBy(a, down) })
}

// shorts is topAligned for lanes of 16 bits. See filterShorts for the layout.
func (v neon) shorts(threeBytes bool) neonSource {
	layout := v.param("layout")
	lastTwo, raise, third := v.load(layout, 0), v.load(layout, 2), v.load(layout, 4)
	return v.eights(func(at gpr, _ int) *vreg {
		bytes := v.load(at, 0)
		values := v.mul(v.shuffle(bytes, lastTwo), raise)
		if threeBytes {
			v.shift(values, "VUSRA", v.mul(v.shiftRight(v.shuffle(bytes, third), 8), raise), 8)
		}
		return values
	})
}

// filter writes the predicates that a source yields to the parameter mask. NEON cannot gather a bit from each lane. So
// the lanes are narrowed to bytes, each byte keeps the bit of its place, and neighbours are added up.
func (v neon) filter(predicates neonSource) {
	mask, places, bytes := v.param("mask"), v.of(8).constant(0x8040201008040201), v.of(1)
	var narrowed func(lane, i int) *vreg
	narrowed = func(lane, i int) *vreg {
		if lane == v.lane {
			return predicates.vector(i)
		}
		return bytes.do("VUZP1", narrowed(2*lane, 2*i), narrowed(2*lane, 2*i+1))
	}
	sixteen := func(i int) *vreg { return v.and(narrowed(1, i), places) }
	v.loop(group, func() {
		fours := bytes.do("VADDP", bytes.do("VADDP", sixteen(0), sixteen(1)), bytes.do("VADDP", sixteen(2), sixteen(3)))
		v.emit("FMOVD F%s, (%s)", bytes.do("VADDP", fours, fours), mask)
		predicates.next()
		v.advance(mask, 8)
	})
}

// eachChosen visits the vectors of every group that has a bit set in its word of the parameter mask, which moves by
// stride after each.
func (v neon) eachChosen(values neonSource, stride any, visit func(i int, vector *vreg, word gpr)) {
	mask, word := v.param("mask"), v.gpr()
	v.loop(group, func() {
		v.emit("MOVD (%s), %s", mask, word)
		v.emit("CBZ %s, next", word)
		for i := range group / v.lanes() {
			visit(i, values.vector(i), word)
		}
		v.label("next")
		values.next()
		v.emit("ADD %s, %s", stride, mask)
	})
}

// fold visits vectors along with their part of the parameter mask.
func (v neon) fold(values neonSource, visit func(i int, vector, chosen *vreg)) {
	own := v.load(v.table(map[int]string{4: "laneBits32", 8: "laneBits64"}[v.lane]), 0)
	var bits *vreg // as much of the mask as a lane holds
	v.eachChosen(values, v.param("maskStride"), func(i int, vector *vreg, word gpr) {
		first, laneBits := i*v.lanes(), 8*v.lane
		if first%laneBits == 0 {
			v.emit("LSR $%d, %s, %s", first, word, scratch)
			bits = v.spread(scratch)
		}
		visit(i, vector, v.do("VCMTST", v.shiftRight(bits, first%laneBits), own))
	})
}

// compress writes the values that the parameter mask chooses to dst, and returns their number.
func (v neon) compress(values neonSource) {
	const bitCounts = 0x4332_3221_3221_2110 // of each number below 16
	dst, count, bits, counts := v.param("dst"), v.gpr(), v.gpr(), v.gpr()
	shuffles := v.table(map[int]string{4: "compressShuffles32", 8: "compressShuffles64"}[v.lane])
	v.emit("MOVD ZR, %s", count)
	v.emit("MOVD $%#x, %s", bitCounts, counts)
	v.eachChosen(values, "$8", func(i int, vector *vreg, word gpr) {
		v.emit("UBFX $%d, %s, $%d, %s", i*v.lanes(), word, v.lanes(), bits)
		v.emit("ADD %s<<4, %s, %s", bits, shuffles, scratch)
		front := v.shuffle(vector, v.load(scratch, 0))
		v.emit("ADD %s<<%d, %s, %s", count, map[int]int{4: 2, 8: 3}[v.lane], dst, scratch)
		v.store(front, scratch, 0)
		v.emit("LSL $2, %s", bits)
		v.emit("LSR %s, %s, %[1]s", bits, counts)
		v.emit("AND $7, %s", bits)
		v.emit("ADD %s, %s", bits, count)
	})
	v.emit("MOVD %s, %s", count, v.address("ret"))
}

// accumulators is how many of each kind a total has, so that one step need not wait for the last. They fill its out.
const accumulators = 64 / neonBytes

func (v neon) storeAll(name string, vectors ...[]*vreg) {
	to := v.param(name)
	for i, vector := range slices.Concat(vectors...) {
		v.store(vector, to, i)
	}
}

// sum adds up the chosen values as 64-bit words, which wrap around, and also their upper halves, which do not.
func (v neon) sum(values neonSource) {
	wide := v.of(8)
	words, uppers := v.constants(accumulators, 0), v.constants(accumulators, 0)
	v.fold(values, func(i int, vector, chosen *vreg) {
		vector, i = v.and(vector, chosen), i%accumulators
		wide.into(words[i], "VADD", words[i], vector)
		wide.shift(uppers[i], "VUSRA", vector, 32)
	})
	v.storeAll("out", words, uppers)
}

// sumFloats adds value i to stripe i%16, as the portable kernel does.
func (v neon) sumFloats() {
	stripes := v.constants(16/v.lanes(), 0)
	v.fold(v.plain("values"), func(i int, vector, chosen *vreg) {
		stripe := stripes[i%len(stripes)]
		v.encodedInto(stripe, "FADD", stripe, v.and(vector, chosen))
	})
	v.storeAll("out", stripes)
}

// minMax keeps the extremes of the chosen values in each lane: unsigned for 32-bit lanes, signed for 64-bit ones.
func (v neon) minMax(values neonSource) {
	los, his := v.constants(accumulators, math.MaxInt64), v.constants(accumulators, signBit) // whose low halves suit 32 bits
	v.fold(values, func(i int, vector, chosen *vreg) {
		lo, hi := los[i%accumulators], his[i%accumulators]
		if v.lane == 4 {
			v.insert(lo, chosen, v.do("VUMIN", lo, vector))
			v.into(hi, "VUMAX", hi, v.and(vector, chosen))
			return
		}
		v.insert(lo, v.and(chosen, v.greater(lo, vector)), vector)
		v.insert(hi, v.and(chosen, v.greater(vector, hi)), vector)
	})
	v.storeAll("out", los, his)
}
