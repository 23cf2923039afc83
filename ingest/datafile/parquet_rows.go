package datafile

import (
	"io"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/jsonstring"
)

// parquetScanner hands on the columns of a chunk, or puts rows back together from them.
//
// Every column below a field has an entry for each place where the field is null or empty, too. So the levels of the
// first such column say what comes next for the field as a whole.
type parquetScanner struct {
	record *decode.Record
	fields []*parquetNode
	slots  []int
	json   []byte
	err    error // the first fault in a VARIANT

	leaves           []leafValues // by column
	rest             [][]leveled  // by column
	first, row, last int64

	// These serve columns.
	bySlot  []decode.Column
	untyped [][]decode.Value // by field
	arena   vector.Arena
}

func (s *parquetScanner) reset(c *chunk) {
	s.leaves, s.err = c.leaves, nil
	s.first, s.row, s.last = c.first, c.first-1, c.first-1+int64(c.rows)
	for i := range c.leaves {
		s.rest[i] = c.leaves[i].values
	}
}

func (s *parquetScanner) place() (int64, string) { return s.row, "" }

func (s *parquetScanner) scan() (err error) {
	if s.row == s.last {
		return io.EOF
	}
	defer catchDamage(&err) // columns that disagree about their levels run out too soon
	s.row++
	for i, field := range s.fields {
		v := &s.record.Values[s.slots[i]]
		if field.isTyped() {
			s.leaves[field.column].column.Get(v, int(s.row-s.first), &s.record.Arena)
		} else if !s.isDropped(field) {
			*v = s.nextValue(field, &s.record.Arena)
		}
	}
	return s.err
}

// isDropped reports whether a field that is not typed was left out of the chunk.
func (s *parquetScanner) isDropped(field *parquetNode) bool {
	return len(s.leaves[field.leaves[0].column].values) == 0
}

// columns returns the chunk's fields by slot.
func (s *parquetScanner) columns() (_ []decode.Column, err error) {
	defer catchDamage(&err)
	if s.bySlot == nil {
		s.bySlot, s.untyped = make([]decode.Column, len(s.record.Names)), make([][]decode.Value, len(s.fields))
	}
	s.arena.Reset()
	for i, field := range s.fields {
		if field.isTyped() {
			s.bySlot[s.slots[i]] = s.leaves[field.column].column
			continue
		}
		s.untyped[i] = vector.Sized(s.untyped[i], int(s.last-s.row))
		for row := range s.untyped[i] {
			s.untyped[i][row] = s.nextValue(field, &s.arena)
		}
		s.bySlot[s.slots[i]] = decode.Column{Values: s.untyped[i]}
	}
	return s.bySlot, s.err
}

// nextValue returns the next value of a field that is not typed. A nested one is JSON in arena, and only that of a
// VARIANT can be neither an object nor an array.
func (s *parquetScanner) nextValue(field *parquetNode, arena *vector.Arena) decode.Value {
	if field.isFlat() {
		return *s.take(field)
	}
	s.json = s.appendField(s.json[:0], field, s.appendValue)
	kind := decode.Text
	switch s.json[0] {
	case 'n':
		return decode.Value{}
	case '{', '[':
		kind = decode.Nested
	}
	return decode.Value{Kind: kind, Text: arena.Copy(vector.UnsafeText(s.json))}
}

func (s *parquetScanner) take(leaf *parquetNode) *decode.Value {
	v := &s.rest[leaf.column][0].Value
	s.rest[leaf.column] = s.rest[leaf.column][1:]
	return v
}

// skipAbsent passes over the field if it is null or, being repeated, empty.
func (s *parquetScanner) skipAbsent(n *parquetNode) bool {
	if s.rest[n.leaves[0].column][0].definition >= n.definition {
		return false
	}
	for _, leaf := range n.leaves {
		s.take(leaf)
	}
	return true
}

// appendEach calls element for each repetition of a repeated field.
func (s *parquetScanner) appendEach(dst []byte, n *parquetNode, element func([]byte, *parquetNode) []byte) []byte {
	for more := !s.skipAbsent(n); more; {
		dst = element(decode.AppendComma(dst), n)
		rest := s.rest[n.leaves[0].column]
		more = len(rest) > 0 && rest[0].repetition == n.repetition
	}
	return dst
}

// appendField appends a field as JSON: null, a value, or an array of the values that element writes.
func (s *parquetScanner) appendField(dst []byte, n *parquetNode, element func([]byte, *parquetNode) []byte) []byte {
	switch {
	case n.repeated:
		return append(s.appendEach(append(dst, '['), n, element), ']')
	case s.skipAbsent(n):
		return append(dst, "null"...)
	default:
		return element(dst, n)
	}
}

// appendValue appends one occurrence of a field that is present.
func (s *parquetScanner) appendValue(dst []byte, n *parquetNode) []byte {
	switch {
	case n.convert != nil:
		return s.record.AppendMember(dst, s.take(n))
	case n.isVariant:
		return s.appendVariant(dst, n)
	case n.isList:
		return s.appendField(dst, n.children[0], s.appendListElement)
	case n.isMap && len(n.children[0].children) == 2:
		return append(s.appendEach(append(dst, '{'), n.children[0], s.appendMapEntry), '}')
	}
	dst = append(dst, '{')
	for _, child := range n.children {
		dst = s.appendField(decode.AppendKey(dst, child.name), child, s.appendValue)
	}
	return append(dst, '}')
}

func (s *parquetScanner) appendListElement(dst []byte, n *parquetNode) []byte {
	if n.wrapsElement() {
		return s.appendField(dst, n.children[0], s.appendValue)
	}
	return s.appendValue(dst, n)
}

func (s *parquetScanner) appendMapEntry(dst []byte, n *parquetNode) []byte {
	start := len(dst)
	dst = s.appendField(dst, n.children[0], s.appendValue)
	if dst[start] != '"' {
		dst = jsonstring.Append(dst[:start], string(dst[start:]))
	}
	return s.appendField(append(dst, ':'), n.children[1], s.appendValue)
}
