package leader

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Update writes a change as the leader. The write only succeeds on the view that decide saw, so the check fences it.
func (l *Leader) Update(ctx context.Context, decide func(*meta.View, *meta.Change) error) (*meta.View, error) {
	return l.Cache.Update(ctx, func(v *meta.View, change *meta.Change) error {
		if v.Leader != l.Self {
			return ErrNotLeader
		}
		return decide(v, change)
	})
}

// Fence returns a view that was the latest after the call began, in which this controller leads.
// No write that it gave up on earlier can land after that.
func (l *Leader) Fence(ctx context.Context) (*meta.View, error) {
	return l.Update(ctx, func(_ *meta.View, change *meta.Change) error {
		change.Leader = &l.Self
		return nil
	})
}

// UpdateTable is Update for one table, which fails if that has been dropped meanwhile.
func (l *Leader) UpdateTable(ctx context.Context, t *meta.Table, decide func(*meta.Table, *meta.TableChange) error) error {
	_, err := l.Update(ctx, func(v *meta.View, change *meta.Change) error {
		latest := v.TableByID(t.ID)
		if latest == nil {
			return meta.NoSuchTable(t.Name())
		}
		return decide(latest, change.Table(t.ID))
	})
	return err
}

// UpdateInBatches calls UpdateTable until decide has nothing more to write.
func (l *Leader) UpdateInBatches(ctx context.Context, t *meta.Table, decide func(*meta.Table, *meta.TableChange) error) error {
	for more := true; more; {
		err := l.UpdateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
			err := decide(t, change)
			more = change.Len() > 0
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// EachTable does a task for every table. That it fails for one which was dropped meanwhile is no error.
func (l *Leader) EachTable(task func(*meta.Table) error) (err error) {
	for _, t := range l.View().Tables() {
		if failure := task(t); l.View().TableByID(t.ID) != nil {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// BarrierTimeout is how long a call waits for a node that may be frozen.
const BarrierTimeout = 3 * time.Second

// Settle returns err, after letting the other nodes see what a call has done if it succeeded.
func (l *Leader) Settle(ctx context.Context, err error) error {
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, BarrierTimeout)
		defer cancel()
		l.Cache.Barrier(ctx)
	}
	return err
}

// Half returns the table of the given type that a name stands for.
func (l *Leader) Half(name string, want config.TableType) (*meta.Table, error) {
	raw, given := config.SplitName(name)
	if given != "" && given != want {
		return nil, refusal.Invalid.Errorf("table %s is not of type %s, which this call needs", name, want)
	}
	t := l.View().Table(config.JoinName(raw, want))
	if t != nil {
		return t, nil
	}
	return nil, meta.NoSuchTable(config.JoinName(raw, want))
}

// NewID returns 80 random bits, in a form that suits a file name on any filesystem.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }
