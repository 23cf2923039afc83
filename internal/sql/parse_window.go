package sql

// modifiers returns those of a call, which it is given if it has none yet.
func (e *Expr) modifiers() *Modifiers {
	if e.Modifiers == nil {
		e.Modifiers = new(Modifiers)
	}
	return e.Modifiers
}

// callModifiers reads what may follow the arguments of a call, inside its parentheses.
func (p *parser) callModifiers(e *Expr) {
	p.nullTreatment(e)
	if p.take("ORDER") {
		p.expect("BY")
		e.modifiers().OrderBy = list(p, p.order)
	}
	p.nullTreatment(e)
}

func (p *parser) nullTreatment(e *Expr) {
	if (p.at("IGNORE") || p.at("RESPECT")) && p.peek().is("NULLS") {
		if p.next().is("IGNORE") {
			e.modifiers().IgnoreNulls = true
		}
		p.next()
	}
}

// callSuffixes reads what may follow the parentheses of a call.
func (p *parser) callSuffixes(e *Expr) {
	if p.takeAll("WITHIN", "GROUP", "(", "ORDER", "BY") {
		e.modifiers().OrderBy = list(p, p.order)
		p.expect(")")
	}
	if p.takeAll("FILTER", "(", "WHERE") {
		e.Filter = p.expr()
		p.expect(")")
	}
	ahead := p.lexer
	ahead.next()
	if ahead.next().is("OVER") { // otherwise IGNORE NULLS is for the call around this one, as in LAG(f(x) IGNORE NULLS)
		p.nullTreatment(e)
	}
	switch {
	case !p.take("OVER"):
	case p.at("("):
		e.modifiers().Over = p.window()
	default:
		e.modifiers().Over = &Window{Base: p.name()}
	}
}

func (p *parser) namedWindow() NamedWindow {
	name := p.name()
	p.expect("AS")
	return NamedWindow{name, p.window()}
}

func (p *parser) window() *Window {
	w := new(Window)
	p.expect("(")
	if p.atName() && !p.at("PARTITION") && !p.at("ORDER") && p.frameUnit() == 0 {
		w.Base = p.name()
	}
	if p.take("PARTITION") {
		p.expect("BY")
		w.PartitionBy = list(p, p.expr)
	}
	if p.take("ORDER") {
		p.expect("BY")
		w.OrderBy = list(p, p.order)
	}
	w.Frame.Unit = p.frameUnit()
	if w.Frame.Unit != 0 {
		p.next()
		p.frame(&w.Frame)
	}
	p.expect(")")
	return w
}

var frameUnits = [...]string{Rows: "ROWS", Range: "RANGE", Groups: "GROUPS"}

func (p *parser) frameUnit() FrameUnit {
	for unit := Rows; unit <= Groups; unit++ {
		if p.at(frameUnits[unit]) {
			return unit
		}
	}
	return 0
}

func (p *parser) frame(f *Frame) {
	pos, between := p.token.pos, p.take("BETWEEN")
	f.Start, f.End = p.frameBound(), Bound{Kind: CurrentRow}
	if between {
		p.expect("AND")
		f.End = p.frameBound()
	}
	if f.Start.Kind > f.End.Kind || f.Start.Kind == UnboundedFollowing || f.End.Kind == UnboundedPreceding {
		fail(pos, "a frame cannot start after it ends")
	}
	if p.take("EXCLUDE") {
		f.Exclude = p.exclusion()
	}
}

var exclusionWords = [...][]string{
	ExcludeNone: {"NO", "OTHERS"}, ExcludeCurrentRow: {"CURRENT", "ROW"}, ExcludeGroup: {"GROUP"}, ExcludeTies: {"TIES"},
}

func (p *parser) exclusion() Exclusion {
	for kind, words := range exclusionWords {
		if p.at(words[0]) {
			for _, word := range words {
				p.expect(word)
			}
			return Exclusion(kind)
		}
	}
	p.expected("CURRENT ROW, GROUP, TIES or NO OTHERS")
	return ExcludeNone
}

func (p *parser) frameBound() (b Bound) {
	if p.takeAll("CURRENT", "ROW") {
		return Bound{Kind: CurrentRow}
	}
	before, after := UnboundedPreceding, UnboundedFollowing
	if !p.take("UNBOUNDED") {
		before, after, b.Offset = Preceding, Following, p.above(comparisonLevel)
	}
	switch {
	case p.take("PRECEDING"):
		b.Kind = before
	case p.take("FOLLOWING"):
		b.Kind = after
	default:
		p.expected("PRECEDING or FOLLOWING")
	}
	return b
}
