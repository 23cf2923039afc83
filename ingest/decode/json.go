package decode

import (
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"
)

// JSON decodes objects into a record.
//
// The objects of one source nearly always list their keys in one order. So each key remembers the one that followed
// it last time, and a right guess replaces scanning and looking up a key with one comparison.
type JSON struct {
	record *Record
	prefix string
	keys   map[string]*jsonKey
	first  jsonKey // stands before an object's first key
}

type jsonKey struct {
	written string // from its opening quote to its colon
	// words and masks hold the first 16 bytes of written, to compare without a call.
	words, masks [2]uint64

	slot  int
	exact bool
	next  *jsonKey
}

func (k *jsonKey) remember(written string) {
	k.written = strings.Clone(written)
	for i := range min(len(written), 16) {
		k.words[i/8] |= uint64(written[i]) << (i % 8 * 8)
		k.masks[i/8] |= 0xff << (i % 8 * 8)
	}
}

func (k *jsonKey) starts(s string, i int) bool {
	s = s[i:]
	if len(s) >= 16 && len(k.written) <= 16 {
		return (word(s, 0)&k.masks[0]^k.words[0])|(word(s, 8)&k.masks[1]^k.words[1]) == 0
	}
	return strings.HasPrefix(s, k.written)
}

// The keys that are remembered are limited, since some sources use data as keys.
const (
	maxKeys      = 4096
	maxKeyLength = 256
)

// NewJSON returns a decoder that stores each member in the slot named by prefix and its key.
func NewJSON(record *Record, prefix string) *JSON {
	return &JSON{record: record, prefix: prefix, keys: map[string]*jsonKey{}}
}

// SyntaxError says where text stops being JSON.
type SyntaxError struct {
	Offset  int
	Problem string
}

func (e *SyntaxError) Error() string { return "not valid JSON: " + e.Problem }

func unexpected(s string, i int, wanted string) error {
	if i >= len(s) {
		return &SyntaxError{len(s), "it ends where " + wanted + " should follow"}
	}
	_, size := utf8.DecodeRuneInString(s[i:])
	return &SyntaxError{i, fmt.Sprintf("found %q where %s should be, at %.24q", s[i:i+size], wanted, s[i:])}
}

// Decode reads text that holds one object and nothing else.
func (d *JSON) Decode(s string) error {
	end, err := d.Object(s, SkipSpace(s, 0))
	end = SkipSpace(s, end)
	if err == nil && end < len(s) {
		return unexpected(s, end, "the end")
	}
	return err
}

// Object reads the object at s[i] and returns its end. Slots for which it has no member stay as they are.
func (d *JSON) Object(s string, i int) (end int, err error) {
	if at(s, i) != '{' {
		return i, unexpected(s, i, "an object")
	}
	i = SkipSpace(s, i+1)
	if at(s, i) == '}' {
		return i + 1, nil
	}
	var ignored Value
	for previous := &d.first; ; {
		key := previous.next
		if key != nil && key.starts(s, i) {
			i += len(key.written)
		} else if key, i, err = d.lookUp(s, i, previous); err != nil {
			return i, err
		}
		value := &ignored
		if key.exact || key.slot != Unwanted && d.record.Values[key.slot].Kind == Null {
			value = &d.record.Values[key.slot]
		}
		if i, err = d.record.readValue(s, SkipSpace(s, i), value); err != nil {
			return i, err
		}
		switch i = SkipSpace(s, i); at(s, i) {
		case ',':
			i, previous = SkipSpace(s, i+1), key
		case '}':
			return i + 1, nil
		default:
			return i, unexpected(s, i, "a comma or a closing brace")
		}
	}
}

// lookUp reads the key at s[i] and its colon, which was not the one expected after previous.
func (d *JSON) lookUp(s string, i int, previous *jsonKey) (*jsonKey, int, error) {
	if at(s, i) != '"' {
		return nil, i, unexpected(s, i, "a key in double quotes")
	}
	var name Value
	end, err := d.record.readValue(s, i, &name)
	if err != nil {
		return nil, end, err
	}
	end = SkipSpace(s, end)
	if at(s, end) != ':' {
		return nil, end, unexpected(s, end, "a colon")
	}
	end++
	key := d.keys[s[i:end]]
	if key == nil {
		key = new(jsonKey)
		key.slot, key.exact = d.record.Slot(d.prefix + name.Text)
		if len(d.keys) >= maxKeys || end-i > maxKeyLength {
			return key, end, nil
		}
		key.remember(s[i:end])
		d.keys[key.written] = key
	}
	previous.next = key
	return key, end, nil
}

// readValue reads the value at s[i] into v and returns its end.
func (r *Record) readValue(s string, i int, v *Value) (end int, err error) {
	switch at(s, i) {
	case '"':
		end = plainEnd(s, i+1)
		if at(s, end) == '"' {
			v.Kind, v.Text = Text, s[i+1:end]
			return end + 1, nil
		}
		if end, err = skipString(s, i); err == nil {
			v.Kind, v.Text = Text, unescape(s[i+1:end-1], &r.Arena)
		}
		return end, err
	case '{', '[':
		if end, err = skipValue(s, i, 0); err == nil {
			v.Kind, v.Text = Nested, s[i:end]
		}
		return end, err
	}
	if n, end := wholeNumber(s, i); end > i {
		v.Kind, v.Int = Int, n
		return end, nil
	}
	end = numberEnd(s, i)
	if end > i {
		v.Kind, v.Text = Number, s[i:end]
		if r.hasMarks {
			v.unmark()
		}
		return end, nil
	}
	for _, word := range words {
		if strings.HasPrefix(s[i:], word.text) {
			*v = word.value
			return i + len(word.text), nil
		}
	}
	return i, unexpected(s, i, "a value")
}

// Elements walks through a JSON array that is known to be valid.
type Elements struct {
	record *Record
	text   string
	next   int
}

// Elements returns the elements of an array. Their text lives as long as the record's values.
func (r *Record) Elements(array string) Elements { return Elements{record: r, text: array} }

// Next reads the next element into v, and reports whether there was one.
func (e *Elements) Next(v *Value) bool {
	if at(e.text, e.next) == ']' {
		return false
	}
	end, err := e.record.readValue(e.text, SkipSpace(e.text, e.next+1), v)
	e.next = SkipSpace(e.text, end)
	return err == nil
}

// Members walks through a JSON object that is known to be valid. Its texts live as long as the record's values.
func (r *Record) Members(object string) iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i := SkipSpace(object, 1); at(object, i) == '"'; {
			var key, value Value
			i, _ = r.readValue(object, i, &key)
			colon := SkipSpace(object, i)
			i, _ = r.readValue(object, SkipSpace(object, colon+1), &value)
			if !yield(key.Text, value) {
				return
			}
			i = SkipSpace(object, SkipSpace(object, i)+1)
		}
	}
}
