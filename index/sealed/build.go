package sealed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/sequence"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/radix"
)

// Built describes a file that was written.
type Built struct {
	Meta Meta
	Size int64
	Hash uint64
	// Order is nil unless rows moved: row i of the file was row Order[i] of the input.
	Order []uint32
}

// part is a section that waits to be written.
type part struct {
	container.SectionID
	data []byte
}

type builder struct {
	Input
	opts    segment.Options
	order   []uint32
	columns []columnWriter
	trees   []treePlan

	writing sync.Mutex // guards what follows while columns are encoded
	file    *container.Writer
	encoded []bool // by column
	written int    // columns
}

// Build writes a segment file. Columns are encoded in parallel but written in order, so the bytes depend only
// on the rows and the options.
func Build(ctx context.Context, out io.Writer, in Input, opts segment.Options) (Built, error) {
	b := builder{Input: in, opts: opts}
	if err := b.plan(); err != nil {
		return Built{}, err
	}
	if err := pool.Default.Run(ctx, pool.Background, 1, func(int) error { return b.sort() }); err != nil {
		return Built{}, err
	}
	b.file, b.encoded = container.NewWriter(out), make([]bool, len(b.columns))
	if err := pool.Default.Run(ctx, pool.Background, len(b.columns), b.encodeColumn); err != nil {
		return Built{}, err
	}
	b.settleTrees()
	encodeTree := func(number int) error { return b.encodeTree(ctx, number) }
	if err := pool.Default.Run(ctx, pool.Background, len(b.trees), encodeTree); err != nil {
		return Built{}, err
	}
	return b.finish()
}

// guarded runs a step that reads the input.
func (b *builder) guarded(step func() error) (err error) {
	damage := b.guard(func() { err = step() })
	return errors.Join(damage, err)
}

// sort works out the order of the rows.
func (b *builder) sort() error {
	if b.opts.SortedColumn == "" || b.rows == 0 {
		return nil
	}
	return b.guarded(func() error {
		key, err := b.load(b.position(b.opts.SortedColumn))
		if err != nil {
			return err
		}
		key.number()
		if !slices.IsSorted(key.ids) {
			b.order, _ = radix.Group(key.ids, key.values.Len())
		}
		return nil
	})
}

func (b *builder) encodeColumn(number int) error {
	w := &b.columns[number]
	err := b.guarded(func() (err error) {
		if w.cells, err = b.load(number); err != nil {
			return err
		}
		if b.order != nil {
			w.reorder(b.order)
		}
		return w.encode()
	})
	if err != nil {
		return fmt.Errorf("column %q: %w", w.field.Name, err)
	}
	b.writeThrough(number)
	return nil
}

// writeThrough takes note of an encoded column, and writes all whose turn has come. The disk thus works while
// the later ones are encoded.
func (b *builder) writeThrough(number int) {
	b.writing.Lock()
	defer b.writing.Unlock()
	for b.encoded[number] = true; b.written < len(b.columns) && b.encoded[b.written]; b.written++ {
		addParts(b.file, b.columns[b.written].parts)
		b.columns[b.written].parts = nil
	}
}

// finish puts the small sections that describe the rest last, so that opening a file touches few pages.
func (b *builder) finish() (built Built, err error) {
	w := b.file
	for i := range b.trees {
		addParts(w, b.trees[i].parts)
	}
	if b.order != nil && b.opts.KeepArrivalOrder {
		w.Add(container.SectionID{Kind: container.SectionArrival}, sequence.EncodeIDs(b.order))
	}
	for i := range b.columns {
		w.Add(container.SectionID{Owner: i, Kind: container.SectionColumn}, b.columns[i].description)
	}
	built = Built{Meta: b.meta(), Order: b.order}
	w.Add(container.SectionID{Kind: container.SectionSchema}, encodeSchema(b.schema.Fields))
	identities := encodeIdentities(b.schema)
	if identities != nil {
		w.Add(container.SectionID{Kind: container.SectionIdentities}, identities)
	}
	w.Add(container.SectionID{Kind: container.SectionSegment}, built.Meta.encode())
	built.Size, built.Hash, err = w.Close()
	return built, err
}

func addParts(w *container.Writer, parts []part) {
	for _, p := range parts {
		w.Add(p.SectionID, p.data)
	}
}

func (b *builder) meta() Meta {
	m := Meta{Rows: b.rows, StarTrees: len(b.trees), TimeColumn: -1}
	m.MinTime.Null, m.MaxTime.Null = true, true
	if b.opts.TimeColumn != "" {
		m.TimeColumn = b.position(b.opts.TimeColumn)
		m.MinTime, m.MaxTime = b.columns[m.TimeColumn].stats.Min, b.columns[m.TimeColumn].stats.Max
	}
	for i := range b.columns {
		if w := &b.columns[i]; w.partitioned != nil {
			m.Partitioned = append(m.Partitioned, *w.partitioned)
		}
	}
	return m
}
