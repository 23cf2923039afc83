package expr

import (
	"math/bits"
	"strings"
)

// plainJSONText returns the text of a string without escapes or of a number, which a scanner has found.
func plainJSONText(value string) (text string, ok bool) {
	switch {
	case value == "":
		return "", false
	case value[0] == '"':
		return value[1 : len(value)-1], strings.IndexByte(value, '\\') < 0
	}
	return value, value[0]-'0' <= 9 || value[0] == '-'
}

// jsonScanner walks over a document. Its methods take the position of something and return that of its end,
// or -1 for anything unusual.
type jsonScanner struct {
	text    string
	found   string
	escaped bool // the latest string has an escape

	learning bool
	leaves   []jsonLeaf // kept if it is learning
}

// jsonLeaf is where a value lies that is neither an object nor an array.
type jsonLeaf struct {
	from, to int
	wanted   bool
}

// scan finds what steps lead to, and reports whether it could tell. It skims on past that value, because a document
// that is cut short or otherwise not JSON has nothing at any path.
func (s *jsonScanner) scan(steps []jsonStep) bool {
	end := s.value(s.skipSpace(0), steps, true, 0)
	return end >= 0 && s.skipSpace(end) == len(s.text)
}

// maxScannedDepth is within the parser's limit.
const maxScannedDepth = 100

// at returns 0 past the end, which nothing in JSON starts with.
func (s *jsonScanner) at(i int) byte {
	if uint(i) < uint(len(s.text)) {
		return s.text[i]
	}
	return 0
}

func (s *jsonScanner) skipSpace(i int) int {
	const spaces uint64 = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'
	for uint(i) < uint(len(s.text)) && s.text[i] <= ' ' && spaces>>s.text[i]&1 != 0 {
		i++
	}
	return i
}

// value follows steps within a value if that is on the path.
func (s *jsonScanner) value(from int, steps []jsonStep, onPath bool, depth int) (end int) {
	c := s.at(from)
	switch {
	case c == '"':
		end = s.string(from)
	case depth > maxScannedDepth:
		return -1
	case c == '{':
		end = s.object(from, steps, onPath && len(steps) > 0 && steps[0].kind == member, depth+1)
	case c == '[':
		end = s.array(from, steps, onPath && len(steps) > 0 && steps[0].kind == element, depth+1)
	default:
		end = s.scalar(from)
	}
	wanted := onPath && len(steps) == 0
	if wanted && end >= 0 {
		s.found = s.text[from:end]
	}
	if s.learning && c != '{' && c != '[' {
		s.leaves = append(s.leaves, jsonLeaf{from, end, wanted})
	}
	return end
}

func (s *jsonScanner) object(i int, steps []jsonStep, seeking bool, depth int) int {
	return s.members(i, func(key string, from int) int {
		switch {
		case seeking && s.escaped:
			return -1
		case seeking && key == steps[0].key:
			seeking = false // the first of equal keys counts
			return s.value(from, steps[1:], true, depth)
		}
		return s.value(from, nil, false, depth)
	})
}

// members walks over an object. It gives visit each key as it is written, and visit walks over the value.
func (s *jsonScanner) members(i int, visit func(key string, from int) (end int)) int {
	i = s.skipSpace(i + 1)
	if s.at(i) == '}' {
		return i + 1
	}
	for s.at(i) == '"' {
		end := s.string(i)
		if end < 0 {
			break
		}
		key := s.text[i+1 : end-1]
		i = s.skipSpace(end)
		if s.at(i) != ':' {
			break
		}
		i = s.skipSpace(visit(key, s.skipSpace(i+1)))
		if s.at(i) == '}' {
			return i + 1
		}
		if s.at(i) != ',' {
			break
		}
		i = s.skipSpace(i + 1)
	}
	return -1
}

func (s *jsonScanner) array(i int, steps []jsonStep, seeking bool, depth int) int {
	if seeking && steps[0].from < 0 {
		return -1
	}
	i = s.skipSpace(i + 1)
	if s.at(i) == ']' {
		return i + 1
	}
	for index := 0; ; index++ {
		if seeking && index == steps[0].from {
			i = s.value(i, steps[1:], true, depth)
		} else {
			i = s.value(i, nil, false, depth)
		}
		i = s.skipSpace(i)
		if s.at(i) == ']' {
			return i + 1
		}
		if s.at(i) != ',' {
			return -1
		}
		i = s.skipSpace(i + 1)
	}
}

// string looks for a quote or a backslash in eight bytes at a time.
func (s *jsonScanner) string(i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	text := s.text
	s.escaped = false
	for i++; i < len(text); i++ {
		if i+8 <= len(text) {
			eight := word(text, i)
			quotes, backslashes := eight^(ones*'"'), eight^(ones*'\\')
			stops := ((quotes-ones)&^quotes | (backslashes-ones)&^backslashes) & highs
			if stops == 0 {
				i += 7
				continue
			}
			i += bits.TrailingZeros64(stops) / 8
		}
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			s.escaped = true
			i++
		}
	}
	return -1
}

// scalar is as lenient about the form of a number as the parser is.
func (s *jsonScanner) scalar(from int) int {
	i := from
	for c := s.at(i); c-'0' <= 9 || c == '-' || c == '.' || c == '+' || c|0x20 == 'e'; c = s.at(i) {
		i++
	}
	switch rest := s.text[from:]; {
	case i > from && s.at(i-1)-'0' <= 9:
		return i
	case strings.HasPrefix(rest, "true"), strings.HasPrefix(rest, "null"):
		return from + len("true")
	case strings.HasPrefix(rest, "false"):
		return from + len("false")
	}
	return -1
}
