package timefmt

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Pattern is a compiled Joda-Time pattern, in English, with a zone. Goroutines may share it.
type Pattern struct {
	text   string
	pieces []piece
	zone   *time.Location
	iso    bool // any ISO 8601 time is read
}

// piece is a run of one letter, or else literal text.
type piece struct {
	letter  byte
	count   int
	literal string
}

const (
	patternLetters = "GCYxweEyDMdaKhHkmsSzZ"
	isoPattern     = "yyyy-MM-dd'T'HH:mm:ss.SSSZZ"
	maxPattern     = 256
)

// Compile prepares a pattern such as yyyy-MM-dd'T'HH:mm:ss.SSSZ. An empty one means ISO 8601.
func Compile(pattern string, zone *time.Location) (*Pattern, error) {
	p := &Pattern{text: pattern, zone: zone, iso: pattern == ""}
	if p.iso {
		p.text = isoPattern
	}
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("a time pattern may have at most %d characters", maxPattern)
	}
	quoted := false
	for rest := p.text; rest != ""; {
		c, size := rest[0], 1
		switch {
		case strings.HasPrefix(rest, "''"):
			p.pieces, size = append(p.pieces, piece{literal: "'"}), 2
		case c == '\'':
			quoted = !quoted
		case quoted || c|0x20 < 'a' || c|0x20 > 'z':
			p.addLiteral(rest[:1])
		case strings.IndexByte(patternLetters, c) < 0:
			return nil, fmt.Errorf("pattern %q: the letter %c means nothing; put literal text in single quotes", pattern, c)
		default:
			size = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			p.pieces = append(p.pieces, piece{letter: c, count: size})
		}
		rest = rest[size:]
	}
	return p, nil
}

func (p *Pattern) addLiteral(text string) {
	if last := len(p.pieces) - 1; last >= 0 && p.pieces[last].letter == 0 {
		p.pieces[last].literal += text
		return
	}
	p.pieces = append(p.pieces, piece{literal: text})
}

// Zone returns the zone in which times are printed, and read unless they carry their own.
func (p *Pattern) Zone() *time.Location { return p.zone }

// WallClock returns the pattern in UTC, where every day has 24 hours, or nil if its text would show the difference.
func (p *Pattern) WallClock() *Pattern {
	if slices.ContainsFunc(p.pieces, func(p piece) bool { return p.letter == 'Z' || p.letter == 'z' }) {
		return nil
	}
	wall := *p
	wall.zone = time.UTC
	return &wall
}

// Dates returns the pattern in UTC if it shows no time of day, and otherwise nil.
func (p *Pattern) Dates() *Pattern {
	if slices.ContainsFunc(p.pieces, func(p piece) bool { return strings.IndexByte("aKhHkmsS", p.letter) >= 0 }) {
		return nil
	}
	return p.WallClock()
}

// Sortable reports whether times in the pattern sort as text in the order of time: its fields are numbers of
// fixed width, which run from the year downward without a gap.
func (p *Pattern) Sortable() bool {
	order, widths := "yMdHmsS", "4222221"
	for _, piece := range p.pieces {
		switch letter := piece.letter; {
		case letter == 0 || letter == 'Z' || letter == 'z':
		case order == "" || letter != order[0] && (letter != 'Y' || order[0] != 'y'):
			return false
		case piece.count < int(widths[0]-'0') || !piece.numeric():
			return false
		default:
			order, widths = order[1:], widths[1:]
		}
	}
	return !strings.HasPrefix(order, "y")
}

func (p piece) numeric() bool {
	return strings.IndexByte("CYxweyDdKhHkmsS", p.letter) >= 0 || p.letter == 'M' && p.count <= 2
}

// Resolution returns the longest unit, up to a day, within which all times print alike in a zone of fixed offset.
func (p *Pattern) Resolution() Unit {
	has := func(letters string) bool {
		return slices.ContainsFunc(p.pieces, func(p piece) bool { return strings.IndexByte(letters, p.letter) >= 0 })
	}
	switch {
	case has("S"):
		return Milliseconds
	case has("s"):
		return Seconds
	case has("m"):
		return Minutes
	case has("aKhHk"):
		return Hours
	}
	return Days
}

// Append appends a time.
func (p *Pattern) Append(dst []byte, ms int64) []byte {
	t := time.UnixMilli(ms).In(p.zone)
	for _, piece := range p.pieces {
		switch {
		case piece.letter == 0:
			dst = append(dst, piece.literal...)
		case piece.letter == 'S':
			end := len(dst) + piece.count
			for dst = appendNumber(dst, t.Nanosecond()/1e6, 3); len(dst) < end; {
				dst = append(dst, '0')
			}
			dst = dst[:end]
		case piece.numeric():
			dst = appendNumber(dst, piece.number(t), piece.count)
		case p.iso && p.zone == time.UTC:
			dst = append(dst, 'Z')
		default:
			dst = piece.appendName(dst, t)
		}
	}
	return dst
}

func (p piece) number(t time.Time) int {
	switch p.letter {
	case 'y', 'Y', 'x':
		year := t.Year()
		if p.letter == 'x' {
			year, _ = t.ISOWeek()
		}
		if p.count == 2 {
			return max(year, -year) % 100
		}
		return year
	case 'C':
		return t.Year() / 100
	case 'w':
		_, week := t.ISOWeek()
		return week
	case 'e':
		return ISOWeekday(t)
	case 'D':
		return t.YearDay()
	case 'M':
		return int(t.Month())
	case 'd':
		return t.Day()
	case 'H':
		return t.Hour()
	case 'K':
		return t.Hour() % 12
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'k':
		return (t.Hour()+23)%24 + 1
	case 'm':
		return t.Minute()
	}
	return t.Second()
}

// ISOWeekday returns 1 for Monday to 7 for Sunday.
func ISOWeekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func (p piece) appendName(dst []byte, t time.Time) []byte {
	name, offset := t.Zone()
	switch p.letter {
	case 'Z':
		if p.count < 3 {
			return appendOffset(dst, offset, p.count == 2)
		}
		name = t.Location().String()
	case 'G':
		name = "AD"
		if t.Year() < 1 {
			name = "BC"
		}
	case 'a':
		name = "AM"
		if t.Hour() >= 12 {
			name = "PM"
		}
	case 'M', 'E':
		name = t.Month().String()
		if p.letter == 'E' {
			name = t.Weekday().String()
		}
		if p.count < 4 {
			name = name[:3]
		}
	}
	return append(dst, name...)
}
