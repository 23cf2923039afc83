package scan

import (
	"encoding/binary"
	"sync"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/engine/codec"
	"github.com/gamaydb/gamay/internal/engine/fault"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/vector"
)

// LookupCall names the call that stands for lookUp once its table has been read. Its arguments are a position
// in Settings.Lookups and the keys. No SQL can spell it, as the parser drops underscores.
const LookupCall = "look_up"

// Lookup is one column of a dimension table, by primary key. It travels with the scan, so that every server
// answers from the same version of the table.
type Lookup struct {
	Field format.Field
	Rows  vector.Batch // the column, then the keys

	once sync.Once
	rows map[string]int
}

func codeLookup(c *codec.Codec, l *Lookup) {
	codec.Field(c, &l.Field)
	codec.Batch(c, &l.Rows)
	c.Require(len(l.Rows) > 1 && l.Rows[0].Type == l.Field.Type && l.Rows[0].Multi == l.Field.Multi)
}

// BindLookup binds a call of LookupCall.
func (s *Settings) BindLookup(call *sql.Expr, scope expr.Scope) (*expr.Expr, error) {
	if len(call.Args) < 2 || uint64(call.Args[0].Value.Int) >= uint64(len(s.Lookups)) {
		return nil, fault.New(fault.Internal, "the scan lacks the table of a lookUp")
	}
	l := s.Lookups[call.Args[0].Value.Int]
	keys := make([]*expr.Expr, len(call.Args)-1)
	for k, arg := range call.Args[1:] {
		key, err := expr.Bind(arg, scope)
		if err != nil {
			return nil, err
		}
		if key.Multi {
			return nil, fault.New(fault.Validation, "lookUp takes single-value keys, and %s is multi-value", arg)
		}
		keys[k] = key
	}
	if len(keys) != len(l.Rows)-1 {
		return nil, fault.New(fault.Internal, "a lookUp has the wrong number of keys")
	}
	return expr.Custom(l.Field.Type, l.Field.Multi, keys, func(dst *vector.Vector, keys []*vector.Vector, rows int) error {
		l.find(dst, keys, rows, s.NullHandling)
		return nil
	}), nil
}

func (l *Lookup) find(dst *vector.Vector, keys vector.Batch, rows int, nullHandling bool) {
	l.once.Do(l.index)
	var buffer [64]byte
	for row := range rows {
		key, ok := l.appendKey(buffer[:0], keys, row, nullHandling)
		if found, present := l.rows[string(key)]; ok && present {
			dst.AppendRow(l.Rows[0], found)
		} else {
			appendDefault(dst, &l.Field, nullHandling)
		}
	}
}

func (l *Lookup) index() {
	l.rows = make(map[string]int, l.Rows.Len())
	for row := range l.Rows.Len() {
		if key, ok := l.appendKey(nil, l.Rows[1:], row, true); ok {
			l.rows[string(key)] = row
		}
	}
}

// appendKey appends a row of keys in the types of the table's. It reports false if no row can have them.
func (l *Lookup) appendKey(dst []byte, keys vector.Batch, row int, nullHandling bool) ([]byte, bool) {
	for k, key := range keys {
		v := key.Value(row)
		if v.Null && nullHandling {
			return dst, false
		}
		v.Null = false
		if want := l.Rows[k+1].Type; v.Type != want {
			converted, err := expr.Convert(v, want)
			if err != nil || want.Kind() == format.KindInt && differs(v, converted.Int) {
				return dst, false
			}
			v = converted
		}
		// Only one of the three terms is ever nonzero.
		dst = append(binary.AppendVarint(dst, v.Int+format.FloatCode(v.Float)+int64(len(v.Text))), v.Text...)
	}
	return dst, true
}

// differs reports whether v is a number other than whole, which it was converted to. CAST cuts 1.5 to 1, but they are
// not the same key.
func differs(v format.Value, whole int64) bool {
	if v.Type.Kind() == format.KindInt {
		return v.Int != whole
	}
	number, err := expr.Convert(v, format.Double)
	return err == nil && number.Float != float64(whole)
}

// appendDefault adds a row that holds a field's default.
func appendDefault(dst *vector.Vector, field *format.Field, null bool) {
	value := field.NullDefault()
	value.Null = null
	if dst.Append(value); dst.Multi {
		dst.EndRow(null)
	}
}
