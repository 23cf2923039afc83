package upkeep

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/lineage"
	"github.com/gamaydb/gamay/cluster/meta"
)

// The alerts of retention. docs/monitoring.md says what to do about each.
const (
	RetentionHalted   = "retentionHalted"
	RetentionHeldBack = "retentionHeldBack"
)

// Retention deletes the segments and replacements that have expired.
type Retention struct {
	leader       *leader.Leader
	replacements *lineage.Replacements
	purger       *Purger
	servers      Servers

	running sync.Mutex
	// clockDoubted is when retention first saw the clock jump, by the monotonic clock.
	clockDoubted time.Time
}

// NewRetention returns the retention of a controller.
func NewRetention(l *leader.Leader, replacements *lineage.Replacements, purger *Purger, servers Servers) *Retention {
	return &Retention{leader: l, replacements: replacements, purger: purger, servers: servers}
}

const (
	// clockJump is how far the clock may move between two runs of retention before it is doubted. That leaves room for
	// a node that was off for some days. It is believed again after clockTrial, or when an operator runs retention.
	clockJump  = 7 * 24 * time.Hour
	clockTrial = 24 * time.Hour
)

// Run deletes what has expired, unless the clock has jumped.
func (r *Retention) Run(ctx context.Context) error {
	r.running.Lock()
	last, now := time.UnixMilli(r.leader.View().Clock), r.leader.Now()
	jumped := last.UnixMilli() > 0 && now.Sub(last) > clockJump
	if !jumped || r.clockDoubted.IsZero() {
		r.clockDoubted = time.Now()
	}
	halted := jumped && time.Since(r.clockDoubted) < clockTrial
	r.running.Unlock()
	if halted {
		r.leader.Alert(RetentionHalted, nil, fmt.Errorf("the clock says %s, but retention last ran at %s: if the clock is right, "+
			"run /periodictask/run?taskname=RetentionManager", now.UTC().Format(time.RFC3339), last.UTC().Format(time.RFC3339)))
		return nil
	}
	return r.RunNow(ctx)
}

// RunNow deletes what has expired, and believes the clock.
func (r *Retention) RunNow(ctx context.Context) error {
	r.running.Lock()
	defer r.running.Unlock()
	r.leader.Alert(RetentionHalted, nil, nil)
	_, err := r.leader.Update(ctx, func(_ *meta.View, change *meta.Change) error {
		change.Clock = r.leader.Now().UnixMilli()
		return nil
	})
	if err != nil {
		return err
	}
	err = r.leader.EachTable(func(t *meta.Table) error {
		defer r.leader.AwaitKeyChanges(ctx, t)
		return errors.Join(r.replacements.Expire(ctx, t), r.expireSegments(ctx, t))
	})
	return errors.Join(err, r.purger.Purge(ctx))
}
