package datafile

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
)

// leafValues is a chunk's part of a column. One that is flat and of one kind lies in column. Any other lies in values,
// with the levels that say where in the nesting each value stands.
type leafValues struct {
	column decode.Column
	levels []byte // of column
	values []leveled
	arena  vector.Arena
}

func (v *leafValues) reset() {
	v.column.Reset()
	v.values = v.values[:0]
	v.arena.Reset()
}

type leveled struct {
	decode.Value
	repetition, definition uint8
}

// leafReader reads one column of a row group.
type leafReader struct {
	node  *parquetNode
	plain *plainPages
	pages parquet.Pages
	page  parquet.Page // nil before the first
	// isFlat says that the column is a field of its own, with values of one kind.
	isFlat, isDropped bool

	flat    flatPage
	values  parquet.ValueReader // nil between pages
	buffer  [512]parquet.Value
	pending []parquet.Value // read from the page, but not yet handed on
}

func (l *leafReader) wanted() bool { return l != nil && !l.isDropped }

// open starts on the pages of a row group, with the buffers of the last.
func (l *leafReader) open(decoder parquet.ColumnChunk, plain *plainPages) {
	if l.plain != nil {
		plain.stored, plain.content = l.plain.stored, l.plain.content
	}
	l.plain, l.pages = plain, decoder.(*parquet.FileColumnChunk).PagesFrom(plain)
}

func (l *leafReader) damaged(cause error) error {
	return fmt.Errorf("%w: column %s: %v", errParquetDamaged, l.node.name, cause) //nolint:errorlint // io.EOF must not show
}

// refused names the column in an error, if there is one.
func (l *leafReader) refused(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %s: %w", l.node.name, err)
}

func (l *leafReader) read(rows int, dst *leafValues) (err error) {
	defer catchDamage(&err)
	if !l.isFlat {
		return l.readLeveled(rows, dst)
	}
	return l.readFlat(rows, dst)
}

func (l *leafReader) readLeveled(rows int, dst *leafValues) (err error) {
	for {
		if len(l.pending) == 0 {
			err := l.refill()
			if rows == 0 && errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return l.damaged(err)
			}
		}
		v := &l.pending[0]
		if v.RepetitionLevel() == 0 {
			rows--
			if rows < 0 {
				return nil
			}
		}
		dst.values, l.pending = append(dst.values, leveled{}), l.pending[1:]
		value := &dst.values[len(dst.values)-1] // filled in place, since a copy would wait for each of its fields
		value.repetition, value.definition = uint8(v.RepetitionLevel()), uint8(v.DefinitionLevel())
		if !v.IsNull() {
			if value.Value, err = l.node.convert(v, &dst.arena); err != nil {
				return l.refused(err)
			}
		}
	}
}

// refill reads at least one value into l.pending, or fails.
func (l *leafReader) refill() error {
	for {
		if l.values == nil {
			if err := l.nextPage(); err != nil {
				return err
			}
			l.values = l.page.Values()
		}
		n, err := l.values.ReadValues(l.buffer[:])
		l.pending = l.buffer[:n]
		switch {
		case n > 0:
			return nil
		case err == nil:
			return io.ErrNoProgress
		case !errors.Is(err, io.EOF):
			return err
		}
		l.values = nil
	}
}

func (l *leafReader) nextPage() (err error) {
	parquet.Release(l.page)
	l.page = nil // in case reading panics
	l.page, err = l.pages.ReadPage()
	return err
}

func (l *leafReader) close() {
	if l.pages != nil {
		parquet.Release(l.page)
		l.pages.Close()
		l.pages, l.page, l.values, l.pending = nil, nil, nil, nil
		l.flat.rows, l.flat.dictionary = 0, nil
	}
}
