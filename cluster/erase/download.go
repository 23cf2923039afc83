package erase

import (
	"context"
	"io"
	"os"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/ingest/rewrite"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/vfs"
)

// Downloads gives out the files of segments.
type Downloads struct {
	Store   *Store
	Staging *deepstore.Staging
	Budget  *budget.Pool
}

// Open opens a segment's committed file, and returns its size. One with deleted rows is first written again without them.
func (d *Downloads) Open(ctx context.Context, t *meta.Table, s *meta.Segment) (io.ReadCloser, int64, error) {
	deleted, err := d.Store.Load(ctx, t)
	if err != nil {
		return nil, 0, err
	}
	stored, size, err := d.Store.files.Get(ctx, s.Location)
	input := rewrite.Input{Dropped: deleted.Of(s.DeletesKey())}
	if err != nil || input.Dropped == nil {
		return stored, size, refusal.Unavailable.Wrap(err)
	}
	defer stored.Close()
	path, err := d.Staging.Spool(stored)
	if err != nil {
		return nil, 0, err
	}
	defer d.Staging.Discard(path)
	if input.File, err = index.Open(path); err != nil {
		return nil, 0, err
	}
	defer input.File.Release()
	return d.rewrite(ctx, t, input)
}

func (d *Downloads) rewrite(ctx context.Context, t *meta.Table, input rewrite.Input) (io.ReadCloser, int64, error) {
	const expansion = 4
	stored := input.File.Summary()
	memory := expansion*stored.Bytes + ingest.BuildMemory(stored.Rows, len(input.File.Schema().Fields), int(expansion*stored.Bytes))
	reserved, err := d.Budget.Reserve(ctx, budget.Loads, memory)
	if err != nil {
		return nil, 0, err
	}
	defer reserved.Release()
	pieces, err := rewrite.Split([]rewrite.Input{input}, rewrite.Options{Schema: t.Schema, Table: t.Config})
	if err != nil {
		return nil, 0, err
	}
	var written index.Summary
	path, err := vfs.WriteTemp(d.Staging.FS, d.Staging.Dir, func(w io.Writer) (err error) {
		written, err = pieces[0].Write(ctx, w)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	defer d.Staging.Discard(path) // the open file outlives the name
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	return file, written.Bytes, nil
}
