package live

import (
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/live/filestore"
	"github.com/gamaydb/gamay/internal/secret"
)

// warnEvery paces the log lines about a problem that lasts.
const warnEvery = time.Minute

// State is what a server has of a segment.
type State uint8

// The states.
const (
	Absent    State = iota // nothing that answers queries yet
	Consuming              // rows in memory
	Online                 // a file
	Failed                 // nothing, and attempts to get it fail
)

// Status is a server's report on a segment.
type Status struct {
	State   State
	Hash    string // of the file as it was built or fetched, before any reload
	Bytes   int64
	Cold    bool // it is Online without a file, which it fetches for queries
	Reload  int
	Problem string
	Warning string // what is wrong with the partition of an open segment, although nothing holds it back
}

// replica is this server's copy of one segment. A worker goroutine runs while the copy is not as its record asks,
// one job at a time, so nothing else touches the segment's files.
type replica struct {
	table *Table
	name  string

	describe func(column string) []format.Value // virtualColumn, bound once so that a snapshot need not allocate

	// The rest is guarded by Table.mu.
	partition *partition // nil for an uploaded segment
	sequence  int
	segment   Segment
	heard     time.Time // when the record first named its present file
	state     replicaState
	worker    worker

	content     *content
	cold        *coldCopy           // nil outside the cold tier
	found       []filestore.Version // on disk and not loaded
	quarantined *content            // damaged, and yet to be moved away
	problem     error
	warned      time.Time // when it was last logged
	reported    Status

	reloaded  int // the latest reload that the content satisfies
	refetched int // the latest reload that need not fetch the file again
}

// note applies an event to the replica's state. The caller holds Table.mu.
func (r *replica) note(event replicaEvent) { r.state = r.state.after(event) }

func (r *replica) listed() bool     { return r.state.listing != unlisted }
func (r *replica) catchingUp() bool { return r.state.consumption == catchingUp }

// edit changes the replica's guarded fields, and acts on the result.
func (r *replica) edit(change func()) {
	r.table.mu.Lock()
	defer r.table.mu.Unlock()
	change()
	r.publish()
}

// current returns the segment's record, and the content that answers for it.
func (r *replica) current() (Segment, *content) {
	r.table.mu.RLock()
	defer r.table.mu.RUnlock()
	return r.segment, r.content
}

// replace makes c answer queries, taking over the caller's reference. The caller holds Table.mu.
func (r *replica) replace(c *content) {
	r.content.release()
	r.content = c
	r.publish()
}

// publish tells all who depend on the replica how it stands. The caller holds Table.mu.
func (r *replica) publish() {
	if p := r.partition; p != nil {
		if !r.segment.Aside { // another segment may have its number
			p.coordinator.set(r.sequence, r.stage())
		}
		if p.keys != nil {
			p.keys.wake.send()
		}
	}
	if status := r.status(); status != r.reported {
		r.reported = status
		r.table.host.options.Cluster.Report(r.table.id, r.name, status)
	}
	r.table.changed.fire()
}

func (r *replica) stage() stage {
	switch {
	case !r.segment.Assigned || r.content != nil && r.content.file != nil || r.answersCold():
		return settled
	case r.content == nil && r.segment.Done:
		return absent
	case r.state.consumption == released:
		return unbuilt
	}
	return holding
}

func (r *replica) status() (s Status) {
	if !r.segment.Assigned {
		return s
	}
	switch c := r.content; {
	case c != nil && c.file != nil:
		s = Status{State: Online, Hash: c.Hash, Bytes: c.file.Summary().Bytes, Reload: r.reloaded}
	case r.answersCold():
		s = Status{State: Online, Hash: r.cold.hash, Cold: true}
		if r.segment.Cold {
			s.Reload = r.segment.Reload
		}
	case c != nil && !r.catchingUp():
		s.State = Consuming
	case r.problem != nil:
		s.State = Failed
	}
	if r.problem != nil {
		s.Problem = r.problem.Error()
	}
	if r.partition != nil && !r.segment.Closed {
		s.Warning = r.table.warning(r.partition)
	}
	return s
}

// setProblem shows what holds the replica back, or that nothing does.
func (r *replica) setProblem(err error) {
	r.edit(func() {
		if err != nil && (r.problem == nil || time.Since(r.warned) > warnEvery) {
			r.warned = time.Now()
			r.table.log.Warn("segment is held back, and will be tried again", "segment", r.name, "cause", err)
		}
		r.problem = secret.InError(err)
	})
}
