package simulator

import (
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
)

const longestFault = 20 * time.Second

// faults are what can happen to a cluster, an operator's requests among them. Each is over within the given time.
var faults = []struct {
	name   string
	strike func(w *world, length time.Duration)
}{
	{"crash", func(w *world, length time.Duration) { pick(w, w.nodes()).crash(length) }},
	{"crash of the leader", func(w *world, length time.Duration) { w.leader().crash(length) }},
	{"wiped disk", func(w *world, length time.Duration) { pick(w, w.servers).wipe(length) }},
	{"every disk wiped", func(w *world, length time.Duration) {
		for _, s := range w.servers {
			s.wipe(w.upTo(length))
		}
	}},
	{"freeze", func(w *world, length time.Duration) { pick(w, w.nodes()).freeze(length) }},
	{"freeze of the leader", func(w *world, length time.Duration) { w.leader().freeze(length) }},
	{"cut from the store", func(w *world, length time.Duration) { pick(w, w.nodes()).cut(length) }},
	{"store down", func(w *world, length time.Duration) {
		for _, n := range w.nodes() {
			n.cut(length)
		}
	}},
	{"deep store down", func(w *world, length time.Duration) {
		w.deepDown = true
		w.after(length, func() { w.deepDown = false })
	}},
	{"disk full", func(w *world, length time.Duration) { pick(w, w.servers).brokenUntil = w.now.Add(length) }},
	{"pause", func(w *world, length time.Duration) {
		w.setPause(&meta.Pause{})
		w.after(length, func() { w.setPause(nil) })
	}},
	{"force commit", (*world).forceCommit},
	{"DELETE cut short", (*world).hold},
	{"rebalance", (*world).rebalance},
}

func (w *world) strike() {
	fault, length := pick(w, faults), w.upTo(longestFault)
	w.logf("FAULT: %s for %v", fault.name, length)
	fault.strike(w, length)
}

func (w *world) leader() *node {
	return &w.controllers[max(0, slices.IndexFunc(w.controllers, func(c *controller) bool { return c.id == w.truth.Leader.ID }))].node
}

func (n *node) crash(length time.Duration) {
	if n.up {
		n.logf("%s crashes", n.id)
		n.up = false
		n.silence(length)
		n.world.after(length, n.start)
	}
}

func (s *server) wipe(length time.Duration) {
	s.crash(length)
	clear(s.disk)
}

func (n *node) freeze(length time.Duration) {
	n.logf("%s freezes", n.id)
	n.frozenUntil = n.now.Add(length)
	n.silence(length)
}

func (n *node) cut(length time.Duration) {
	n.logf("%s loses the store", n.id)
	n.cutUntil = n.now.Add(length)
	n.silence(length)
}

// operate stores what a leader would for an operator's request.
func (w *world) operate(edit func(*meta.Table, *meta.TableChange)) {
	change := &meta.Change{}
	edit(w.table(), change.Table(tableID))
	w.commit(w.truth, change)
}

func (w *world) setPause(pause *meta.Pause) {
	w.operate(func(t *meta.Table, change *meta.TableChange) {
		change.Record = new(*t.TableRecord)
		change.Record.Pause = pause
	})
}

func (w *world) forceCommit(time.Duration) {
	w.operate(func(t *meta.Table, change *meta.TableChange) {
		if s := t.Segment(pick(w, t.Partitions()).Consuming); s != nil {
			change.Segments[s.Name] = s.Edit()
			change.Segments[s.Name].Stream.ForceCommit = true
		}
	})
}

// hold begins as a DELETE from an upsert table does, and leaves it to repair to let the partition go on.
func (w *world) hold(length time.Duration) {
	w.operate(func(t *meta.Table, change *meta.TableChange) {
		held := *pick(w, t.Partitions())
		held.Hold = &meta.Hold{Run: w.truth.Leader.Run, Until: w.now.Add(length).UnixMilli()}
		change.Partitions[held.ID] = &held
		if s := t.Segment(held.Consuming); s != nil {
			change.Segments[s.Name] = s.Edit()
			change.Segments[s.Name].Stream.ForceCommit = true
		}
	})
}

func (w *world) rebalance(time.Duration) {
	w.operate(func(t *meta.Table, change *meta.TableChange) {
		moved := *pick(w, t.Partitions())
		moved.Servers, moved.Moving = nil, true
		for _, i := range slices.Sorted(slices.Values(w.random.Perm(len(w.servers))[:t.Config.Replication])) {
			moved.Servers = append(moved.Servers, w.servers[i].id)
		}
		change.Partitions[moved.ID] = &moved
	})
}
