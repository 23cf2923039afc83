package commit

import (
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
)

// storeLosses records the losses that a replica has found apart from a commit.
func storeLosses(t *meta.Table, req completion.Request, now time.Time, change *meta.Change) completion.Reply {
	p := t.Partition(req.Partition)
	if p == nil {
		return failed("table %s has no partition %d", req.Table, req.Partition)
	}
	change.Table(t.ID).Partitions[p.ID] = withLosses(p, req.Losses, now)
	return completion.Reply{Status: completion.Processed}
}

// settleBacklog ends the last step of a switch from push to a stream.
func settleBacklog(t *meta.Table, req completion.Request, now time.Time, change *meta.Change) completion.Reply {
	p := t.Partition(req.Partition)
	if p != nil && p.Backlog.Server == req.Server {
		p = withLosses(p, req.Losses, now)
		p.Backlog = completion.Backlog{}
		change.Table(t.ID).Partitions[p.ID] = p
	}
	return completion.Reply{Status: completion.Processed}
}

// withLosses returns a copy of a partition's record that has each of the losses once, however often it is reported.
func withLosses(p *meta.Partition, losses []completion.Loss, now time.Time) *meta.Partition {
	p = new(*p)
	for _, loss := range losses {
		same := func(known meta.Loss) bool {
			return known.From == loss.From && known.To == loss.To && known.Cause == loss.Reason() && !known.Chosen
		}
		if !slices.ContainsFunc(p.Losses, same) {
			p = p.Lose(meta.Loss{From: loss.From, To: loss.To, Cause: loss.Reason(), At: now.UnixMilli()})
		}
	}
	return p
}
