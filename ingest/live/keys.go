package live

import (
	"context"
	"errors"
	"sync"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/keys"
)

// keyFollower keeps a keys.Index in step with the segments of an upsert or dedup partition. The index starts from the
// partition's checkpoint, and covers the segments in order, up to the first that is incomplete. Queries read a segment
// through the content that the index is bound to, so rows and bitmaps always belong together, whatever is being
// swapped meanwhile.
type keyFollower struct {
	table     *Table
	partition *partition
	wake      wakeup
	changed   signal

	// These belong to the goroutine in follow.
	origin    *origin // while its segments are being loaded
	snapshots snapshotCache
	offer     *offer // the latest checkpoint that this server has for the cluster

	mu sync.Mutex // taken after Table.mu, if both are
	keyState
}

// keyState is an index, and how far it has come. Only the goroutine in follow changes it, apart from broken.
type keyState struct {
	index *keys.Index
	shape string
	bound map[int]*content // by sequence, each with a reference
	// last is the highest sequence number that has been bound, and full says that it has all of its rows.
	last   int
	full   bool
	broken bool // the index has seen rows that were not stored

	version int // of the partition's key history
	// base is the hash of the committed checkpoint that the index agrees with, and made has those of later ones that
	// were taken from it. The segments before covered can be had only as their committed files.
	base    string
	made    map[string]bool
	covered int

	// deletesVersion is that of the deleted rows which it has erased. erasedBefore is like covered, for those.
	deletesVersion, erasedBefore int
}

// agreesWith reports whether the index has passed through the state of a checkpoint.
func (s *keyState) agreesWith(checkpoint string) bool {
	return checkpoint == s.base || s.made[checkpoint]
}

// keyRules are a spec's rules, with their shape worked out.
type keyRules struct {
	keys.Rules
	shape string
}

func newKeyRules(spec Spec) *keyRules {
	table := spec.Config
	rules := keys.Rules{Schema: table.Columns(spec.Schema), Key: spec.Schema.PrimaryKey, Upsert: table.Upsert, Dedup: table.Dedup}
	return &keyRules{rules, rules.Shape()}
}

func newKeyFollower(t *Table, p *partition) *keyFollower {
	k := &keyFollower{table: t, partition: p, wake: newWakeup()}
	t.running.Go(k.follow)
	return k
}

// errCovered says that a segment cannot be consumed against the keys as they were, since a checkpoint has replaced them.
var errCovered = errors.New("its rows depend on others that have been deleted, so only its committed file will do")

// store applies a batch to the keys and appends what is left of it to rows, as one step for queries.
// It waits until the index has reached that segment.
func (k *keyFollower) store(ctx context.Context, sequence int, rows *content, rules *keyRules,
	batch vector.Batch) (refused []keys.Refusal, err error) {
	waited := k.changed.until(ctx, func() bool {
		k.mu.Lock()
		defer k.mu.Unlock()
		bound := k.bound[sequence] == rows && !k.broken
		switch {
		case bound && (k.last > sequence || k.full):
			// The segment has all of its agreed rows, so the messages up to its end give none.
		case bound && k.shape == rules.shape:
			refused, err = k.admit(rows, rules, batch)
		case sequence < max(k.covered, k.erasedBefore):
			err = errCovered
		default:
			return false
		}
		return true
	})
	if damage, ok := errors.AsType[*damagedRows](err); ok {
		damage.content.damaged(damage.error)
	}
	return refused, errors.Join(waited, err)
}

// damagedRows carries damage out from under the lock, since a quarantine needs the table's.
type damagedRows struct {
	error
	content *content
}

func (k *keyFollower) admit(rows *content, rules *keyRules, batch vector.Batch) ([]keys.Refusal, error) {
	k.keepShown(rows.unfinished)
	admitted, outcome, err := k.index.Admit(&rules.Rules, batch)
	unread, isUnread := errors.AsType[*keys.ReadError](err)
	if err != nil && !isUnread {
		return nil, err
	}
	if err == nil && admitted.Len() > 0 {
		err = rows.mutable.Append(admitted)
	}
	if err == nil {
		k.table.counters.addKeys(outcome)
		return outcome.Refused, nil
	}
	k.broken = true
	k.wake.send()
	if isUnread && k.bound[unread.Sequence].file != nil {
		return nil, &damagedRows{err, k.bound[unread.Sequence]}
	}
	return nil, err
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
