package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
)

// Spec is a schema and a table config that were in force together.
type Spec struct {
	Number int
	Schema *config.Schema
	Config *config.Table
}

// Segment is what the cluster has recorded of a segment.
type Segment struct {
	Name string
	// Assigned says that this server is to hold it.
	Assigned bool
	completion.Record
	Created time.Time
	Times   *completion.TimeRange
	// Stored says that the deep store has the file.
	Stored bool
	// Spec is what it is built with. Once it is Done, only the number need be set.
	Spec Spec
	// Stream is nil for a segment that was uploaded.
	Stream *StreamRange
	// Repair asks this server to replay the segment if it is not Done, or else to store its file.
	Repair bool
	// Reload is the number of the latest request to rebuild it with the current Spec; Refetch starts from a fresh copy.
	Reload  int
	Refetch bool
}

// concerns reports whether a table keeps the record: a tail has to know of the segments that lie elsewhere.
func (s *Segment) concerns() bool { return s.Assigned || s.Stream != nil }

func (s *Segment) sequence() int {
	if s.Stream == nil {
		return -1
	}
	return s.Stream.Sequence
}

// StreamRange says where a segment's messages begin, and when it is to end.
type StreamRange struct {
	Partition, Sequence int
	Start, Fingerprint  string
	FlushRows           int
	ForceCommit         bool
}

// Table is the live set of segments of one table.
type Table struct {
	host     *Host
	id, name string
	dir      string
	opened   time.Time
	log      *slog.Logger
	counters counters
	streams  streams
	rejected rejectedList

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	changed signal // whenever a snapshot might miss less

	// mu also guards the fields of replicas and partitions that say so.
	mu         sync.RWMutex
	spec       Spec
	replicas   map[string]*replica
	partitions map[int]*partition
}

// partition is the segments of one stream partition.
type partition struct {
	id          int
	replicas    []*replica // by sequence; guarded by Table.mu
	coordinator consumerCoordinator
	keys        *partitionKeys // nil without upsert or dedup
	spare       spareFetcher
	progress    progress
}

// OpenTable starts to hold a table's segments, beginning with the files that an earlier run left.
// It reorders segments.
func (h *Host) OpenTable(id string, spec Spec, segments []Segment) (*Table, error) {
	name := spec.Config.NameWithType()
	t := &Table{
		host: h, id: id, name: name, dir: filepath.Join(h.tablesDir(), id), opened: time.Now(),
		log: h.options.Logger.With("table", name), counters: newCounters(h.options.Metrics, name),
		spec: spec, replicas: make(map[string]*replica, len(segments)), partitions: map[int]*partition{},
	}
	found, err := t.takeStock(segments)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", name, err)
	}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.streams.start(t)
	slices.SortFunc(segments, func(a, b Segment) int { return a.sequence() - b.sequence() }) // so that each joins at the end
	t.mu.Lock()
	for _, s := range segments {
		if s.concerns() || found[s.Name] != nil {
			r := t.record(s)
			r.found, r.recovering, r.awaited = found[s.Name], !s.Closed, s.Assigned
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

// Update brings news, all of one moment: the current spec, segments that are new or changed, and ones that are gone.
func (t *Table) Update(spec Spec, segments []Segment, gone []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if spec.Number != t.spec.Number {
		t.retryAbandoned()
	}
	t.spec = spec
	var touched []*replica
	for _, s := range segments {
		if s.concerns() {
			touched = append(touched, t.record(s))
		} else {
			gone = append(gone, s.Name)
		}
	}
	for _, name := range gone {
		if r := t.replicas[name]; r != nil && !r.gone {
			t.forget(r)
			touched = append(touched, r)
		}
	}
	for _, r := range touched {
		r.changed()
	}
	t.streams.housekeeping.send()
}

// retryAbandoned starts unrecoverable segments over, since a new config may accept their loss.
func (t *Table) retryAbandoned() {
	for _, r := range t.replicas {
		if errors.Is(r.problem, errUnrecoverable) {
			r.reingest = true
			r.cancelJob()
		}
	}
}

// record notes what is known of a segment, and cancels work that it makes pointless.
func (t *Table) record(s Segment) *replica {
	r := t.replicas[s.Name]
	switch {
	case r == nil:
		r = &replica{table: t, name: s.Name, gone: true, wake: newNudge()}
		r.describe = r.virtualColumn
		t.replicas[s.Name] = r
	case !r.gone && !r.segment.Assigned:
		r.recovering = !s.Closed // another server may have shown its rows
	case !s.Assigned || r.segment.Done && r.segment.Hash != s.Hash:
		r.cancelJob()
	}
	if r.gone && s.Stream != nil {
		r.partition, r.sequence = t.partition(s.Stream.Partition), s.Stream.Sequence
		r.partition.replicas = slices.Insert(r.partition.replicas, r.partition.from(r.sequence), r)
	}
	r.segment, r.gone = s, false
	return r
}

func (t *Table) forget(r *replica) {
	r.gone, r.segment.Assigned = true, false
	r.cancelJob()
	if p := r.partition; p != nil {
		i := p.from(r.sequence)
		i += slices.Index(p.replicas[i:], r)
		p.replicas = slices.Delete(p.replicas, i, i+1)
	}
}

func (t *Table) partition(id int) *partition {
	p := t.partitions[id]
	if p == nil {
		p = &partition{id: id}
		t.partitions[id] = p
		if t.spec.Config.Keyed() {
			p.keys = startKeys(t, p)
		}
	}
	return p
}

// from returns the place in replicas of the first segment with at least this sequence number.
func (p *partition) from(sequence int) int {
	i, _ := slices.BinarySearchFunc(p.replicas, sequence, func(r *replica, sequence int) int { return r.sequence - sequence })
	return i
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
	r.reingest = true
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
		p.spare.put(nil)
	}
}

// Drop closes the table and deletes its files. Its reports go last, since they keep the table from being forgotten.
func (t *Table) Drop() error {
	t.stop()
	defer t.release()
	t.counters.remove()
	return t.host.Erase(t.id)
}
