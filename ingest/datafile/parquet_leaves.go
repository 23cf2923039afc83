package datafile

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
)

// leafValues is a chunk's part of a column, with the levels that say where in the nesting each value stands.
type leafValues struct {
	values []leveled
	arena  vector.Arena
}

type leveled struct {
	decode.Value
	repetition, definition uint8
}

// leafReader reads one column of a row group.
type leafReader struct {
	node    *parquetNode
	pages   parquet.Pages
	skipped atomic.Bool

	page    parquet.Page // nil between pages
	values  parquet.ValueReader
	buffer  [512]parquet.Value
	pending []parquet.Value // read from the page, but not yet handed on
}

func (l *leafReader) wanted() bool { return l != nil && !l.skipped.Load() }

func (l *leafReader) read(rows int, dst *leafValues) (err error) {
	defer catchDamage(&err)
	dst.arena.Reset()
	for {
		if len(l.pending) == 0 {
			err := l.refill()
			if rows == 0 && errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return fmt.Errorf("%w: column %s: %v", errParquetDamaged, l.node.name, err) //nolint:errorlint // io.EOF must not show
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
				return fmt.Errorf("column %s: %w", l.node.name, err)
			}
		}
	}
}

// refill reads at least one value into l.pending, or fails.
func (l *leafReader) refill() (err error) {
	for {
		if l.page == nil {
			if l.page, err = l.pages.ReadPage(); err != nil {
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
		parquet.Release(l.page)
		l.page = nil
	}
}

func (l *leafReader) close() {
	if l.pages != nil {
		parquet.Release(l.page)
		l.pages.Close()
		l.pages, l.page, l.pending = nil, nil, nil
	}
}
