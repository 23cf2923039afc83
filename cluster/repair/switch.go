package repair

import (
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/stream/push"
)

// finishSwitch gives a table that was fed by push the partitions of its stream, once the deep store has its last
// pushed segment. Partition 0 carries on from the push log's, and so keeps its servers and its keys.
func (p *planner) finishSwitch() {
	if p.table.Switching == nil {
		return
	}
	for range p.table.Unsettled() {
		return
	}
	pushed := p.table.Partition(0)
	for _, first := range p.table.Switching {
		p.change.Partitions[first.ID] = first
		if first.ID == pushed.ID {
			next := new(*pushed)
			next.Offset, next.Fingerprint, next.Bookmark = first.Offset, first.Fingerprint, first.Bookmark
			next.Backlog = backlogOf(pushed)
			p.change.Partitions[first.ID] = next
		}
	}
	p.change.Record = new(*p.table.TableRecord)
	p.change.Record.Switching, p.change.Record.SwitchedAt = nil, pushed.Offset
}

// backlogOf returns no backlog for a log that has never acknowledged a row.
func backlogOf(pushed *meta.Partition) completion.Backlog {
	if len(pushed.Servers) == 0 || push.IsOrigin(pushed.Offset) && pushed.Bookmark == "" {
		return completion.Backlog{}
	}
	return completion.Backlog{Server: pushed.Servers[0], From: pushed.Offset, Bookmark: pushed.Bookmark}
}

// loseBacklog gives up the rest of a push log whose server has been removed.
func (p *planner) loseBacklog() {
	first := p.table.Partition(0)
	if first == nil || first.Backlog.Server == "" || p.view.Member(first.Backlog.Server) != nil {
		return
	}
	loss := first.Backlog.Loss()
	first = first.Lose(meta.Loss{From: loss.From, To: loss.To, Cause: loss.Cause, At: p.Now.UnixMilli()})
	first.Backlog = completion.Backlog{}
	p.change.Partitions[first.ID] = first
}
