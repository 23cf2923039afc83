package server

import (
	"context"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/backoff"
)

// listEvery is how often a server looks for partitions that the controller has yet to find.
const listEvery = time.Second

// undiscovered is a partition that a stream has, and that its table lacks.
type undiscovered struct {
	partition int
	since     time.Time // it may have existed from then on
}

// watchPartitions notices new partitions until ctx ends. Only the leading controller can have them read, and it may be
// down or cut off from the stream. Meanwhile nothing else would show that answers lack their rows.
func (s *Server) watchPartitions(ctx context.Context) {
	var watching sync.Map // by table id
	for range backoff.Ticks(ctx, listEvery) {
		for _, record := range s.config.Cache.View().Tables() {
			// Kinesis rations such calls, and closes a shard before its children take rows.
			if !record.Realtime() || record.Pushed() || record.Config.Stream.Type == "kinesis" {
				continue
			}
			if _, busy := watching.LoadOrStore(record.ID, true); !busy {
				s.running.Go(func() {
					defer watching.Delete(record.ID)
					s.listPartitions(ctx, record.ID)
				})
			}
		}
	}
}

func (s *Server) listPartitions(ctx context.Context, tableID string) {
	table := s.host.Table(tableID)
	if table == nil || len(table.Progress()) == 0 {
		s.undiscovered.Delete(tableID)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, meta.MaxStaleness)
	defer cancel()
	previous := time.Now().Add(-listEvery)
	listed, err := table.StreamPartitions(ctx)
	record := s.config.Cache.View().TableByID(tableID)
	if err != nil || record == nil { // consumers that cannot reach the stream show that themselves
		return
	}
	for _, p := range listed {
		if !reads(record, p.ID) {
			if known, ok := s.undiscovered.Load(tableID); ok {
				previous = known.(undiscovered).since
			}
			s.undiscovered.Store(tableID, undiscovered{p.ID, previous})
			return
		}
	}
	s.undiscovered.Delete(tableID)
}

// reads reports whether queries ask for the rows of a partition.
func reads(t *meta.Table, partition int) bool {
	p := t.Partition(partition)
	return p != nil && !p.Absent && p.Opened > 0
}
