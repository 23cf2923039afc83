package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"time"

	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// LoadNamed creates a table with a segment for each part. They have names of their own, so they are never merged.
func (a *API) LoadNamed(ctx context.Context, table *workload.Table, parts []workload.Part) error {
	if err := errors.Join(a.create(ctx, "/schemas", schema(table)), a.create(ctx, "/tables", tableConfig(table, "OFFLINE"))); err != nil {
		return err
	}
	for i, part := range parts {
		name := fmt.Sprint("part", i)
		settings := object{"inputFormat": "csv", "segmentNameGenerator.type": "fixed", "segmentNameGenerator.configs.segment.name": name}
		if err := a.upload(ctx, table, part, settings); err != nil {
			return err
		}
	}
	return Await(ctx, 20*time.Millisecond, func() error { return CheckRows(ctx, a, table.Name(), table.Rows) })
}

// Cool moves the segments that end before a time to the cold tier, and waits until so many have left the disk.
func (s *Server) Cool(ctx context.Context, table *workload.Table, before time.Time, segments int) error {
	config := tableConfig(table, "OFFLINE")
	age := fmt.Sprintf("%ds", int64(time.Since(before).Seconds()))
	config["tierConfigs"] = []object{{"name": "cold", "segmentSelectorType": "time", "segmentAge": age}}
	if _, err := s.call(ctx, http.MethodPut, s.controller, "/tables/"+table.Name(), jsonType, bytes.NewReader(config.encode())); err != nil {
		return err
	}
	if _, err := s.control(ctx, http.MethodGet, "/periodictask/run?taskname=SegmentRelocator"); err != nil {
		return err
	}
	return Await(ctx, 20*time.Millisecond, func() error {
		size, err := s.control(ctx, http.MethodGet, "/tables/"+table.Name()+"/size")
		if cold := bytes.Count(size, []byte(`"diskSizeInBytes":0`)); err == nil && cold != segments {
			return fmt.Errorf("%d segments are cold, not %d", cold, segments)
		}
		return err
	})
}

// SegmentBytes returns the size of the files that the server role has: those of the cold tier, and the others.
func (s *Server) SegmentBytes() (cold, hot int64, err error) {
	err = filepath.WalkDir(filepath.Join(s.dir, "data", "server"), func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // evicted meanwhile
			return nil
		case err != nil || info.IsDir() || filepath.Ext(path) == ".outline":
		case filepath.Base(filepath.Dir(path)) == "cold":
			cold += info.Size()
		default:
			hot += info.Size()
		}
		return err
	})
	return cold, hot, err
}
