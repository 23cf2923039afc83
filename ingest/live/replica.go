package live

import (
	"context"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/format"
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
	Reload  int
	Problem string
}

// replica is this server's copy of one segment. A worker goroutine runs while the copy is not as its record asks,
// one job at a time, so nothing else touches the segment's files.
type replica struct {
	table *Table
	name  string
	wake  wakeup // tells the worker that the record changed

	describe func(column string) []format.Value // virtualColumn, bound once so that a snapshot need not allocate

	// The rest is guarded by Table.mu.
	partition *partition // nil for an uploaded segment
	sequence  int
	segment   Segment
	gone      bool // the record was deleted

	content     *content
	found       []localFile // on disk and not loaded
	quarantined *content    // damaged, and yet to be moved away
	problem     error
	warned      time.Time // when it was last logged
	reported    Status

	recovering bool // queries may once have seen rows that have not been read again yet
	awaited    bool // by Table.Ready
	reingest   bool // it is to be replayed without waiting for another server
	lost       bool // its committed file can be had only by replaying the stream
	released   bool // the permit to consume
	reloaded   int  // the latest reload that the content satisfies
	refetched  int  // the latest reload that need not fetch the file again
	uploaded   bool // for the present request to repair

	working bool
	cancel  context.CancelFunc // ends the present job
}

// edit changes the replica's guarded fields, and acts on the result.
func (r *replica) edit(change func()) {
	r.table.mu.Lock()
	defer r.table.mu.Unlock()
	change()
	r.announce()
}

// known returns the segment's record, and the content that answers for it.
func (r *replica) known() (Segment, *content) {
	r.table.mu.RLock()
	defer r.table.mu.RUnlock()
	return r.segment, r.content
}

// replace makes c answer queries, taking over the caller's reference. The caller holds Table.mu.
func (r *replica) replace(c *content) {
	r.content.release()
	r.content = c
	r.announce()
}

// changed sets the worker going after news from outside. The caller holds Table.mu.
func (r *replica) changed() {
	r.announce()
	r.uploaded = r.uploaded && r.segment.Repair
	switch {
	case r.working:
		r.wake.send()
	case r.nextJob() == nil:
		r.rest()
	case r.table.ctx.Err() == nil:
		r.working = true
		r.table.running.Go(r.work)
	}
}

func (r *replica) cancelJob() {
	if r.cancel != nil {
		r.cancel()
	}
}

// announce tells all who depend on the replica how it stands. The caller holds Table.mu.
func (r *replica) announce() {
	if p := r.partition; p != nil {
		p.coordinator.set(r.sequence, r.stage())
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
	case !r.segment.Assigned || r.content != nil && r.content.file != nil:
		return settled
	case r.content == nil && r.segment.Done:
		return absent
	case r.released:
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
		s = Status{State: Online, Hash: c.hash, Bytes: c.file.Summary().Bytes, Reload: r.reloaded}
	case c != nil && !r.recovering:
		s.State = Consuming
	case r.problem != nil:
		s.State = Failed
	}
	if r.problem != nil {
		s.Problem = r.problem.Error()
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
		r.problem = err
	})
}

// A job brings a replica one step closer to its record.
type job func(context.Context) error

// nextJob returns nil if there is nothing to do. The caller holds Table.mu.
func (r *replica) nextJob() job {
	switch s := &r.segment; {
	case r.quarantined != nil:
		return r.moveDamagedFile
	case !s.Assigned && (r.content != nil || len(r.found) > 0):
		return r.drop
	case !s.Assigned:
		return nil
	case !s.Done:
		return r.complete
	case r.lost:
		return r.replay
	case r.content == nil || r.content.hash != s.Hash:
		return r.load
	case s.Repair && !s.Stored && !r.uploaded:
		return r.store
	case r.reloaded < s.Reload:
		return r.reload
	}
	return nil
}

func (r *replica) work() {
	for failures := 0; ; {
		ctx, next := r.beginJob()
		if next == nil {
			return
		}
		switch err := next(ctx); {
		case ctx.Err() != nil:
		case err != nil:
			r.setProblem(err)
			r.wake.backOff(ctx, failures)
			failures++
		default:
			r.setProblem(nil)
			failures = 0
		}
	}
}

func (r *replica) beginJob() (ctx context.Context, next job) {
	t := r.table
	t.mu.Lock()
	defer t.mu.Unlock()
	r.cancelJob()
	next = r.nextJob()
	if next == nil || t.ctx.Err() != nil {
		r.rest()
		return nil, nil
	}
	ctx, r.cancel = context.WithCancel(t.ctx)
	return ctx, next
}

// rest notes that no worker runs. The caller holds Table.mu.
func (r *replica) rest() {
	r.working, r.cancel = false, nil
	if r.gone {
		delete(r.table.replicas, r.name)
	}
}

// quarantine stops c from answering queries, and has the segment fetched again.
func (r *replica) quarantine(c *content, cause error) {
	r.table.mu.Lock()
	defer r.table.mu.Unlock()
	if r.content != c {
		return
	}
	r.table.log.Error("segment file is damaged", "segment", r.name, "cause", cause)
	r.table.counters.quarantined.Inc()
	r.quarantined, r.problem = c, fmt.Errorf("quarantined: %w", cause)
	r.replace(nil)
	r.cancelJob()
	r.changed()
}

func (r *replica) moveDamagedFile(context.Context) error {
	r.table.mu.RLock()
	file := r.quarantined.localFile
	r.table.mu.RUnlock()
	if err := r.table.host.setAside(r.path(file), damagedDir); err != nil {
		return err
	}
	r.edit(func() { r.quarantined = nil })
	return nil
}

func (r *replica) drop(context.Context) (err error) {
	var files []localFile
	r.edit(func() {
		files = r.found
		if r.content != nil && r.content.file != nil {
			files = append(files, r.content.localFile)
		}
		r.found, r.problem, r.reloaded, r.lost = nil, nil, 0, false
		r.replace(nil)
	})
	for _, file := range files {
		if failure := r.table.host.options.FS.Remove(r.path(file)); failure != nil {
			err = failure
			r.keepTrackOf(file)
		}
	}
	if len(files) > 0 && err == nil { // a file that a power cut brought back would be set aside for good
		err = r.table.host.options.FS.SyncDir(r.table.dir)
	}
	return err
}
