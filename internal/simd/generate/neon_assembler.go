package main

import (
	"fmt"
	"slices"
	"strings"
)

// Avo knows only x86, so kernels for arm64 are written with the small assembler in this file.

// vreg is a vector register, which gets its number once the whole kernel is known.
type vreg struct{ number int }

// gpr is a general register. All but scratch are taken for the whole kernel.
type gpr string

const scratch gpr = "R15"

// program is the instructions of one kernel, which has one loop.
type program struct {
	kernel
	lines              []line
	loopStart, loopEnd int
	gprs               int
}

type line struct {
	vregs []*vreg
	text  func() string
}

// emit adds an instruction. A vreg among args is printed as its number.
func (p *program) emit(format string, args ...any) {
	var vregs []*vreg
	for _, arg := range args {
		if v, ok := arg.(*vreg); ok {
			vregs = append(vregs, v)
		}
	}
	p.lines = append(p.lines, line{vregs, func() string { return "\t" + fmt.Sprintf(format, args...) }})
}

func (v *vreg) String() string { return fmt.Sprint(v.number) }

// encode adds an instruction that Go's assembler lacks. Its operands are d, n and perhaps m, as in Arm's manual.
func (p *program) encode(opcode uint32, syntax string, operands ...*vreg) {
	p.lines = append(p.lines, line{operands, func() string {
		word, args := opcode, []any{}
		for i, v := range operands {
			word, args = word|uint32(v.number)<<[]int{0, 5, 16}[i], append(args, v)
		}
		return fmt.Sprintf("\tWORD $0x%08x // %s", word, fmt.Sprintf(syntax, args...))
	}})
}

func (p *program) label(name string) {
	p.lines = append(p.lines, line{text: func() string { return "\n" + name + ":" }})
}

func (p *program) gpr() gpr {
	r := gpr(fmt.Sprint("R", p.gprs))
	if r == scratch {
		panic(p.name + " needs too many general registers")
	}
	p.gprs++
	return r
}

// frame returns the address of each parameter, and their size. A slice stands for where it starts.
func (p *program) frame() (addresses map[string]string, size int) {
	addresses = map[string]string{}
	var names []string // that wait for their type
	for param := range strings.SplitSeq(p.params, ",") {
		words := strings.Fields(param)
		names = append(names, words[0])
		if len(words) == 1 {
			continue
		}
		suffix, bytes := "", 8
		if strings.HasPrefix(words[1], "[]") {
			suffix, bytes = "_base", 24
		}
		for _, name := range names {
			addresses[name] = fmt.Sprintf("%s%s+%d(FP)", name, suffix, size)
			size += bytes
		}
		names = nil
	}
	if p.result != "" {
		addresses["ret"] = fmt.Sprintf("ret+%d(FP)", size)
		size += 8
	}
	return addresses, size
}

func (p *program) address(name string) string {
	addresses, _ := p.frame()
	return addresses[name]
}

func (p *program) param(name string) gpr {
	r := p.gpr()
	p.emit("MOVD %s, %s", p.address(name), r)
	return r
}

// table loads the address of a variable of package simd.
func (p *program) table(name string) gpr {
	r := p.gpr()
	p.emit("MOVD $·%s(SB), %s", name, r)
	return r
}

func (p *program) advance(r gpr, bytes int) { p.emit("ADD $%d, %s", bytes, r) }

// loop runs body once for every step of the parameter n.
func (p *program) loop(step int, body func()) {
	n := p.param("n")
	p.loopStart = len(p.lines)
	p.label("loop")
	body()
	p.emit("SUBS $%d, %s", step, n)
	p.emit("BGT loop")
	p.loopEnd = len(p.lines)
}

// allocate gives each vreg the lowest number that is free from its first use to its last. One from before the loop
// that is used in it lasts through it.
func (p *program) allocate() {
	first, last := map[*vreg]int{}, map[*vreg]int{}
	for i, l := range p.lines {
		for _, v := range l.vregs {
			if _, seen := first[v]; !seen {
				first[v] = i
			}
			last[v] = i
			if first[v] < p.loopStart && i >= p.loopStart {
				last[v] = max(i, p.loopEnd)
			}
		}
	}
	var holders [32]*vreg
	for i, l := range p.lines {
		for _, v := range l.vregs {
			if slices.Contains(holders[:], v) {
				continue
			}
			v.number = slices.IndexFunc(holders[:], func(holder *vreg) bool { return holder == nil || last[holder] < i })
			if v.number < 0 {
				panic(p.name + " needs too many vector registers")
			}
			holders[v.number] = v
		}
	}
}

func (p *program) String() string {
	p.allocate()
	_, size := p.frame()
	var text strings.Builder
	fmt.Fprintf(&text, "\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", p.name, strings.TrimSpace(p.signature()), size)
	for _, l := range p.lines {
		fmt.Fprintln(&text, l.text())
	}
	return text.String() + "\tRET\n"
}
