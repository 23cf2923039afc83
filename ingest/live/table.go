package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/ingest/live/filestore"
)

// Table is the live set of segments of one table.
type Table struct {
	host     *Host
	id       string
	name     *tableName
	folder   filestore.Folder
	opened   time.Time
	log      *slog.Logger
	counters counters
	streams  streams
	rejected rejects
	checkers atomic.Pointer[checkerPool]

	replacing atomic.Pointer[replacingPush]

	streamPartitions partitionList

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	changed signal // whenever a snapshot might miss less

	// mu also guards the fields of replicas and partitions that say so.
	mu          sync.RWMutex
	spec        Spec
	unsent      string // why pushed rows are stuck in the log
	replicas    map[string]*replica
	partitions  map[int]*partition
	histories   map[int]History // by partition, with upsert or dedup
	hasDeadRows bool            // by the checkpoint of any partition
	deletes     deleteSets
}

// OpenTable starts to hold a table's segments, beginning with the files that an earlier run left.
// It reorders segments.
func (h *Host) OpenTable(id string, spec Spec, histories map[int]History, segments []Segment) (*Table, error) {
	name := newTableName(spec.Config.NameWithType())
	t := &Table{
		host: h, id: id, name: name, folder: h.files.Folder(id), opened: time.Now(),
		log: name.logger(h.options.Logger), counters: newCounters(h.options.Metrics, name),
		spec: spec, replicas: make(map[string]*replica, len(segments)), partitions: map[int]*partition{},
	}
	found, err := t.recoverFiles(segments)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", name, err)
	}
	t.loadRejects()
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.streams.start(t)
	t.streamPartitions.turn = make(slots, 1)
	slices.SortFunc(segments, func(a, b Segment) int { return a.sequence() - b.sequence() }) // so that each joins at the end
	t.mu.Lock()
	t.setHistories(histories)
	t.noteDeletes()
	for _, s := range segments {
		if s.concerns() || found[s.Name] != nil {
			r := t.record(s)
			r.found = found[s.Name]
			if !s.Closed {
				r.note(joinedLate)
			}
			if s.Assigned {
				r.note(assignedAtOpen)
			}
		}
	}
	var onDisk []*replica
	for _, r := range t.replicas {
		r.changed()
		if r.found != nil {
			onDisk = append(onDisk, r)
		}
	}
	t.mu.Unlock()
	if onDisk != nil {
		t.running.Go(func() { t.warmFound(onDisk) })
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tables[id] = t
	return t, nil
}

// Update brings news, all of one moment: the current spec and histories, segments that are new or changed, and ones
// that are gone.
func (t *Table) Update(spec Spec, histories map[int]History, segments []Segment, gone []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if spec.Number != t.spec.Number {
		t.retryAbandoned()
	}
	t.spec = spec
	t.followRename(spec)
	t.setHistories(histories)
	t.noteDeletes()
	var touched []*replica
	for _, s := range segments {
		if s.concerns() {
			touched = append(touched, t.record(s))
		} else {
			gone = append(gone, s.Name)
		}
	}
	for _, name := range gone {
		r := t.replicas[name]
		if r != nil && r.listed() {
			t.forget(r)
			touched = append(touched, r)
		}
	}
	for _, r := range touched {
		r.changed()
	}
	t.streams.cleanupDue.send()
	t.changed.fire()
}

// retryAbandoned starts unrecoverable segments over, since a new config may accept their loss.
func (t *Table) retryAbandoned() {
	for _, r := range t.replicas {
		if errors.Is(r.problem, errUnrecoverable) {
			r.note(reingestOrdered)
			r.worker.cancelJob()
		}
	}
}

// record notes what is known of a segment, and cancels work that it makes pointless.
func (t *Table) record(s Segment) *replica {
	r := t.replicas[s.Name]
	switch {
	case r == nil:
		r = &replica{table: t, name: s.Name, worker: worker{wake: newWakeup()}}
		r.describe = r.virtualColumn
		t.replicas[s.Name] = r
	case r.listed() && !r.segment.Assigned && s.Closed:
		r.note(caughtUp)
	case r.listed() && !r.segment.Assigned:
		r.note(joinedLate) // another server may have shown its rows
	case !s.Assigned || r.segment.Done && r.segment.Hash != s.Hash:
		r.worker.cancelJob()
	}
	if s.Stream != nil {
		t.place(r, &s)
	}
	if r.segment.Hash != s.Hash {
		r.heard = time.Now()
	}
	r.segment = s
	r.noteTier()
	r.note(recorded)
	return r
}

// place has a replica join or leave its partition, as its new record asks.
func (t *Table) place(r *replica, s *Segment) {
	if !r.listed() {
		r.partition, r.sequence = t.partition(s.Stream.Partition), s.Stream.Sequence
	}
	p, was := r.partition, r.listed() && r.segment.inPartition()
	if s.Rewritten {
		p.rewrittenBefore = max(p.rewrittenBefore, r.sequence+1)
	}
	switch {
	case was && s.Aside:
		p.remove(r)
	case !was && !s.Aside:
		p.replicas = slices.Insert(p.replicas, p.from(r.sequence), r)
		if p.unfinishedCatchUp && !s.Closed {
			p.unfinishedCatchUp = false
			r.note(joinedLate)
		}
	}
}

func (t *Table) forget(r *replica) {
	r.segment.Assigned = false
	r.note(recordDeleted)
	r.worker.cancelJob()
	if r.segment.inPartition() {
		r.partition.remove(r)
	}
}

func (t *Table) currentSpec() Spec {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.spec
}

// Reingest has a closed segment replayed and committed, without waiting for another server's file.
// It returns false if the table holds no such segment.
func (t *Table) Reingest(segment string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.replicas[segment]
	if r == nil || !r.segment.Assigned || !r.segment.Closed || r.segment.Done {
		return false
	}
	r.note(reingestOrdered)
	r.changed()
	return true
}

// Close stops the table's work and withdraws its reports. Files are unmapped as their last snapshots are released.
func (t *Table) Close() {
	t.stop()
	t.release()
}

func (t *Table) stop() {
	t.host.mu.Lock()
	delete(t.host.tables, t.id)
	t.host.mu.Unlock()
	t.mu.Lock()
	t.cancel() // under the lock, so that no worker starts after it
	t.mu.Unlock()
	t.running.Wait()
	t.emptyCache()
	t.streams.close()
}

func (t *Table) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.replicas {
		r.segment.Assigned = false
		r.replace(nil)
	}
	for _, p := range t.partitions {
		p.idle.put(nil)
		p.read.close()
	}
}

// Drop closes the table and deletes its files. Its reports go last, since they keep the table from being forgotten.
func (t *Table) Drop() error {
	t.stop()
	defer t.release()
	t.counters.remove()
	return t.host.Erase(t.id)
}
