package server

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/keys"
)

func (m *model) awaitSnapshot(n *node, before int) {
	m.Helper()
	m.until("the key snapshot is saved", func() bool {
		data, _ := os.ReadFile(filepath.Join(n.dir(), "tables", m.table().ID, "partition-0.keys"))
		saved, _, err := keys.DecodeSnapshot(data)
		return err == nil && saved.Before == before
	})
}

// lose takes every copy of a segment's file away, and waits until the controller knows.
func (m *model) lose(n *node, s *meta.Segment) {
	m.Helper()
	n.stop()
	m.ok(m.deep.Delete(background, s.Location))
	m.ok(os.Remove(filepath.Join(n.dir(), "tables", m.table().ID, s.Name+"."+s.Hash+".gamay")))
	n.start()
	m.until("the controller knows", func() bool { return m.table().Replica(s.Name, n.id).Problem != "" })
}

func TestRowsThatUnloadableSegmentsReplacedStayDead(t *testing.T) {
	forEachKind(t, []string{"full", "partial"}, func(t *testing.T, kind string) {
		m := newModel(t, kind, 1)
		a := m.add("a")
		m.create(layout{top: kind})
		for key := range int64(4) {
			m.put(key, version{time: 1, v: 1})
		}
		m.commit()
		m.put(0, version{time: 2, gone: true})
		m.put(1, version{time: 2, v: 2})
		first := m.commit()
		m.put(2, version{time: 2, v: 2})
		second := m.commit()
		m.awaitSnapshot(a, 3)
		m.lose(a, first)
		m.lose(a, second)
		m.until("both are known", func() bool { return m.table().Replica(first.Name, "a").Problem != "" })

		must(m.ctl.Segments.Delete(background, "t", []string{first.Name, second.Name}, nil))(t)
		m.noteDeletions()
		p := m.table().Partition(0)
		if len(m.keys) != 1 || len(p.Losses) != 2 || !strings.Contains(p.Losses[0].Cause, "may count again") || p.Keys.Abandoned != nil {
			t.Fatalf("the model has %v, and the partition is %+v", m.keys, p)
		}
		m.survive(a)
	})
}
