// Package dimension keeps the small tables that lookUp reads: in memory, by primary key, from one query to the next.
package dimension

import (
	"encoding/binary"
	"errors"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// keyMap numbers the distinct keys of a table from 0. All its columns share it, and it never changes.
type keyMap struct {
	types   []format.Type
	numbers map[string]uint32
	size    int
}

// entryBytes is what an entry of a Go map with string keys takes, at its usual load.
const entryBytes = 40

// newKeyMap leaves out the keys that hold a null.
func newKeyMap(keys vector.Batch) *keyMap {
	m := &keyMap{numbers: make(map[string]uint32, keys.Len())}
	for _, key := range keys {
		m.types = append(m.types, key.Type)
	}
	var texts vector.Arena
	var key []byte
	for row := range keys.Len() {
		var ok bool
		key, ok = m.appendKey(key[:0], keys, row, true)
		if _, seen := m.numbers[string(key)]; ok && !seen {
			m.numbers[texts.Copy(vector.UnsafeText(key))] = uint32(len(m.numbers))
		}
	}
	m.size = entryBytes*keys.Len() + texts.Size()
	return m
}

// each calls found with each row of keys that the table has, and its number.
func (m *keyMap) each(keys vector.Batch, rows int, nullHandling bool, found func(row int, number uint32)) {
	key := make([]byte, 0, 64)
	for row := range rows {
		var ok bool
		key, ok = m.appendKey(key[:0], keys, row, nullHandling)
		if number, present := m.numbers[string(key)]; ok && present {
			found(row, number)
		}
	}
}

// appendKey appends a row of keys in the types of the table's. It reports false if no row can have them.
func (m *keyMap) appendKey(dst []byte, keys vector.Batch, row int, nullHandling bool) ([]byte, bool) {
	for k, key := range keys {
		v := key.Value(row)
		if v.Null && nullHandling {
			return dst, false
		}
		v.Null = false
		if want := m.types[k]; v.Type != want {
			converted, err := expr.Convert(v, want)
			if err != nil || want.Kind() == format.KindInt && differs(v, converted) {
				return dst, false
			}
			v = converted
		}
		// Only one of the three terms is ever nonzero.
		dst = append(binary.AppendVarint(dst, v.Int+format.FloatCode(v.Float)+int64(len(v.Text))), v.Text...)
	}
	return dst, true
}

// differs reports whether v is another number than the one that it was converted to. CAST makes 1 of 1.5, but they
// are not the same key.
func differs(v, converted format.Value) bool {
	if !v.Type.Numeric() {
		before, err := expr.Convert(v, format.Double)
		return err == nil && before.Float != format.ScaledToFloat(converted.Int, converted.Type.Scale())
	}
	back, err := expr.Convert(converted, v.Type)
	return err != nil || back.Compare(v) != 0
}

// Column is one column of a dimension table, by primary key. It never changes.
type Column struct {
	keys *keyMap
	// values has a row for each key's number, and then the null that a missing key gives.
	values *vector.Vector
}

var errKeysChanged = errors.New("its keys changed while it was being read: try again")

// newColumn takes the column from rows, in which the keys follow it. Of several rows with one key, the last wins.
func newColumn(field *format.Field, rows vector.Batch, keys *keyMap) (*Column, error) {
	winners := make([]int32, len(keys.numbers)) // one more than the row
	keys.each(rows[1:], rows.Len(), true, func(row int, number uint32) { winners[number] = int32(row) + 1 })
	values := vector.New(field.Type, field.Multi)
	for _, winner := range winners {
		if winner == 0 {
			return nil, errKeysChanged
		}
		values.AppendRow(rows[0], int(winner)-1)
	}
	missing := field.NullDefault()
	missing.Null = true
	values.Append(missing)
	if values.Multi {
		values.EndRow(true)
	}
	return &Column{keys, values}, nil
}

// Find fills dst with the value for each row of keys. Without null handling, a null is the column's default.
func (c *Column) Find(dst *vector.Vector, keys vector.Batch, rows int, nullHandling bool) {
	var block [segment.BlockRows]uint32
	numbers := vector.Sized(block[:0], rows)
	for row := range numbers {
		numbers[row] = uint32(len(c.keys.numbers))
	}
	c.keys.each(keys, rows, nullHandling, func(row int, number uint32) { numbers[row] = number })
	dst.Take(c.values, numbers)
	if !nullHandling {
		dst.Nulls = dst.Nulls[:0]
	}
}
