package main

import (
	"context"
	"fmt"
)

// measureLoad reports on the loads that opening the session has timed.
func measureLoad(ctx context.Context, s *session) error {
	table := s.newTable("loading from CSV", 1, "seconds", "rows/s", "MB on disk")
	for _, engine := range s.engines {
		size, err := engine.Size(ctx, s.suite.Table)
		if err != nil {
			return fmt.Errorf("%s: %w", engine.Name(), err)
		}
		took := s.loadTimes[s.folder(engine.Name())]
		table.Add(engine.Name(), took.Seconds(), float64(s.suite.Table.Rows)/took.Seconds(), float64(size)/megabyte)
	}
	s.publish(table)
	return nil
}
