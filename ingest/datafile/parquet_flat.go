package datafile

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
)

// flatPage is what is left of a page of a column that is not nested, and whose values are all of one kind. They are
// copied in runs, without being looked at one by one.
type flatPage struct {
	rows    int
	levels  []byte // by row, 1 if it has a value; empty if the column is required
	values  encoding.Values
	next    int  // in values
	indexed bool // values has indexes into the dictionary

	// entries are those of dictionary, converted. Their texts are never overwritten, so chunks may borrow them.
	dictionary parquet.Dictionary
	entries    decode.Column
}

// readFlat fills dst.column with the next rows.
func (l *leafReader) readFlat(rows int, dst *leafValues) error {
	page, column := &l.flat, &dst.column
	column.Like, dst.levels = l.node.like, dst.levels[:0]
	for rows > 0 {
		if page.rows == 0 {
			if err := l.nextFlatPage(); err != nil {
				return err
			}
		}
		taken := min(rows, page.rows)
		present := taken
		if l.node.definition > 0 {
			dst.levels = append(dst.levels, page.levels[:taken]...)
			present = bytes.Count(page.levels[:taken], []byte{1})
			page.levels = page.levels[taken:]
		}
		from, to := page.next, page.next+present
		switch {
		case present == 0:
		case page.indexed:
			indexes := page.values.Int32()[from:to]
			column.Ints = appendEntries(column.Ints, page.entries.Ints, indexes)
			column.Texts = appendEntries(column.Texts, page.entries.Texts, indexes)
		default:
			if err := l.node.appendValues(column, &page.values, from, to, &dst.arena); err != nil {
				return l.refused(err)
			}
		}
		page.next, page.rows, rows = to, page.rows-taken, rows-taken
	}
	placeNulls(column, dst.levels)
	return nil
}

func (l *leafReader) nextFlatPage() error {
	if err := l.nextPage(); err != nil {
		return l.damaged(err)
	}
	page, dictionary := &l.flat, l.page.Dictionary()
	page.rows, page.levels, page.values = int(l.page.NumValues()), l.page.DefinitionLevels(), l.page.Data()
	page.next, page.indexed = 0, dictionary != nil
	if dictionary == nil || dictionary == page.dictionary {
		return nil
	}
	page.dictionary = dictionary
	page.entries.Reset()
	if dictionary.Len() == 0 {
		return nil
	}
	entries := dictionary.Page().Data()
	return l.refused(l.node.appendValues(&page.entries, &entries, 0, dictionary.Len(), new(vector.Arena)))
}

func appendEntries[T any](dst, entries []T, indexes []int32) []T {
	if len(entries) == 0 {
		return dst
	}
	dst, added := extend(dst, len(indexes))
	for i, index := range indexes {
		added[i] = entries[index]
	}
	return dst
}

// extend returns s with n more elements for the caller to set, and those.
func extend[T any](s []T, n int) (all, added []T) {
	all = slices.Grow(s, n)[:len(s)+n]
	return all, all[len(s):]
}

// placeNulls moves the values of a column to the rows that have one.
func placeNulls(column *decode.Column, levels []byte) {
	if present := len(column.Ints) + len(column.Texts); present == 0 || present >= len(levels) {
		return
	}
	column.Ints, column.Texts = spread(column.Ints, levels), spread(column.Texts, levels)
	column.Nulls = vector.Sized(column.Nulls, len(levels))
	for row, level := range levels {
		column.Nulls[row] = level != 1
	}
}

// spread gives each row whose level is 1 the next value, and the others that of a row nearby.
func spread[T any](values []T, levels []byte) []T {
	if len(values) == 0 {
		return values
	}
	last := len(values) - 1
	values, _ = extend(values, len(levels)-len(values))
	for row := len(levels) - 1; row >= 0; row-- {
		values[row] = values[max(last, 0)]
		if levels[row] == 1 {
			last--
		}
	}
	return values
}

// appendValues appends the values of a page in [from, to), with their texts in arena.
func (n *parquetNode) appendValues(dst *decode.Column, page *encoding.Values, from, to int, arena *vector.Arena) error {
	if page.Kind() == encoding.ByteArray {
		data, offsets := page.ByteArray()
		return n.appendTexts(dst, data, offsets[from:to+1], arena)
	}
	var ints []int64
	dst.Ints, ints = extend(dst.Ints, to-from)
	switch page.Kind() {
	case encoding.Boolean:
		bits := page.Boolean()
		for i := range ints {
			ints[i] = int64(bits[(from+i)/8] >> ((from + i) % 8) & 1)
		}
	case encoding.Int32:
		keep := int64(-1)
		if n.isUnsigned {
			keep = math.MaxUint32
		}
		for i, v := range page.Int32()[from:to] {
			ints[i] = int64(v) & keep
		}
	case encoding.Int64:
		copy(ints, page.Int64()[from:to])
	case encoding.Int96:
		for i, v := range page.Int96()[from:to] {
			ints[i] = int96Micros(v)
		}
	case encoding.Float:
		for i, v := range page.Float()[from:to] {
			ints[i] = int64(math.Float64bits(float64(v)))
		}
	case encoding.Double:
		for i, v := range page.Double()[from:to] {
			ints[i] = int64(math.Float64bits(v))
		}
	default: // a decimal of up to eight bytes
		data, size := page.FixedLenByteArray()
		for i := range ints {
			ints[i] = signedBigEndian(data[(from+i)*size:][:size])
		}
	}
	return nil
}

func signedBigEndian(raw []byte) int64 {
	n := int64(int8(raw[0]))
	for _, b := range raw[1:] {
		n = n<<8 | int64(b)
	}
	return n
}

var errNotUTF8 = errors.New("a string is not valid UTF-8")

// appendTexts checks the texts as one run. That is valid UTF-8, and each starts with a character, only if each is valid.
func (n *parquetNode) appendTexts(dst *decode.Column, data []byte, offsets []uint32, arena *vector.Arena) error {
	first := offsets[0]
	run := arena.Copy(vector.UnsafeText(data[first:offsets[len(offsets)-1]]))
	var texts []string
	dst.Texts, texts = extend(dst.Texts, len(offsets)-1)
	startsWithin := false
	for i := range texts {
		text := run[offsets[i]-first : offsets[i+1]-first]
		startsWithin = startsWithin || text != "" && !utf8.RuneStart(text[0])
		texts[i] = text
	}
	if n.like.Kind == decode.Text && (startsWithin || !utf8.ValidString(run)) {
		return errNotUTF8
	}
	return nil
}
