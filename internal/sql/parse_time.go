package sql

import "strings"

// The names of the calls that the syntax of times becomes.
const (
	Interval   = "interval"   // a text such as '90 days', or else a number and the name of its unit
	AtTimeZone = "attimezone" // x, zone
)

// The names of the types in a Cast that are not those of columns.
const (
	TimestampMillis = "TIMESTAMP(3)"
	TimestampTZ     = "TIMESTAMPTZ"
	IntervalType    = "INTERVAL"
)

// timeSyntax reads the rest of a literal such as DATE '2026-03-01', whose first word is consumed. It returns nil if
// the word starts none.
func (p *parser) timeSyntax(word token) *Expr {
	quoted := p.token.kind == stringToken
	switch {
	case word.is("INTERVAL") && (quoted || p.token.kind == numberToken):
		return p.withUnit(p.call(Interval, word.pos, p.primary()))
	case (word.is("CURRENT_DATE") || word.is("CURRENT_TIMESTAMP")) && p.rules().StandardNames:
		return p.call(FunctionName(word.text), word.pos)
	case word.is("LOCALTIMESTAMP") && p.rules().StandardNames:
		return p.call("now", word.pos)
	case quoted && word.is("DATE") && p.rules().StandardNames:
		return p.timeLiteral(word.pos, "DATE")
	case quoted && (word.is("DATE") || word.is("TIMESTAMP")), word.is("TIMESTAMP") && p.takeTimeZone("WITHOUT"):
		return p.timeLiteral(word.pos, "TIMESTAMP")
	case quoted && word.is(TimestampTZ), word.is("TIMESTAMP") && p.takeTimeZone("WITH"):
		return p.timeLiteral(word.pos, TimestampTZ)
	}
	return nil
}

func (p *parser) timeLiteral(pos Pos, typeName string) *Expr {
	if p.token.kind != stringToken {
		p.expected("a time in single quotes")
	}
	return p.call(Cast, pos, p.primary(), p.text(pos, typeName))
}

var intervalUnits = strings.Fields("MICROSECOND MILLISECOND SECOND MINUTE HOUR DAY WEEK MONTH QUARTER YEAR")

// withUnit adds the unit that follows to the arguments of an interval, if there is one.
func (p *parser) withUnit(interval *Expr) *Expr {
	for _, unit := range intervalUnits {
		pos := p.token.pos
		if p.take(unit) || p.take(unit+"S") {
			interval.Args = append(interval.Args, p.text(pos, unit))
			break
		}
	}
	return interval
}

// takeTimeZone consumes a word such as AT together with the words TIME ZONE, if they come next.
func (p *parser) takeTimeZone(word string) bool { return p.takeAll(word, "TIME", "ZONE") }

// timestampType reads what follows TIMESTAMP or TIMESTAMPTZ in a cast, and returns the name of the type.
func (p *parser) timestampType(name string) string {
	if p.take("(") {
		pos, digits := p.token.pos, p.rowCount()
		if digits != 3 && digits != 6 {
			fail(pos, "a TIMESTAMP has 3 or 6 digits after the second: use DATE_TRUNC to drop others")
		}
		p.expect(")")
		name = map[int]string{3: TimestampMillis, 6: "TIMESTAMP(6)"}[digits]
	}
	if p.takeTimeZone("WITH") && name == "TIMESTAMP" {
		return TimestampTZ
	}
	p.takeTimeZone("WITHOUT")
	return name
}
