package server

import (
	"context"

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
		AddSizes(total, sizes)
	}
	return total, nil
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
