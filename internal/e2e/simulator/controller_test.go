package simulator

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/gamaydb/gamay/cluster/commit"
	"github.com/gamaydb/gamay/cluster/compaction"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/repair"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/stream"
)

type controller struct {
	node
	machine *commit.Machine
	down    map[string]time.Time
	due     bool
	swap    *compaction.Swap // staged, and not yet committed
}

func newController(w *world, id string) *controller {
	c := &controller{node: node{world: w, id: id, role: meta.RoleController}}
	c.viewed = func() {
		// Like the real one, it takes a burst of news in one pass.
		if !c.due {
			c.due = true
			c.after(10*time.Millisecond, func() { c.due = false; c.supervise() })
		}
	}
	c.started = func() {
		c.machine, c.down, c.due = commit.New(stream.CompareOffsets), map[string]time.Time{}, false
		c.swap = nil
		c.tick()
	}
	return c
}

func (c *controller) self() meta.Leader { return meta.Leader{ID: c.id, Run: c.run()} }

func (c *controller) tick() {
	c.after(time.Second, func() {
		c.supervise()
		if c.merged != nil {
			c.merge()
		}
		c.tick()
	})
}

func (c *controller) supervise() {
	if c.view.LiveLeader() == nil && c.view.Instance(c.id) != nil {
		c.write(&meta.Change{Leader: new(c.self())})
	}
	if c.view.Leader != c.self() {
		return
	}
	for _, m := range c.view.Members() {
		if c.view.Instance(m.ID) != nil {
			delete(c.down, m.ID)
		} else if c.down[m.ID].IsZero() {
			c.down[m.ID] = c.now
		}
	}
	change, seen := &meta.Change{}, repair.Observed{Now: c.now, Down: c.down, ReplaceAfter: replaceAfter}
	repair.Plan(c.view, c.view.TableByID(tableID), seen, change)
	if !change.Empty() {
		c.tally["repairs"]++
		c.write(change)
	}
}

func (c *controller) complete(req completion.Request) completion.Reply {
	if c.view.Leader != c.self() {
		return completion.Reply{Status: completion.NotLeader}
	}
	change := &meta.Change{}
	reply := c.machine.Step(c.view, req, c.now, change)
	c.defect.spoil(c.world, change)
	if !change.Empty() && !c.write(change) {
		return completion.Reply{Status: completion.Failed}
	}
	return reply
}

// write reports whether the controller knows that a change was stored. One that it gave up on may still land later.
func (c *controller) write(change *meta.Change) bool {
	basis := c.view
	switch {
	case !c.connected():
		return false
	case c.unlucky():
		c.world.after(c.upTo(5*time.Second), func() { c.commit(basis, change) })
		return false
	case !c.commit(basis, change) || c.unlucky():
		return false
	}
	c.view = c.truth
	return true
}

// commit is the store's side of a write that was decided on basis.
func (w *world) commit(basis *meta.View, change *meta.Change) bool {
	if w.defect == noFence {
		basis = w.truth
	}
	_, err := meta.Write(context.Background(), w.store, basis, change)
	if errors.Is(err, meta.ErrStale) {
		w.tally["writes fenced"]++
		return false
	}
	if err != nil {
		w.failf("the store refused a write: %w", err)
		return false
	}
	before := w.table()
	w.publish(w.truth.Apply(change))
	w.traceChange(change)
	w.checkRecords(before)
	return true
}

func (w *world) traceChange(change *meta.Change) {
	if w.trace != nil {
		text, _ := json.Marshal(change)
		w.logf("stored %s", text)
	}
}

// defect is a mistake that is planted to show that the invariants notice it.
type defect int

const (
	noDefect defect = iota
	// noFence stores a change whatever has been stored since it was decided.
	noFence
	// lateSuccessor starts each next segment one offset after the last one's end.
	lateSuccessor
	// earlyDone marks a segment DONE as soon as its end is agreed.
	earlyDone
	// keptInput leaves one input of a merge in view.
	keptInput
	// ignoredDelete commits a rewrite although rows have been deleted from its inputs since it read them.
	ignoredDelete
)

func (d defect) spoil(w *world, change *meta.Change) {
	if d == noDefect || change.Empty() {
		return
	}
	for _, s := range change.Table(tableID).Segments {
		switch {
		case d == lateSuccessor && s.Status == meta.InProgress:
			s.Stream.Start = strconv.Itoa(number(s.Stream.Start) + 1)
		case d == earlyDone && s.Status == meta.Committing:
			s.Status, s.Hash = meta.Done, newFile(s.Name, w.rowsOf(s)).hash
		}
	}
}
