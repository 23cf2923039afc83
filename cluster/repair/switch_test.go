package repair

import (
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
)

func TestABacklogKeepsItsPartitionInPlaceUntilItsServerIsRemoved(t *testing.T) {
	s := streamScene(t, sealed)
	s.editPartition(func(p *meta.Partition) { p.Backlog = completion.Backlog{Server: "a", From: "7:3"} })
	s.kill("a", time.Hour)
	s.expect("ab ab")
	if p := s.table().Partition(0); p.Backlog.Server != "a" || len(p.Losses) > 0 {
		t.Fatalf("while its server is down, the partition is %+v", p)
	}

	s.editPartition(func(p *meta.Partition) { p.Backlog.Server = "removed" })
	change := &meta.Change{}
	Plan(s.view, s.table(), s.seen, change)
	s.view = s.view.Apply(change)
	if p := s.table().Partition(0); p.Backlog.Server != "" || len(p.Losses) != 1 || p.Losses[0].From != "7:3" {
		t.Errorf("once its server is removed, the partition is %+v", p)
	}
}
