package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
)

// neonKernel is a kernel for arm64, on lanes of so many bytes.
type neonKernel struct {
	lane int
	body func(v neon)
}

// neonKernels has none that gathers, which NEON cannot, nor countBits, which Go compiles well.
var neonKernels = map[string]neonKernel{
	"filterInTwoBytes":   {2, func(v neon) { v.filter(v.shorts(false).then(v.within())) }},
	"filterInThreeBytes": {2, func(v neon) { v.filter(v.shorts(true).then(v.within())) }},
	"filterPacked32":     {4, func(v neon) { v.filter(v.topAligned().then(v.within())) }},
	"unpack":             {4, neon.unpack},
	"unpackChosen":       {4, func(v neon) { v.compress(v.unpacked()) }},
	"sumPacked":          {4, func(v neon) { v.sum(v.unpacked()) }},
	"minMaxPacked":       {4, func(v neon) { v.minMax(v.unpacked()) }},

	"filterInts":       {8, func(v neon) { v.filter(v.plain("values").then(v.within())) }},
	"filterFloats":     {8, func(v neon) { v.filter(v.plain("values").then(v.floatCode()).then(v.within())) }},
	"filterPairs":      {8, neon.filterPairs},
	"filterFewMembers": {4, neon.filterFewMembers},
	"compressInts":     {8, func(v neon) { v.compress(v.plain("values")) }},
	"listRows":         {4, neon.listRows},
	"sumInts":          {8, func(v neon) { v.sum(v.plain("values").then(v.flipper())) }},
	"sumFloats":        {8, neon.sumFloats},
	"minMaxInts":       {8, func(v neon) { v.minMax(v.plain("values").then(v.flipper())) }},
	"minMaxFloats":     {8, func(v neon) { v.minMax(v.plain("values").then(v.floatCode())) }},

	"widenInts":     {8, neon.widenInts},
	"widenDecimals": {8, neon.widenDecimals},
	"offsetInts":    {8, neon.offsetInts},
	"intsToFloats":  {8, neon.intsToFloats},
	"addFloats":     {8, func(v neon) { v.arith("FADD") }},
	"subFloats":     {8, func(v neon) { v.arith("FSUB") }},
	"mulFloats":     {8, func(v neon) { v.arith("FMUL") }},
	"divFloats":     {8, func(v neon) { v.arith("FDIV") }},
	"compareInts":   {8, func(v neon) { v.compare(func(a *vreg) *vreg { return a }) }},
	"compareFloats": {8, func(v neon) { v.compare(v.floatCode()) }},
	"selectInts":    {8, neon.selectInts},
	"combineKeys":   {4, neon.combineKeys},
	"scaleIDs":      {4, neon.scaleIDs},
	"lookupFew":     {4, neon.lookupFew},
	"prefetch":      {4, neon.prefetch},
}

func writeNEON(kernels []kernel) {
	const constraint = "!purego"
	var assembly, declarations bytes.Buffer
	fmt.Fprintf(&assembly, "%s\n\n//go:build %s\n\n#include \"textflag.h\"\n", generatedMark, constraint)
	for _, k := range kernels {
		form, exists := neonKernels[k.name]
		if !exists {
			declarations.WriteString(k.stub())
			continue
		}
		p := &program{kernel: k}
		form.body(neon{p, form.lane})
		assembly.WriteString(p.String())
		fmt.Fprintf(&declarations, "//go:noescape\nfunc %s%s\n\n", k.name, k.signature())
	}
	writeGo("../kernels_arm64.go", constraint, declarations.String())
	if err := os.WriteFile("../kernels_arm64.s", assembly.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
}

func (v neon) unpack() {
	values, dst := v.unpacked(), v.param("dst")
	v.loop(group, func() {
		for i := range group / v.lanes() {
			v.store(values.vector(i), dst, i)
		}
		values.next()
		v.advance(dst, 4*group)
	})
}

func (v neon) filterPairs() {
	p, pair := v.param("values"), v.load(v.param("pair"), 0)
	v.filter(neonSource{
		vector: func(i int) *vreg {
			a, b := v.equal(v.load(p, 2*i), pair), v.equal(v.load(p, 2*i+1), pair)
			return v.and(v.do("VUZP1", a, b), v.do("VUZP2", a, b))
		},
		next: func() { v.advance(p, 16*group) },
	})
}

func (v neon) filterFewMembers() {
	read, one, lowBits := v.permuter(), v.constant(1), v.constant(31)
	v.filter(v.plain("ids").then(func(id *vreg) *vreg {
		return v.do("VCMTST", read(v.shiftRight(id, 5)), v.shiftBy(one, v.and(id, lowBits)))
	}))
}

func (v neon) listRows() {
	first := v.add(v.spreadParam("first"), v.load(v.table("counting"), 0))
	perVector, perGroup := v.constant(uint64(v.lanes())), v.constant(group)
	var rows *vreg
	v.compress(neonSource{
		vector: func(i int) *vreg {
			if i == 0 {
				rows = first
			} else {
				rows = v.add(rows, perVector)
			}
			return rows
		},
		next: func() { v.into(first, "VADD", first, perGroup) },
	})
}

// neonInput is a slice parameter that an element kernel walks through.
type neonInput struct {
	p      gpr
	size   int // of an element
	stride any // bytes from one run to the next
}

func (v neon) in(name string, size int) neonInput {
	return neonInput{v.param(name), size, fmt.Sprint("$", run*size)}
}

// each stores in dst what compute makes of the vectors at the same place in each input.
func (v neon) each(compute func(at ...*vreg) *vreg, inputs ...neonInput) {
	dst := v.param("dst")
	v.loop(run, func() {
		for i := range run / v.lanes() {
			var at []*vreg
			for _, input := range inputs {
				size := v.lanes() * input.size
				at = append(at, v.loadBytes(size, input.p, i*size))
			}
			v.store(compute(at...), dst, i)
		}
		for _, input := range inputs {
			v.emit("ADD %s, %s", input.stride, input.p)
		}
		v.advance(dst, run*v.lane)
	})
}

func (v neon) widenInts() {
	offset, step := v.spreadParam("offset"), v.spreadParam("step")
	lowerStep, upperStep := v.of(4).do("VUZP1", step, step), v.of(4).do("VUZP2", step, step)
	v.each(func(at ...*vreg) *vreg {
		upper := v.shift(new(vreg), "VSHL", v.widenedProduct(at[0], upperStep), 32)
		return v.add(v.add(offset, v.widenedProduct(at[0], lowerStep)), upper)
	}, v.in("values", 4))
}

func (v neon) widenDecimals() {
	offset, divisor := v.spreadParam("offset"), v.spreadParam("divisor")
	v.each(func(at ...*vreg) *vreg {
		wide := new(vreg)
		v.emit("VUXTL V%s.S2, V%s.D2", at[0], wide)
		return v.encoded("FDIV", v.encoded("FADD", offset, v.toFloats(wide)), divisor)
	}, v.in("values", 4))
}

func (v neon) offsetInts() {
	offset := v.spreadParam("offset")
	v.each(func(at ...*vreg) *vreg { return v.add(offset, at[0]) }, v.in("values", 8))
}

func (v neon) intsToFloats() {
	v.each(func(at ...*vreg) *vreg { return v.toFloats(at[0]) }, v.in("values", 8))
}

func (v neon) arith(op string) {
	a, b := neonInput{v.param("a"), 8, v.param("aStride")}, neonInput{v.param("b"), 8, v.param("bStride")}
	v.each(func(at ...*vreg) *vreg { return v.encoded(op, at[0], at[1]) }, a, b)
}

func (v neon) compare(code func(*vreg) *vreg) {
	within := v.within()
	v.each(func(at ...*vreg) *vreg { return v.shiftRight(within(code(at[0])), 63) }, v.in("values", 8))
}

func (v neon) selectInts() {
	v.each(func(at ...*vreg) *vreg {
		return v.insert(at[2], v.do("VCMTST", at[0], at[0]), at[1])
	}, v.in("condition", 8), v.in("a", 8), v.in("b", 8))
}

func (v neon) combineKeys() {
	radix := v.spreadParam("radix")
	v.each(func(at ...*vreg) *vreg { return v.add(v.mul(at[0], radix), at[1]) }, v.in("dst", 4), v.in("ids", 4))
}

func (v neon) scaleIDs() {
	offset, step := v.spreadParam("offset"), v.spreadParam("step")
	v.each(func(at ...*vreg) *vreg { return v.add(v.mul(at[0], step), offset) }, v.in("dst", 4))
}

func (v neon) lookupFew() {
	read, least := v.permuter(), v.constant(1)
	v.each(func(at ...*vreg) *vreg {
		found := read(at[0])
		v.into(least, "VUMIN", least, found)
		return found
	}, v.in("ids", 4))
	v.storeAll("least", []*vreg{least, least, least, least})
}

func (v neon) prefetch() {
	table, size, indexes := v.param("table"), v.param("size"), v.param("indexes")
	v.loop(1, func() {
		v.emit("MOVWU.P 4(%s), %s", indexes, scratch)
		v.emit("MADD %s, %s, %s, %[3]s", size, table, scratch)
		v.emit("PRFM (%s), PLDL1KEEP", scratch)
	})
}
