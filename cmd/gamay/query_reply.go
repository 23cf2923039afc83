package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// queryReply reads the server's JSON as it arrives, holding one row at a time. Its fields are those that are shown.
type queryReply struct {
	ResultTable *struct {
		DataSchema struct {
			ColumnNames, ColumnDataTypes, ColumnExactTypes []string
			Dialect                                        string
		}
	}
	Exceptions []struct {
		ErrorCode int
		Message   string
	}
	Warnings                              []string
	TimeUsedMs, NumDocsScanned, TotalDocs int64

	in   *bufio.Reader
	head []byte // all before the first row
	rows int64

	row   []byte
	ends  []int
	cells []cell
}

// cell is a value as it was sent, so that no number loses a digit.
type cell []byte

func (c cell) isNull() bool { return string(c) == "null" }

// text takes the quotes off a string, and leaves anything else as JSON. It may borrow the cell.
func (c cell) text() string {
	switch {
	case len(c) < 2 || c[0] != '"':
		return vector.UnsafeText(c)
	case bytes.IndexByte(c, '\\') < 0:
		return vector.UnsafeText(c[1 : len(c)-1])
	}
	var text string
	if json.Unmarshal(c, &text) != nil {
		return string(c)
	}
	return text
}

// readReply reads up to the first row or, if there is no table, to the end.
func readReply(body io.Reader) (*queryReply, error) {
	var seen bytes.Buffer
	r, decoder := new(queryReply), json.NewDecoder(io.TeeReader(body, &seen))
	var previous json.Token
	for depth := 0; ; {
		token, err := decoder.Token()
		if err != nil {
			return nil, fmt.Errorf("the server's reply: %w", err)
		}
		if depth == 2 && previous == "rows" && token == json.Delim('[') {
			r.head = seen.Next(int(decoder.InputOffset()))
			r.in = bufio.NewReaderSize(io.MultiReader(&seen, body), 64<<10)
			return r, json.Unmarshal(slices.Concat(r.head, []byte("]}}")), r)
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		if depth == 0 {
			return r, json.Unmarshal(seen.Bytes(), r)
		}
		previous = token
	}
}

// columns returns those of the table. A type that no column can have, such as INTERVAL, counts as text.
func (r *queryReply) columns() []format.Field {
	schema := r.ResultTable.DataSchema
	columns := make([]format.Field, len(schema.ColumnNames))
	for i, name := range schema.ColumnNames {
		columns[i] = format.Field{Name: name, Type: format.String}
	}
	for _, names := range [][]string{schema.ColumnDataTypes, schema.ColumnExactTypes} {
		for i, name := range names[:min(len(names), len(columns))] {
			name, multi := strings.CutSuffix(name, "_ARRAY")
			t, _ := format.ParseType(name)
			columns[i].Type, columns[i].Multi = cmp.Or(t, format.String), multi
		}
	}
	return columns
}

// nextRow returns cells that last until the next call. After the last row it reads the rest of the reply, and returns nil.
func (r *queryReply) nextRow() ([]cell, error) {
	more, err := r.readRow()
	if err != nil {
		return nil, fmt.Errorf("the connection to the server broke: %w", err)
	}
	if !more {
		return nil, json.NewDecoder(io.MultiReader(bytes.NewReader(r.head), strings.NewReader("]"), r.in)).Decode(r)
	}
	r.rows++
	r.cells = r.cells[:0]
	start := 0
	for _, end := range r.ends {
		r.cells, start = append(r.cells, r.row[start:end]), end
	}
	if len(r.cells) != len(r.ResultTable.DataSchema.ColumnNames) {
		return nil, fmt.Errorf("row %d of the server's reply has %d cells", r.rows, len(r.cells))
	}
	return r.cells, nil
}

// readRow finds where the cells of a row end. encoding/json would take several times as long.
func (r *queryReply) readRow() (found bool, err error) {
	r.row, r.ends = r.row[:0], r.ends[:0]
	for depth := 0; ; {
		c, err := r.in.ReadByte()
		switch {
		case err != nil:
			return false, err
		case c == '[' && depth == 0:
			depth++
		case c == ']' && depth == 0:
			return false, nil
		case depth == 0 || c <= ' ':
		case depth == 1 && c == ',':
			r.ends = append(r.ends, len(r.row))
		case depth == 1 && c == ']':
			r.ends = append(r.ends, len(r.row))
			return true, nil
		case c == '"':
			if err := r.readString(); err != nil {
				return false, err
			}
		default:
			r.row = append(r.row, c)
			switch c {
			case '[':
				depth++
			case ']':
				depth--
			}
		}
	}
}

// readString adds to the row a string whose first quote has been read.
func (r *queryReply) readString() error {
	r.row = append(r.row, '"')
	for {
		piece, err := r.in.ReadSlice('"')
		r.row = append(r.row, piece...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return err
		}
		before := r.row[:len(r.row)-1]
		backslashes := len(before) - len(bytes.TrimRight(before, `\`))
		if backslashes%2 == 0 {
			return nil
		}
	}
}

func (r *queryReply) summary() string {
	return fmt.Sprintf("%s in %d ms; scanned %s of %s", english.Plural(int(r.rows), "row", ""),
		r.TimeUsedMs, humanize.Comma(r.NumDocsScanned), humanize.Comma(r.TotalDocs))
}

func (r *queryReply) failure() error {
	var all []error
	for _, exception := range r.Exceptions {
		all = append(all, fmt.Errorf("%s (code %d)", harmless(exception.Message), exception.ErrorCode))
	}
	return errors.Join(all...)
}
