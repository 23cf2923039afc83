package live

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/keys"
)

// maxAhead is how far beyond the present a time may lie and still move a TTL. A zone written as UTC stays within it.
const maxAhead = 24 * time.Hour

// keyFollower keeps a keys.Index in step with the segments of an upsert or dedup partition. The index covers them
// in order, up to the first that is incomplete. Queries read a segment through the content that the index is bound to,
// so rows and bitmaps always belong together, whatever is being swapped meanwhile.
type keyFollower struct {
	table     *Table
	partition *partition
	wake      wakeup
	changed   signal

	// These belong to the goroutine in follow.
	shape          string
	ignoreSnapshot bool
	restoring      *keys.Snapshot // from disk, while its segments are being loaded
	unsaved        *keys.Snapshot // captured, until its segments are committed

	mu     sync.Mutex // taken after Table.mu, if both are
	index  *keys.Index
	bound  map[int]*content // by sequence, each with a reference
	last   int              // the highest of them
	broken bool             // the index has seen rows that were not stored
}

func keyRules(spec Spec) *keys.Rules {
	table := spec.Config
	rules := &keys.Rules{Schema: table.Columns(spec.Schema), Key: spec.Schema.PrimaryKey, Upsert: table.Upsert, Dedup: table.Dedup}
	var toMillis func(format.Value) (int64, error)
	if table.Upsert != nil {
		toMillis = spec.clock(table.Upsert.Comparison[0])
	} else {
		toMillis = spec.clock(table.Dedup.TimeColumn)
	}
	if toMillis != nil {
		var horizon int64 // spares a look at the clock for each row
		rules.Plausible = func(v format.Value) bool {
			millis, err := toMillis(v)
			if millis > horizon {
				horizon = time.Now().Add(maxAhead).UnixMilli()
			}
			return err == nil && millis <= horizon
		}
	}
	return rules
}

func newKeyFollower(t *Table, p *partition) *keyFollower {
	k := &keyFollower{table: t, partition: p, wake: newWakeup(), last: -1}
	t.running.Go(k.follow)
	return k
}

// store applies a batch to the keys and appends what is left of it to rows, as one step for queries.
// It waits until the index has reached that segment.
func (k *keyFollower) store(ctx context.Context, sequence int, rows *content, rules *keys.Rules, batch vector.Batch) (err error) {
	stored := false
	waited := k.changed.until(ctx, func() bool {
		k.mu.Lock()
		defer k.mu.Unlock()
		stored = !k.broken && k.last == sequence && k.bound[sequence] == rows
		if stored {
			err = k.admit(rows, rules, batch)
		}
		return stored
	})
	if damage, ok := errors.AsType[*damagedRows](err); ok {
		damage.content.damaged(damage.error)
	}
	return errors.Join(waited, err)
}

// damagedRows carries damage out from under the lock, since a quarantine needs the table's.
type damagedRows struct {
	error
	content *content
}

func (k *keyFollower) admit(rows *content, rules *keys.Rules, batch vector.Batch) error {
	admitted, outcome, err := k.index.Admit(rules, batch)
	if err == nil && admitted.Len() > 0 {
		err = rows.mutable.Append(admitted)
	}
	if err == nil {
		k.table.counters.addKeys(outcome)
		return nil
	}
	k.broken = true
	k.wake.send()
	if unread, ok := errors.AsType[*keys.ReadError](err); ok && k.bound[unread.Sequence].file != nil {
		return &damagedRows{err, k.bound[unread.Sequence]}
	}
	return err
}

// addTo adds the picks, all of this partition, to a snapshot. The caller holds Table.mu.
func (k *keyFollower) addTo(s *Snapshot, picks []pick) {
	k.mu.Lock()
	defer k.mu.Unlock()
	blocker, gap := k.firstGap()
	for i := 0; gap == nil && i < len(picks); i++ {
		blocker, gap = picks[i].replica, k.gapOf(picks[i].replica, picks[i].rows)
	}
	if gap != nil {
		s.miss(picks, blocker, gap)
		return
	}
	for _, p := range picks {
		if c := k.bound[p.sequence]; c != nil {
			s.hold(p.replica, c, k.index.Applied(p.sequence)).Valid = k.index.Valid(p.sequence)
		}
	}
}

// gap returns the first segment that keeps the partition from answering, if any. The caller holds Table.mu.
func (k *keyFollower) gap() (*replica, *gap) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.firstGap()
}

func (k *keyFollower) firstGap() (*replica, *gap) {
	for _, r := range k.partition.replicas {
		if gap := k.gapOf(r, r.segment.size()); gap != nil {
			return r, gap
		}
	}
	return nil, nil
}

var keysLoading = &gap{cause: "is having its keys loaded", transient: true}

func (k *keyFollower) gapOf(r *replica, rows int) *gap {
	if gap := r.gap(rows); gap != nil {
		return gap
	}
	switch bound := k.bound[r.sequence]; {
	case k.broken:
		return keysLoading
	case bound == nil && (r.content == nil || r.content.rows() == 0):
		return nil
	case bound == nil || rows != unbounded && k.index.Applied(r.sequence) < min(rows, r.content.rows()):
		return keysLoading
	}
	return nil
}

func (t *Table) sumOverKeys(measure func(*keys.Index) int) (sum int64) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, p := range t.partitions {
		p.keys.mu.Lock()
		if p.keys.index != nil {
			sum += int64(measure(p.keys.index))
		}
		p.keys.mu.Unlock()
	}
	return sum
}
