package target

import (
	"context"
	"encoding/json"
	"io/fs"
	"net/http"
	"path/filepath"

	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// withSettle sets how long new segments are left alone, such as "10s". An empty period leaves the server's default.
func withSettle(config object, period string) object {
	if period != "" {
		config["task"] = object{"taskTypeConfigsMap": object{"AutoMergeTask": object{"bufferTimePeriod": period}}}
	}
	return config
}

// CreateOffline makes a table for Upload, whose new segments are left alone for a period.
func (a *API) CreateOffline(ctx context.Context, table *workload.Table, settle string) error {
	if err := a.create(ctx, "/schemas", schema(table)); err != nil {
		return err
	}
	return a.create(ctx, "/tables", withSettle(tableConfig(table, "OFFLINE"), settle))
}

// Segments counts a table's segments.
func (a *API) Segments(ctx context.Context, table *workload.Table) (n int, _ error) {
	text, err := a.control(ctx, http.MethodGet, "/segments/"+table.Name())
	if err != nil {
		return 0, err
	}
	var halves []map[string][]string
	err = json.Unmarshal(text, &halves)
	for _, half := range halves {
		n += len(half["OFFLINE"]) + len(half["REALTIME"])
	}
	return n, err
}

// RowsRewritten counts the rows that a table's latest merges and compactions have written.
func (a *API) RowsRewritten(ctx context.Context, table *workload.Table) (rows int64, _ error) {
	text, err := a.control(ctx, http.MethodGet, "/tasks?tableName="+table.Name())
	if err != nil {
		return 0, err
	}
	var reply struct{ Tasks []struct{ OutputRows int64 } }
	err = json.Unmarshal(text, &reply)
	for _, task := range reply.Tasks {
		rows += task.OutputRows
	}
	return rows, err
}

// DiskUse adds up the sizes of all files in the server's folder. A file with two names counts twice.
func (s *Server) DiskUse() (bytes int64) {
	_ = filepath.WalkDir(s.dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil { // it has just been deleted
			return nil
		}
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
