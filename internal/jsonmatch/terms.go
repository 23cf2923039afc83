package jsonmatch

import (
	"bytes"
	"strconv"

	"github.com/valyala/fastjson"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sql"
)

// A term is the path of a scalar, valueMark, and the scalar's text. In the path each key follows a dot, and each
// step into an array is elementMark. JSON indexes store terms, so these rules are part of the file format.
const (
	valueMark   = 0
	elementMark = 1
	reserved    = "\x00\x01" // a key that holds either cannot be asked for
	// maxTermPath keeps one long key above many values from swelling the index. Longer paths are found by scanning.
	maxTermPath = 255
)

// Scratch is the memory that matching needs. Its zero value is ready to use, by one goroutine at a time.
type Scratch struct {
	parser fastjson.Parser
	text   []byte
	// bound holds the document, and then the element at which each enclosing sameElement stands.
	bound []*fastjson.Value
}

// load takes text that is not JSON as a document without values.
func (s *Scratch) load(document string) {
	root, _ := s.parser.Parse(document)
	s.bound = append(s.bound[:0], root)
}

// Terms calls visit with each term of documents, repeats included. A term is only valid during the call.
func (s *Scratch) Terms(documents []string, visit func(term string)) {
	for _, document := range documents {
		s.load(document)
		if s.bound[0] != nil {
			s.walk(s.bound[0], 0, visit)
		}
	}
}

// walk visits the terms under v, whose path is the first n bytes of s.text.
func (s *Scratch) walk(v *fastjson.Value, n int, visit func(term string)) {
	switch {
	case n > maxTermPath:
	case isScalar(v):
		s.text = appendScalar(append(s.text[:n], valueMark), v)
		visit(vector.UnsafeText(s.text))
	case v.Type() == fastjson.TypeArray:
		s.text = append(s.text[:n], elementMark)
		for _, element := range v.GetArray() {
			s.walk(element, n+1, visit)
		}
	default:
		v.GetObject().Visit(func(key []byte, member *fastjson.Value) {
			if !bytes.ContainsAny(key, reserved) {
				s.text = append(append(s.text[:n], '.'), key...)
				s.walk(member, len(s.text), visit)
			}
		})
	}
}

func isScalar(v *fastjson.Value) bool {
	t := v.Type()
	return t != fastjson.TypeObject && t != fastjson.TypeArray && t != fastjson.TypeNull
}

// appendScalar prints a number with a fraction or an exponent as a DOUBLE prints, so that 1.50 is 1.5.
func appendScalar(dst []byte, v *fastjson.Value) []byte {
	if v.Type() == fastjson.TypeString {
		return append(dst, v.GetStringBytes()...)
	}
	from := len(dst)
	dst = v.MarshalTo(dst)
	if v.Type() == fastjson.TypeNumber && bytes.ContainsAny(dst[from:], ".eE") {
		if f, err := strconv.ParseFloat(vector.UnsafeText(dst[from:]), 64); err == nil {
			return sql.AppendFloat(dst[:from], f, 64)
		}
	}
	return dst
}
