package live

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/live/filestore"
	"github.com/gamaydb/gamay/internal/vfs"
)

// build writes rows to a durable file of the replica, once a build slot and its memory are free.
func (r *replica) build(ctx context.Context, rows *content, spec Spec) (built *content, err error) {
	host := r.table.host
	fsys := host.options.FS
	err = host.runBuild(ctx, rows.buildMemory(), func() error {
		var summary index.Summary
		temp, err := vfs.WriteTemp(fsys, r.table.folder.Dir, func(w io.Writer) (err error) {
			summary, err = index.Build(ctx, w, rows.Source(), spec.Config.IndexOptions())
			return err
		})
		if err != nil {
			return err
		}
		file := filestore.Version{Hash: summary.Hash}
		if err := vfs.Publish(fsys, temp, r.path(file)); err != nil {
			return errors.Join(err, fsys.Remove(temp))
		}
		built, err = r.openNew(ctx, file, rows.rowsID)
		return err
	})
	if err != nil && ctx.Err() == nil {
		r.table.counters.buildFailures.Inc()
		return nil, fmt.Errorf("build: %w", err)
	}
	return built, err
}
