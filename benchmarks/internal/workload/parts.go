package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

const partRows = 1_000_000

// Part is a table's next million rows, as CSV.
type Part struct {
	// Path is where Save puts the part.
	Path string

	table      *Table
	first, end int64
}

// Parts cuts the table up. Tables that differ only in their indexes share their files under dir.
func (t *Table) Parts(dir string) []Part { return t.PartsOf(dir, partRows) }

// PartsOf is Parts with so many rows in each. Parts of different sizes need different folders.
func (t *Table) PartsOf(dir string, rows int64) []Part {
	rowsOnly := *t
	rowsOnly.kind, rowsOnly.Indexes = "rows", Indexes{}
	dir = filepath.Join(dir, rowsOnly.named().Name())
	var parts []Part
	for first := int64(0); first < t.Rows; first += rows {
		path := filepath.Join(dir, fmt.Sprintf("%05d.csv", len(parts)))
		parts = append(parts, Part{Path: path, table: t, first: first, end: min(first+rows, t.Rows)})
	}
	return parts
}

// Rows returns how many rows the part has.
func (p Part) Rows() int64 { return p.end - p.first }

// CopyTo writes the part: from its file if it was saved, or else straight from the generator.
func (p Part) CopyTo(w io.Writer) error {
	file, err := os.Open(p.Path)
	if errors.Is(err, os.ErrNotExist) {
		return p.table.WriteCSV(w, p.first, p.end)
	} else if err != nil {
		return err
	}
	defer file.Close()
	// Hiding the file's WriteTo keeps it from copying in small pieces.
	_, err = io.CopyBuffer(w, struct{ io.Reader }{file}, make([]byte, 1<<20))
	return err
}

// Save writes the files that are missing, and reads the others, so that every engine finds them in the page cache.
func Save(ctx context.Context, parts []Part) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for _, part := range parts {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return part.save()
		})
	}
	return group.Wait()
}

func (p Part) save() error {
	if _, err := os.Stat(p.Path); err == nil {
		return p.CopyTo(io.Discard)
	}
	if err := os.MkdirAll(filepath.Dir(p.Path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(p.Path + ".unfinished")
	if err != nil {
		return err
	}
	// Without the sync, the first engine to load would share the disk with these writes.
	if err := errors.Join(p.CopyTo(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), p.Path)
}
