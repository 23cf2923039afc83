package server

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/fault"
)

// Stale is a reason why a scan may have missed recent changes.
type Stale struct {
	// Partition is the one whose stream the server is behind, or WholeServer.
	Partition int
	Cause     string
}

// WholeServer stands in for a partition when the server's metadata, or an uploaded segment, is out of date.
const WholeServer = -1

// StalenessLimit returns how far behind a scan may be without an exception. The option maxStalenessMs raises it.
func StalenessLimit(scan *engine.Scan) (time.Duration, error) {
	text := scan.Option("maxstalenessms")
	if text == "" {
		return meta.MaxStaleness, nil
	}
	ms, err := strconv.ParseInt(text, 10, 64)
	if err != nil || ms < meta.MaxStaleness.Milliseconds() {
		return 0, fault.New(fault.Validation, "the option maxStalenessMs must be a whole number of at least %d, not %q",
			meta.MaxStaleness.Milliseconds(), text)
	}
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(ms, century.Milliseconds())) * time.Millisecond, nil
}

// CutOff describes a node that last knew its metadata to be current so long ago.
func CutOff(age time.Duration) string {
	return fmt.Sprintf("has not been able to confirm its metadata with ZooKeeper for %v", age.Round(100*time.Millisecond))
}

// staleness says why a snapshot that is taken after the call may be further behind than limit.
func (s *Server) staleness(ctx context.Context, request ScanRequest, limit time.Duration) []Stale {
	age, revision := s.config.Cache.Staleness()
	if age > limit {
		return []Stale{{WholeServer, "it " + CutOff(age)}}
	}
	if s.revision.Load() < revision {
		_ = s.catchUp() // the snapshot says so if this table is the one that failed
	}
	if len(request.Tails) == 0 {
		return nil
	}
	stale, transient := s.laggingTails(ctx, request, limit)
	for began := time.Now(); transient && time.Since(began) < scanTimeout && ctx.Err() == nil; {
		time.Sleep(scanRetry)
		_ = s.catchUp()
		stale, transient = s.laggingTails(ctx, request, limit)
	}
	return stale
}

// laggingTails lists the tails that are behind their stream. transient says that all may catch up at any moment.
func (s *Server) laggingTails(ctx context.Context, request ScanRequest, limit time.Duration) (stale []Stale, transient bool) {
	view := s.config.Cache.View()
	record := view.TableByID(request.TableID)
	if record == nil || record.Pause != nil && !record.Pause.Automatic { // whoever paused it wants it to stand still
		return nil, false
	}
	table, err := s.table(request.TableID)
	if err != nil { // the snapshot fails too
		return nil, false
	}
	transient = true
	for _, tail := range request.Tails {
		lagging := table.Lagging(ctx, tail, limit)
		if lagging == nil {
			continue
		}
		partition := record.Partition(tail.Partition)
		if partition != nil && partition.Ended {
			continue
		}
		if record.Pause != nil {
			lagging.Cause += ": the table is paused, since " + record.Pause.Comment
		}
		// The broker may know of a partition or a segment that has not reached the table yet.
		arriving := partition == nil || s.revision.Load() < view.Revision
		stale, transient = append(stale, Stale{tail.Partition, lagging.Cause}), transient && (lagging.Transient || arriving)
	}
	if found, ok := s.undiscovered.Load(request.TableID); ok {
		unread := found.(undiscovered)
		if time.Since(unread.since) > limit && !reads(record, unread.partition) {
			cause := fmt.Sprintf("the stream of %s has a partition %d, which is not read yet", record.Name(), unread.partition)
			return append(stale, Stale{request.Tails[0].Partition, cause}), false
		}
	}
	return stale, transient && len(stale) > 0
}
