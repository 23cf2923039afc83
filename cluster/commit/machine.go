// Package commit is the lead controller's side of the segment completion protocol: it chooses the offset at which
// a consuming segment ends and the replica that builds it. It does no I/O and reads no clock.
//
// Safety rests on the segment's record alone, which only ever goes from IN_PROGRESS through COMMITTING to DONE, each
// step in one fenced write. What the Machine remembers only decides whose turn it is, so a new leader starts with
// nothing, and a write that fails needs no undoing.
package commit

import (
	"fmt"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
)

const (
	// Lease is how long a winner may stay silent before another replica can take its place. Renewals have no limit.
	Lease = 15 * time.Second
	// holdWindow is how long the first replica to stop waits to hear from the others.
	holdWindow = 3 * time.Second
	// maxCommitting caps a partition's segments without a file, each of which its servers hold in memory.
	maxCommitting = 8
	// backlogRetry is when to ask again at that cap.
	backlogRetry = 100 * time.Millisecond
)

// Machine holds the elections in progress. It is not safe for concurrent use.
type Machine struct {
	compare completion.Compare
	rounds  map[roundKey]*round
	// Aborts counts the winners that lost their turn.
	Aborts int
}

type roundKey struct{ table, segment string }

// New returns a machine that orders offsets with compare.
func New(compare completion.Compare) *Machine {
	return &Machine{compare: compare, rounds: map[roundKey]*round{}}
}

// Step answers a request, given the latest view. If it fills in change, the reply holds only once that is stored.
func (m *Machine) Step(v *meta.View, req completion.Request, now time.Time, change *meta.Change) completion.Reply {
	t := v.TableByID(req.TableID)
	if t == nil {
		return failed("table %s has been dropped", req.Table)
	}
	switch req.Kind {
	case completion.Bookmarked:
		return storeBookmark(t, req, change)
	case completion.CommitCheckpoint:
		return commitCheckpoint(t, req, change)
	case completion.Lost:
		return storeLosses(t, req, now, change)
	case completion.BacklogSettled:
		return settleBacklog(t, req, now, change)
	}
	s := t.Segment(req.Segment)
	switch {
	case s == nil:
		return failed("segment %s has been deleted", req.Segment)
	case !s.AssignedTo(req.Server):
		return failed("segment %s is not assigned to %s", s.Name, req.Server)
	case req.Kind == completion.CommitEnd && (req.File == nil || req.File.Hash == ""):
		return failed("%s describes no file", req.Kind)
	}
	c := call{Request: req, machine: m, view: v, table: t, segment: s, now: now, change: change}
	if s.Complete() {
		delete(m.rounds, roundKey{t.ID, s.Name})
		return c.afterCommit()
	}
	c.round = m.round(t, s, now)
	if s.Status == meta.Committing {
		return c.whileCommitting()
	}
	return c.whileConsuming()
}

// Prune forgets the rounds of segments that are complete or gone.
func (m *Machine) Prune(v *meta.View) {
	for key := range m.rounds {
		if t := v.TableByID(key.table); t == nil || t.Segment(key.segment) == nil || t.Segment(key.segment).Complete() {
			delete(m.rounds, key)
		}
	}
}

func (m *Machine) round(t *meta.Table, s *meta.Segment, now time.Time) *round {
	key := roundKey{t.ID, s.Name}
	r := m.rounds[key]
	if r == nil {
		r = &round{reports: map[string]string{}, stuck: map[string]bool{}}
		m.rounds[key] = r
	}
	if s.Status == meta.Committing && r.offset != s.Stream.End {
		// An earlier leader closed the segment, and its choice gets one lease to show that it is alive.
		r.grant(s.Stream.Committer, s.Stream.End, now)
	}
	return r
}

// round is the election for one segment.
type round struct {
	reports map[string]string // the offset at which each replica has stopped
	stuck   map[string]bool   // replicas that are not waited for
	opened  time.Time         // when the first report came

	winner  string
	offset  string
	expires time.Time
}

func (r *round) grant(server, offset string, now time.Time) {
	r.winner, r.offset, r.expires = server, offset, now.Add(Lease)
}

// call is a request with all that its answer depends on.
type call struct {
	completion.Request
	machine *Machine
	view    *meta.View
	table   *meta.Table
	segment *meta.Segment
	round   *round
	now     time.Time
	change  *meta.Change
}

// afterCommit answers for a segment that is complete. A late replica never replaces the committed file,
// but its copy of the same bytes is welcome if the deep store had none.
func (c *call) afterCommit() completion.Reply {
	end := c.segment.Record().End
	switch {
	case c.Kind == completion.StoppedConsuming || c.Kind == completion.ExtendLease:
		return completion.Reply{Status: completion.Processed}
	case c.Kind == completion.CommitEnd && c.File.Hash == c.segment.Hash:
		if c.segment.Location == "" && c.File.Location != "" {
			stored := c.segment.Edit()
			stored.Location, stored.Repairer = c.File.Location, ""
			c.change.Table(c.table.ID).Segments[stored.Name] = stored
		}
		return completion.Reply{Status: completion.CommitSuccess, Offset: end}
	case c.Kind != completion.CommitEnd && c.Offset == end:
		return completion.Reply{Status: completion.Keep, Offset: end}
	}
	return completion.Reply{Status: completion.Discard, Offset: end}
}

// whileCommitting answers for a segment whose end is fixed. Any replica at that end may supply the file,
// one at a time, which is also how a segment whose bytes were lost comes back.
func (c *call) whileCommitting() completion.Reply {
	end := c.segment.Stream.End
	switch {
	case c.Kind == completion.StoppedConsuming:
		return c.giveUp()
	case c.Offset != end:
		return completion.Reply{Status: completion.Discard, Offset: end}
	case c.Kind == completion.ExtendLease:
		return c.extend()
	case c.leasedToAnother():
		return completion.Reply{Status: completion.Keep, Offset: end}
	case c.Kind == completion.CommitStart:
		return c.lease(completion.CommitContinue)
	case c.Kind == completion.CommitEnd:
		c.finish()
		return completion.Reply{Status: completion.CommitSuccess, Offset: end}
	}
	return c.lease(completion.Commit)
}

func (c *call) whileConsuming() completion.Reply {
	switch c.Kind {
	case completion.StoppedConsuming:
		return c.giveUp()
	case completion.ExtendLease:
		return c.extend()
	case completion.Consumed:
		return c.elect()
	}
	pauseless := c.table.SpecAt(c.segment.Spec).Config.Stream.Pauseless
	switch {
	case !c.isWinner():
		return completion.Reply{Status: completion.Hold, RetryAfter: backlogRetry}
	case c.Kind == completion.CommitStart:
		if pauseless {
			c.close()
		}
		return c.lease(completion.CommitContinue)
	case c.Kind == completion.CommitEnd && !pauseless:
		c.close()
		c.finish()
		return completion.Reply{Status: completion.CommitSuccess, Offset: c.Offset}
	}
	return failed("segment %s is still consuming, and cannot take %s", c.Segment, c.Kind)
}

// elect answers a replica that has stopped. The highest offset wins, so that nobody has rows to take back.
func (c *call) elect() completion.Reply {
	r := c.round
	if c.machine.compare(c.Offset, c.segment.Stream.Start) < 0 {
		return failed("offset %s lies before the start of segment %s", c.Offset, c.Segment)
	}
	if r.opened.IsZero() {
		r.opened = c.now
	}
	r.reports[c.Server] = c.Offset
	delete(r.stuck, c.Server)

	target, silent := c.survey()
	if c.leasedToAnother() {
		target = r.offset
	}
	// Every replica reaches these two limits at the same message.
	foregone := c.Reason == completion.RowLimit || c.Reason == completion.EndOfPartition
	switch remaining := r.opened.Add(holdWindow).Sub(c.now); {
	case c.machine.compare(c.Offset, target) < 0 && !c.isWinner():
		return completion.Reply{Status: completion.CatchUp, Offset: target}
	case c.leasedToAnother():
		return completion.Reply{Status: completion.Hold, Offset: target}
	case silent && !foregone && remaining > 0:
		return completion.Reply{Status: completion.Hold, RetryAfter: min(remaining, time.Second)}
	case len(c.table.Partition(c.segment.Stream.Partition).Committing) >= maxCommitting:
		return completion.Reply{Status: completion.Hold, RetryAfter: backlogRetry, Cause: "too many segments are waiting to be built"}
	}
	return c.lease(completion.Commit)
}

// survey returns the highest offset that a working replica has reported, and whether any has yet to report.
func (c *call) survey() (highest string, silent bool) {
	highest = c.Offset
	for _, server := range c.segment.Servers {
		offset, reported := c.round.reports[server]
		switch {
		case c.round.stuck[server] || c.view.Instance(server) == nil:
		case !reported:
			silent = true
		case c.machine.compare(offset, highest) > 0:
			highest = offset
		}
	}
	return highest, silent
}

func (c *call) isWinner() bool { return c.round.winner == c.Server && c.round.offset == c.Offset }

func (c *call) leasedToAnother() bool {
	r := c.round
	return r.winner != c.Server && c.now.Before(r.expires) && c.view.Instance(r.winner) != nil && c.segment.AssignedTo(r.winner)
}

// lease makes the caller the winner, or renews it.
func (c *call) lease(status completion.Status) completion.Reply {
	if c.round.winner != "" && !c.isWinner() {
		c.machine.Aborts++
	}
	c.round.grant(c.Server, c.Offset, c.now)
	return completion.Reply{Status: status, Offset: c.Offset, Lease: Lease}
}

func (c *call) extend() completion.Reply {
	if !c.isWinner() {
		return completion.Reply{Status: completion.Hold}
	}
	return c.lease(completion.Processed)
}

// giveUp stops waiting for a replica that is stuck, and ends its turn if it has one.
func (c *call) giveUp() completion.Reply {
	c.round.stuck[c.Server] = true
	if c.round.winner == c.Server {
		c.round.winner = ""
		c.machine.Aborts++
	}
	return completion.Reply{Status: completion.Processed}
}

func failed(format string, args ...any) completion.Reply {
	return completion.Reply{Status: completion.Failed, Cause: fmt.Sprintf(format, args...)}
}
