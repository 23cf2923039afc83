package repair

import (
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
)

// finishKeyChanges completes the deletions and restorations that their partitions' checkpoints cover.
func (p *planner) finishKeyChanges() {
	for s := range p.table.Unsettled() {
		pending := s.Pending
		if pending == nil || p.table.Partition(s.Stream.Partition).Keys.Checkpoint.Version < pending.Version || p.full() {
			continue
		}
		s = s.Edit()
		s.Pending = nil
		if pending.Restore {
			p.put(s)
		} else {
			p.change.Delete(s, time.UnixMilli(pending.Purge))
		}
	}
}

// ReuploadCheckpoints asks the replicas for each checkpoint that is not among the deep store's files.
// listed is the table as it was before those were listed.
func ReuploadCheckpoints(t, listed *meta.Table, stored map[string]bool, change *meta.TableChange) {
	for _, was := range listed.Partitions() {
		checkpoint, p := was.Keys.Checkpoint, t.Partition(was.ID)
		if checkpoint.Hash != "" && !checkpoint.Missing && !stored[checkpoint.Location] && p.Keys.Checkpoint == checkpoint {
			p = new(*p)
			p.Keys.Checkpoint.Missing = true
			change.Partitions[p.ID] = p
		}
	}
}
