package tiers

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// stalledReader is an engine.Output whose reader takes nothing until resume ends.
type stalledReader struct {
	resume  context.Context
	stalled atomic.Bool
	sum     atomic.Int64
}

func (*stalledReader) Begin(engine.Head) error { return nil }
func (*stalledReader) Committed() bool         { return true }
func (*stalledReader) Unread() int64           { return 1 << 40 }

func (r *stalledReader) Write(rows vector.Batch) error {
	for _, id := range rows[0].Ints {
		r.sum.Add(id)
	}
	return nil
}

func (r *stalledReader) AwaitReader(context.Context, int64) error {
	r.stalled.Store(true)
	<-r.resume.Done()
	return nil
}

func TestStalledReadersLeaveTheCacheToOtherQueries(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cluster.Options{}, 1)
	var reading sync.WaitGroup
	defer reading.Wait()
	stall, resume := context.WithCancel(t.Context())
	defer resume()
	const readers = 4 // whose segments are more than the cache holds
	for n := range readers {
		reader := &stalledReader{resume: stall}
		sql := fmt.Sprintf("SELECT id FROM events WHERE ts >= %d AND ts < %d", startOf(2*n), startOf(2*n+2))
		want := w.plain.Query("SELECT SUM(id) FROM (" + sql + ")").Rows()
		reading.Go(func() {
			reply := w.nodes[0].Node.Run(t.Context(), engine.Request{SQL: sql, Output: reader}, nil)
			defer reply.Release()
			if got := fmt.Sprintf("[[%d]]", reader.sum.Load()); reply.Err() != nil || got != want {
				t.Errorf("the ids of %s add up to %s, want %s: %v", sql, got, want, reply.Err())
			}
		})
		apitest.Eventually(t, func() error {
			if !reader.stalled.Load() {
				return fmt.Errorf("reader %d has had no rows", n)
			}
			return nil
		})
	}
	w.compare(total)
	must(t, w.checkCaches())
}
