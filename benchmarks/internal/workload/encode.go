package workload

import (
	"encoding/binary"
	"encoding/hex"
	"io"
	"strconv"
	"strings"
)

// Format is a way to write rows as lines.
type Format int

const (
	CSV Format = iota
	JSON
)

// encoder writes values in the order of the columns. No generator makes text that would need escaping.
type encoder struct {
	out []byte
	// glue is what stands before each value of a row, and after the last.
	glue   []string
	column int
}

func newEncoder(dst []byte, columns []Column, format Format) *encoder {
	e := &encoder{out: dst, glue: make([]string, len(columns)+1)}
	for i, column := range columns {
		if i > 0 {
			e.glue[i] += ","
		}
		if format == JSON {
			e.glue[i] += `"` + column.Name + `":`
			if column.Type == "STRING" {
				e.glue[i] += `"`
				e.glue[i+1] = `"`
			}
		}
	}
	if format == JSON {
		e.glue[0] = "{" + e.glue[0]
		e.glue[len(columns)] += "}"
	}
	e.glue[len(columns)] += "\n"
	return e
}

// advance returns the output, ready for the next value to be appended.
func (e *encoder) advance() []byte {
	glue := e.glue[e.column]
	e.column++
	if len(glue) == 1 {
		return append(e.out, glue[0]) // spares CSV a call for each comma
	}
	return append(e.out, glue...)
}

func (e *encoder) text(s string) { e.out = append(e.advance(), s...) }

func (e *encoder) number(n int64) { e.out = strconv.AppendInt(e.advance(), n, 10) }

func (e *encoder) numbered(prefix string, n int64) {
	e.out = strconv.AppendInt(append(e.advance(), prefix...), n, 10)
}

// decimal writes n/unit, for a unit that is a power of ten and an n that is not negative.
func (e *encoder) decimal(n, unit int64) {
	e.number(n / unit)
	point := len(e.out)
	e.out = strconv.AppendInt(e.out, unit+n%unit, 10)
	e.out[point] = '.' // over the 1 that kept the leading zeros
}

func (e *encoder) hexadecimal(n uint64) {
	var bytes [8]byte
	binary.BigEndian.PutUint64(bytes[:], n)
	e.out = hex.AppendEncode(e.advance(), bytes[:])
}

// AppendRows appends the rows from first up to end. Those past the table's size continue it, as a stream would.
func (t *Table) AppendRows(dst []byte, format Format, first, end int64) []byte {
	e := newEncoder(dst, t.Columns, format)
	for n := first; n < end; n++ {
		t.row(e, n)
		e.out, e.column = e.advance(), 0
	}
	return e.out
}

// WriteCSV writes a header, and the rows from first up to end.
func (t *Table) WriteCSV(w io.Writer, first, end int64) error {
	const chunkRows = 2048
	chunk := []byte(strings.Join(t.ColumnNames(func(Column) bool { return true }), ",") + "\n")
	for ; first < end; first += chunkRows {
		chunk = t.AppendRows(chunk, CSV, first, min(first+chunkRows, end))
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		chunk = chunk[:0]
	}
	return nil
}

// values returns the text of each column in row n.
func (t *Table) values(n int64) map[string]string {
	line := strings.TrimSuffix(string(t.AppendRows(nil, CSV, n, n+1)), "\n")
	values := make(map[string]string)
	for i, value := range strings.Split(line, ",") {
		values[t.Columns[i].Name] = value
	}
	return values
}
