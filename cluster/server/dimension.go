package server

import (
	"context"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/ingest/live"
)

// dimension opens the version of a dimension table that a broker has planned with.
func (s *Server) dimension(ctx context.Context, id, version string) (*engine.Dimension, error) {
	snapshot, builds, err := s.wholeTable(ctx, id, version)
	if err != nil {
		return nil, err
	}
	snapshot.Release()
	read := func(ctx context.Context, scan *engine.Scan) (*engine.Partial, error) {
		return s.scanWhole(ctx, scan, id, version)
	}
	return &engine.Dimension{ID: id, Version: version, Edition: builds, Read: read}, nil
}

func (s *Server) scanWhole(ctx context.Context, scan *engine.Scan, id, version string) (*engine.Partial, error) {
	snapshot, _, err := s.wholeTable(ctx, id, version)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	return s.config.Engine.Execute(ctx, scan, snapshot.Segments)
}

// wholeTable returns every segment of a version of a table, oldest first, or else an error. It waits for those that
// are on their way for half of the query's time, which leaves the other half to another server.
func (s *Server) wholeTable(ctx context.Context, id, version string) (_ *live.Snapshot, builds string, err error) {
	timeout := scanTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = time.Until(deadline) / 2
	}
	for began, pause := time.Now(), scanRetry; ; pause = min(2*pause, 10*scanRetry) {
		record, err := s.recordAt(ctx, id, version)
		if err != nil {
			return nil, "", err
		}
		table, err := s.table(id)
		if err != nil {
			return nil, "", err
		}
		var ids []FileID
		for _, segment := range record.OldestFirst() {
			ids = append(ids, FileID{TableID: id, Segment: segment.Name, Hash: segment.Hash})
		}
		if table.DeletesVersion() < record.Deletes.Version {
			_ = s.catchUp() // only another table can fail to open
		}
		snapshot := table.WithoutDeleted(record.Deletes.Version, func() (files *live.Snapshot) {
			files, builds = table.SnapshotOfFiles(ids)
			return files
		})
		if len(snapshot.Missing) == 0 {
			return snapshot, builds, nil
		}
		missing, passing := snapshot.Missing[0], snapshot.Transient
		snapshot.Release()
		if !passing || time.Since(began) > timeout || ctx.Err() != nil {
			return nil, "", errNotWhole("segment %s of dimension table %s %s", missing.Segment, record.Name(), missing.Cause)
		}
		time.Sleep(pause)
	}
}

// recordAt returns a table's metadata if it is at the given version, which this node may have yet to hear of.
func (s *Server) recordAt(ctx context.Context, id, version string) (*meta.Table, error) {
	if t := s.config.Cache.View().TableByID(id); t != nil && t.Version() == version {
		return t, nil
	}
	link{s}.Refresh(ctx)
	switch t := s.config.Cache.View().TableByID(id); {
	case t == nil:
		return nil, errNotWhole("the dimension table with id %s is not known to the server", id)
	case t.Version() != version:
		return nil, errNotWhole("the server and the broker know different versions of dimension table %s", t.Name())
	default:
		return t, nil
	}
}

// errNotWhole has the code on which a broker turns to another server.
func errNotWhole(format string, args ...any) error {
	return &engine.Exception{Code: engine.CodeSegmentMissing, Message: "lookUp cannot be answered: " + fmt.Sprintf(format, args...)}
}
