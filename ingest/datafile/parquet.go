package datafile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/refusal"
)

const (
	parquetMagic          = "PAR1"
	encryptedParquetMagic = "PARE"
	// parquetChunkValues is about how many values a chunk holds, whatever the size of the file's row groups.
	parquetChunkValues = 128 << 10
)

// parquetFile reads the columns that are wanted side by side, a chunk's worth of rows at a time.
type parquetFile struct {
	file    *parquet.File
	raw     *io.SectionReader
	fields  []*parquetNode
	columns []parquet.ColumnChunk
	leaves  []*leafReader // by column; nil if not wanted

	groups []format.RowGroup // those not yet opened
	left   int64             // rows of the open one
	rows   int64

	maxPiece maxPiece
	surveyed map[string]*Surveyed // nil unless the file is being surveyed
}

var (
	errParquetDamaged   = errors.New("the Parquet file is damaged")
	errParquetEncrypted = errors.New("encrypted Parquet files are not supported: decrypt it first")
)

// openParquet reads raw in place if it can, since the layout of a Parquet file is at its end. Otherwise it copies r.
func (f *File) openParquet(r *bufio.Reader, raw io.Reader) (_ *parquetFile, err error) {
	file, ok := raw.(interface {
		io.ReaderAt
		io.Seeker
	})
	var size int64
	if ok {
		size, err = file.Seek(0, io.SeekEnd)
	}
	if !ok || err != nil {
		if file, size, err = f.spool(r); err != nil {
			return nil, err
		}
	}
	defer catchDamage(&err)
	p := &parquetFile{raw: io.NewSectionReader(file, 0, size), maxPiece: f.options.maxPiece()}
	p.file, err = parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil && strings.Contains(err.Error(), "DecryptionConfig") { // The library has no error value for this.
		return nil, errParquetEncrypted
	}
	if err != nil {
		return nil, fmt.Errorf("%w or cut short: %w", errParquetDamaged, err)
	}
	if limit := f.options.MaxBytes; limit > 0 && p.contentSize() > float64(limit) {
		return nil, tooLarge(limit)
	}
	root := newParquetNode(p.file.Root())
	p.fields, p.leaves, p.groups = root.children, make([]*leafReader, len(root.leaves)), p.file.Metadata().RowGroups
	if p.columns, err = plainColumns(p.file, len(p.leaves)); err != nil {
		return nil, fmt.Errorf("%w: %w", errParquetDamaged, err)
	}
	f.closers = append(f.closers, p.closeGroup)
	return p, nil
}

// contentSize returns the bytes that the file says it decompresses to. A row counts as at least one.
func (p *parquetFile) contentSize() (size float64) {
	for _, group := range p.file.Metadata().RowGroups {
		size += float64(max(group.TotalByteSize, group.NumRows))
	}
	return size
}

func (f *File) spool(r io.Reader) (*os.File, int64, error) {
	file, err := os.CreateTemp(f.options.TempDir, "parquet-")
	if err != nil {
		return nil, 0, refusal.Internal.Wrap(err)
	}
	f.closers = append(f.closers, func() { file.Close(); os.Remove(file.Name()) })
	size, err := io.Copy(file, r)
	if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Path == file.Name() { // and not the sender's fault
		err = refusal.Internal.Wrap(err)
	}
	return file, size, err
}

// catchDamage turns a panic into an error: the library trusts more of a file than a damaged one deserves.
func catchDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fatalError{fmt.Errorf("%w: %v", errParquetDamaged, cause)}
	}
}

func (p *parquetFile) closeGroup() {
	for _, leaf := range p.leaves {
		if leaf != nil {
			leaf.close()
		}
	}
}

func (p *parquetFile) next(c *chunk) (err error) {
	defer catchDamage(&err)
	if p.surveyed != nil && p.rows > 0 && !slices.ContainsFunc(p.leaves, (*leafReader).wanted) {
		return io.EOF
	}
	for p.left <= 0 {
		p.closeGroup()
		if len(p.groups) == 0 {
			return io.EOF
		}
		if err := pool.Default.Run(context.Background(), pool.Background, len(p.leaves), p.openColumn); err != nil {
			return err
		}
		p.left, p.groups = p.groups[0].NumRows, p.groups[1:]
	}
	c.first, c.rows = p.rows+1, int(min(p.left, int64(1+parquetChunkValues/(1+len(p.leaves)))))
	p.rows, p.left = p.rows+int64(c.rows), p.left-int64(c.rows)
	if c.leaves == nil {
		c.leaves = make([]leafValues, len(p.leaves))
	}
	err = pool.Default.Run(context.Background(), pool.Background, len(p.leaves), func(i int) error {
		c.leaves[i].reset()
		if !p.leaves[i].wanted() {
			return nil
		}
		return p.leaves[i].read(c.rows, &c.leaves[i])
	})
	if err == nil && p.surveyed != nil {
		p.dropSettled(c)
	}
	return err
}

// openColumn starts on a column of the next row group, if it is wanted.
func (p *parquetFile) openColumn(i int) (err error) {
	if !p.leaves[i].wanted() {
		return nil
	}
	defer catchDamage(&err)
	pages, err := newPlainPages(p.raw, &p.groups[0].Columns[i], p.leaves[i].node, p.maxPiece)
	if err != nil {
		return fmt.Errorf("column %s: %w", p.leaves[i].node.name, err)
	}
	p.leaves[i].open(p.columns[i], pages)
	return nil
}

func (n *parquetNode) isFlat() bool { return n.convert != nil && !n.repeated }

// isTyped reports whether a field of the root is read as a [decode.Column] of one kind.
func (n *parquetNode) isTyped() bool { return n.isFlat() && n.like.Kind != decode.Null }

func (p *parquetFile) declaredFields() (names []string, declared []decode.Declared) {
	for _, field := range p.fields {
		names, declared = append(names, field.name), append(declared, field.declared())
	}
	return names, declared
}

func (p *parquetFile) newScanner(record *decode.Record) (scanner, error) {
	names, _ := p.declaredFields()
	slots, twice := record.Slots(names)
	if twice != "" {
		return nil, fmt.Errorf("it has two columns called %q", twice)
	}
	s := &parquetScanner{record: record, rest: make([][]leveled, len(p.leaves))}
	for i, field := range p.fields {
		if slots[i] == decode.Unwanted || len(field.leaves) == 0 {
			continue
		}
		s.fields, s.slots = append(s.fields, field), append(s.slots, slots[i])
		for _, leaf := range field.leaves {
			if p.leaves[leaf.column] == nil {
				p.leaves[leaf.column] = &leafReader{node: leaf, isFlat: field.isTyped()}
			}
		}
	}
	return s, nil
}
