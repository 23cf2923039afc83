package infer

import (
	"errors"
	"hash/maphash"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
)

// class is what one value looks like.
type class uint8

const (
	missing class = iota // a word such as n/a, which is text only in a column of text
	text
	code    // digits that a number would not keep, such as 007
	dressed // a number that JSON has in quotes, or one with a unit
	boolean
	padded // a whole number of two digits that starts with 0, such as a month
	whole
	single  // a 32-bit float
	double  // a number that a DOUBLE holds
	decimal // one that it does not, or one that its source declares exact
	instant
	binary
	document
	classes
)

func (c class) isNumber() bool { return c >= padded && c <= decimal }

// profile sums up the values of a field.
type profile struct {
	counts   [classes]int64
	examples [classes]string // the first value of each class
	values   int64           // records with a value
	lists    int64           // those whose value is an array of scalars, whose elements are counted in its place

	typed             bool // a file declares the field's type
	numbers, instants span
	spellings         spellings

	sample sample
}

type span struct {
	least, greatest int64
	set             bool
}

func (s *span) add(least, greatest int64) {
	if !s.set {
		*s = span{least, greatest, true}
	}
	s.least, s.greatest = min(s.least, least), max(s.greatest, greatest)
}

func (s *span) within(least, greatest int64) bool { return s.least >= least && s.greatest <= greatest }

// sample describes the first values of a field, which is enough to choose indexes.
type sample struct {
	size, bytes int
	distinct    map[uint64]struct{}
}

const sampleSize = 10_000

var sampleSeed = maphash.MakeSeed()

// reader says how a file's values are to be read.
type reader struct {
	record *decode.Record
	style  spelling.Style
	typed  bool // the file declares its types
	// sampling is set for a worker's first chunk.
	sampling bool
}

func (p *profile) add(v *decode.Value, r *reader) {
	p.values, p.typed = p.values+1, r.typed
	if !v.IsArray() || !isList(v, r) {
		p.addScalar(v, r)
		return
	}
	p.lists++
	var element decode.Value
	for elements := r.record.Elements(v.Text); elements.Next(&element); {
		if element.Kind != decode.Null {
			p.addScalar(&element, &reader{style: r.style, sampling: r.sampling})
		}
	}
}

func isList(array *decode.Value, r *reader) bool {
	var element decode.Value
	for elements := r.record.Elements(array.Text); elements.Next(&element); {
		if element.Kind == decode.Nested {
			return false
		}
	}
	return true
}

func (p *profile) addScalar(v *decode.Value, r *reader) {
	c := p.classify(v, r)
	p.counts[c]++
	if p.counts[c] == 1 {
		p.examples[c] = v.String()
	}
	if s := &p.sample; r.sampling && s.size < sampleSize {
		if s.distinct == nil {
			s.distinct = map[uint64]struct{}{}
		}
		value := v.String()
		s.size, s.bytes, s.distinct[maphash.String(sampleSeed, value)] = s.size+1, s.bytes+len(value), struct{}{}
	}
}

func (p *profile) classify(v *decode.Value, r *reader) class {
	switch v.Kind {
	case decode.Bool:
		return boolean
	case decode.Int:
		p.numbers.add(v.Int, v.Int)
		return whole
	case decode.Float32:
		return single
	case decode.Float64:
		if math.IsNaN(v.Float()) && !r.typed {
			return missing
		}
		return double
	case decode.Instant:
		p.instants.add(v.Millis(), v.Millis())
		return instant
	case decode.Bytes:
		return binary
	case decode.Nested:
		return document
	case decode.Number:
		if r.typed {
			return decimal
		}
		return p.classifyNumber(v.Text)
	default:
		return p.classifyText(v, r)
	}
}

func (p *profile) classifyText(v *decode.Value, r *reader) class {
	// Once a column is plainly text, looking closer would only cost time.
	if words := p.counts[text]; words > 16 && words > p.counts[whole]+p.counts[double]+p.counts[instant]+p.counts[dressed] {
		return text
	}
	s := strings.TrimSpace(v.Text)
	if v.Kind == decode.Cell {
		c := p.classifyCell(s, r.style)
		if c.isNumber() {
			p.spellings.add(s, v.Origin, r.style)
		}
		if c != text {
			return c
		}
	}
	if spelling.IsMissing(s) {
		return missing
	}
	ms, err := r.style.Time(s)
	switch {
	case r.typed && (err != nil || s[4] != '-'):
		return text // where a file could have declared a date, only ISO 8601 overrules it
	case err == nil:
		p.instants.add(ms, ms)
		return instant
	case !errors.Is(err, spelling.ErrNotTime):
		return instant // loading will ask which date is meant
	case decode.IsNumber(s) || withUnit.MatchString(s):
		return dressed
	}
	return text
}

var withUnit = regexp.MustCompile(`^-?\pL{0,2}\p{Sc} ?\d[\d.,]*$|^-?\d[\d.,]*(\pZ?[%\p{Sc}]|\pZ[\pL°/]{1,4})$`)

var telephone = regexp.MustCompile(`^(\+\d{7,}|\+?\d+( \d+)+)$`)

func (p *profile) classifyCell(s string, style spelling.Style) class {
	switch {
	case s == "":
		return missing
	case decode.IsNumber(s) && (style.PlainPoint() || !strings.Contains(s, ".")):
		return p.classifyNumber(s)
	case strings.EqualFold(s, "true") || strings.EqualFold(s, "false"):
		return boolean
	case strings.EqualFold(strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(s), "-"), "inity"), "inf"):
		return double
	case (s[0] == '{' || s[0] == '[') && decode.IsJSON(s):
		return document
	}
	digits, err := style.Number(s)
	switch {
	case errors.Is(err, spelling.ErrNotNumber):
		return text
	case err != nil:
		return double // loading will ask which number is meant
	case len(s) == 2 && s[0] == '0' && s == digits:
		return padded
	case !decode.IsNumber(digits) || telephone.MatchString(s):
		return code
	}
	return p.classifyNumber(digits)
}

// classifyNumber takes a number in JSON's notation. 12.0 and 1.2E+1 are whole, as tools that know only floats write
// them, but 12.00 is an amount.
func (p *profile) classifyNumber(digits string) class {
	const doubleDigits = 17
	if n, err := strconv.ParseInt(strings.TrimSuffix(digits, ".0"), 10, 64); err == nil {
		p.numbers.add(n, n)
		return whole
	}
	mantissa, scientific := digits, false
	if i := strings.IndexAny(digits, "eE"); i >= 0 {
		mantissa, scientific = digits[:i], true
	}
	significant := strings.Trim(mantissa, "-0.")
	if len(significant)-strings.Count(significant, ".") > doubleDigits || !scientific && !strings.Contains(digits, ".") {
		return decimal
	}
	if !scientific {
		return double
	}
	switch f, err := strconv.ParseFloat(digits, 64); {
	case err != nil:
		return text // such as the hash 12e4567
	case f == math.Trunc(f) && math.Abs(f) < 1e15 && len(significant) <= 15 && (f != 0 || significant == ""):
		p.numbers.add(int64(f), int64(f))
		return whole
	}
	return double
}

// merge adds what was seen later in the files.
func (p *profile) merge(later *profile) {
	for c := range classes {
		if p.counts[c] == 0 {
			p.examples[c] = later.examples[c]
		}
		p.counts[c] += later.counts[c]
	}
	p.values, p.lists, p.typed = p.values+later.values, p.lists+later.lists, p.typed || later.typed
	p.spellings.merge(&later.spellings)
	if later.numbers.set {
		p.numbers.add(later.numbers.least, later.numbers.greatest)
	}
	if later.instants.set {
		p.instants.add(later.instants.least, later.instants.greatest)
	}
	if p.sample.size == 0 {
		p.sample = later.sample
	}
}
