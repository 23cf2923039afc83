package live

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/vfs"
)

// build writes rows to a durable file of the replica, once one of the server's build slots is free.
func (r *replica) build(ctx context.Context, rows *content, spec Spec) (built *content, err error) {
	host := r.table.host
	fsys := host.options.FS
	err = host.builds.run(ctx, func() error {
		if err := sleep(ctx, host.options.BuildDelay); err != nil {
			return err
		}
		var summary index.Summary
		temp, err := vfs.WriteTemp(fsys, r.table.dir, func(w io.Writer) (err error) {
			summary, err = index.Build(ctx, w, rows.Source(), spec.Config.IndexOptions())
			return err
		})
		if err != nil {
			return err
		}
		file := localFile{hash: summary.Hash}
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

// Describe returns what the controller records of a file.
func (s Spec) Describe(summary index.Summary) completion.File {
	file := completion.File{Hash: summary.Hash, Bytes: summary.Bytes, Rows: summary.Rows}
	file.Times = s.timeRange(summary.MinTime, summary.MaxTime)
	for column, seen := range summary.Partitions {
		if file.Partitions == nil {
			file.Partitions = map[string]completion.Partitions{}
		}
		by := s.Config.IndexOptions().Columns[column].Partition
		file.Partitions[column] = completion.Partitions{Function: by.Function, Count: by.Count, Seen: seen}
	}
	return file
}

// timeRange converts two values of the time column, or returns nil if either is no time.
func (s Spec) timeRange(lo, hi format.Value) *completion.TimeRange {
	toMillis := s.clock(s.Config.TimeColumn)
	if toMillis == nil || lo.Null || hi.Null {
		return nil
	}
	first, errFirst := toMillis(lo)
	last, errLast := toMillis(hi)
	if errFirst != nil || errLast != nil {
		return nil
	}
	return &completion.TimeRange{Min: first, Max: last}
}

// clock returns how to read a column's values as milliseconds since 1970, or nil if it does not hold times.
func (s Spec) clock(column string) func(format.Value) (int64, error) {
	switch field := s.Schema.Field(column); {
	case field == nil:
	case field.Type == format.Timestamp:
		return func(v format.Value) (int64, error) { return v.Int, nil }
	case field.Role == format.DateTime:
		return field.Millis
	}
	return nil
}
