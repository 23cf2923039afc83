package server

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gamaydb/gamay/ingest/live"
	"github.com/gamaydb/gamay/internal/backoff"
	"github.com/gamaydb/gamay/internal/secret"
)

// measurePausedEvery is how often the lag of paused tables is brought up to date for the metrics.
const measurePausedEvery = 5 * time.Second

// Paused describes, by id, this server's partitions of a table that wait for it to be resumed.
func (s *Server) Paused(ctx context.Context, tableID string) map[int]ConsumingInfo {
	table, err := s.table(tableID)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	infos := map[int]ConsumingInfo{}
	for _, lag := range table.MeasurePaused(ctx, s.resumptions(tableID)) {
		infos[lag.Partition] = s.pausedInfo(&lag)
	}
	return infos
}

func (s *Server) resumptions(tableID string) (places []live.Resumption) {
	t := s.config.Cache.View().TableByID(tableID)
	if t == nil || t.Pause == nil {
		return nil
	}
	for _, p := range t.Partitions() {
		if p.Consuming == "" && !p.Ended && slices.Contains(p.Servers, s.config.ID) {
			places = append(places, live.Resumption{Partition: p.ID, Offset: p.Offset, Fingerprint: p.Fingerprint})
		}
	}
	return places
}

func (s *Server) pausedInfo(lag *live.PausedLag) ConsumingInfo {
	info := s.consumingInfo(&live.Progress{Partition: lag.Partition, Offset: lag.Offset, Lag: lag.Messages, Delay: lag.Delay()}, lag.End)
	if lag.Problem != nil {
		info.Healthy, info.Cause = false, secret.InText(lag.Problem.Error())
		info.PartitionOffsetInfo = OffsetInfo{CurrentOffsetsMap: info.PartitionToOffsetMap}
	}
	return info
}

// watchPaused measures the lag of paused tables until ctx ends. They have no consumers that would.
func (s *Server) watchPaused(ctx context.Context) {
	for range backoff.Ticks(ctx, measurePausedEvery) {
		var measuring sync.WaitGroup
		for _, record := range s.config.Cache.View().Tables() {
			table := s.host.Table(record.ID)
			if table == nil || !record.Realtime() {
				continue
			}
			measuring.Go(func() {
				ctx, cancel := context.WithTimeout(ctx, measurePausedEvery)
				defer cancel()
				table.MeasurePaused(ctx, s.resumptions(record.ID))
			})
		}
		measuring.Wait()
	}
}
