package datafile

import (
	"errors"
	"fmt"
	"io"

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
	node  *parquetNode
	pages parquet.Pages

	page    parquet.Page // nil between pages
	values  parquet.ValueReader
	buffer  [512]parquet.Value
	pending []parquet.Value // read from the page, but not yet handed on
}

func (l *leafReader) read(rows int, dst *leafValues) (err error) {
	defer catchDamage(&err)
	dst.values = dst.values[:0]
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
		value := leveled{repetition: uint8(v.RepetitionLevel()), definition: uint8(v.DefinitionLevel())}
		if !v.IsNull() {
			if value.Value, err = l.node.convert(v, &dst.arena); err != nil {
				return fmt.Errorf("column %s: %w", l.node.name, err)
			}
		}
		dst.values, l.pending = append(dst.values, value), l.pending[1:]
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
