package server

import (
	"context"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/live"
)

// Sizes sums the bytes of the requested segments' files, by column and kind of section.
// What belongs to no column, such as a star-tree, is under the empty name.
func (s *Server) Sizes(ctx context.Context, request ScanRequest) (map[string]map[string]int64, error) {
	request.Deletes = live.KeepDeleted
	snapshot, err := s.Snapshot(ctx, request, true)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	table, err := s.table(request.TableID)
	if err != nil {
		return nil, err
	}
	columns := table.Columns()
	total := map[string]map[string]int64{}
	for _, segment := range snapshot.Segments {
		file, sealed := segment.Source.(interface {
			Sizes() (map[string]map[string]int64, error)
		})
		if !sealed {
			continue
		}
		sizes, err := file.Sizes()
		if err != nil {
			return nil, err
		}
		AddSizes(total, underPresentNames(sizes, segment.Schema(), columns))
	}
	return total, nil
}

// underPresentNames moves the sizes of a file's columns to the names that they have now, and those of dropped ones to "".
func underPresentNames(sizes map[string]map[string]int64, stored, present *format.Schema) map[string]map[string]int64 {
	moved := map[string]map[string]int64{"": sizes[""]}
	for _, field := range stored.Fields {
		name := field.Name
		now := present.Identified(field.Identity())
		if now != nil {
			name = now.Name
		} else if present.HasDropped(&field) {
			name = ""
		}
		AddSizes(moved, map[string]map[string]int64{name: sizes[field.Name]})
	}
	return moved
}

// AddSizes adds one result of Sizes to another.
func AddSizes(total, more map[string]map[string]int64) {
	for column, sections := range more {
		if total[column] == nil {
			total[column] = map[string]int64{}
		}
		for kind, bytes := range sections {
			total[column][kind] += bytes
		}
	}
}
