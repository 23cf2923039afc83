package commit

import (
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
)

// commitCheckpoint is a compare-and-swap: the first offer of a version wins, provided that it was made from the files
// that the partition has now. It needs no election, and a replica whose checkpoint differs loads the winner's.
func commitCheckpoint(t *meta.Table, req completion.Request, change *meta.Change) completion.Reply {
	p, offered := t.Partition(req.Partition), req.Checkpoint
	if p == nil || offered == nil || offered.Hash == "" || offered.Location == "" {
		return failed("%s describes no checkpoint of table %s", req.Kind, req.Table)
	}
	committed := p.Keys.Checkpoint
	switch {
	case offered.Hash == committed.Hash && committed.Missing:
	case committed.Hash != "" && offered.Version <= committed.Version:
		return completion.Reply{Status: completion.Discard}
	case offered.Version > p.Keys.Version || offered.Before > p.Opened:
		return failed("partition %d has not come to version %d of its keys", p.ID, offered.Version)
	default:
		if cause := checkInputs(t, req); cause != "" {
			return completion.Reply{Status: completion.Hold, Cause: cause}
		}
	}
	// Rewrites ask for checkpoints too often to leave the old ones to the audit of the deep store.
	if p.AwaitsCheckpoint() && committed.Hash != "" && committed.Hash != offered.Hash {
		change.Table(t.ID).Discard(p.CheckpointFile())
	}
	p = new(*p)
	p.Keys.Checkpoint = *offered
	if !p.AwaitsCheckpoint() {
		p.Keys.Abandoned = nil
	}
	p.Keys.PastTTLs = slices.DeleteFunc(slices.Clone(p.Keys.PastTTLs), func(past completion.PastTTL) bool {
		return past.Before <= offered.Before
	})
	change.Table(t.ID).Partitions[p.ID] = p
	return completion.Reply{Status: completion.CommitSuccess}
}

// checkInputs says why a checkpoint cannot be committed yet, if it cannot. The segments that it covers must be in the
// deep store, since they could no longer be made again from the stream.
func checkInputs(t *meta.Table, req completion.Request) (cause string) {
	hashes := map[int]string{}
	for s := range t.Segments() {
		switch {
		case s.Stream == nil || s.Stream.Partition != req.Partition || s.Stream.Sequence >= req.Checkpoint.Before:
		case !s.Pending.PresentAt(req.Checkpoint.Version) || t.RewriteHiding(s.Name) != nil:
		case s.Location == "":
			return "segment " + s.Name + " is not in the deep store yet"
		default:
			hashes[s.Stream.Sequence] = s.Hash
		}
	}
	if completion.Inputs(hashes) != req.Inputs {
		return "it was made from other segments than the partition has now"
	}
	return ""
}
