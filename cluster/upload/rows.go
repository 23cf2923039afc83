package upload

import (
	"context"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest"
)

// Insertion is rows for an offline table.
type Insertion struct {
	Spec  *meta.Spec
	Rows  ingest.TypedRows
	Bytes int64 // about what the rows take as vectors
	// Table returns the table, which has Spec. It is called once the segments are built, so it may create it only then.
	Table func() (*meta.Table, error)
}

// Insert builds segments from rows and adds them to a table, all or none. It returns once they can be queried.
func (u *Uploader) Insert(ctx context.Context, in Insertion) (stats ingest.LoadStats, err error) {
	options := ingest.Options{FS: u.Staging.FS}
	options.Memory = u.loadMemory(&options)
	// A few rows reserve little, so that they do not wait for the loads of large files.
	const leastMemory, growth = 8 << 20, 16
	reserved, err := u.reserve(ctx, min(options.Memory, leastMemory+growth*in.Bytes))
	if err != nil {
		return stats, err
	}
	defer reserved.Release()
	loader, err := ingest.NewTableLoader(in.Spec.Schema, in.Spec.Config, u.Staging.Dir, options)
	if err != nil {
		return stats, err
	}
	defer loader.Close()
	if err := loader.AddRows(ctx, in.Rows); err != nil {
		return stats, err
	}
	files, err := loader.Segments(ctx)
	if err != nil {
		return stats, err
	}
	reserved.Release()
	t, err := in.Table()
	if err == nil && len(files) > 0 {
		_, err = u.addBuilt(ctx, t, files, meta.NameGenerated, "")
	}
	return loader.Stats(), err
}
