package controller

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/upkeep"
	"github.com/gamaydb/gamay/internal/refusal"
)

// startTasks starts the background work, which goes on until ctx ends.
func (c *Controller) startTasks(ctx context.Context) {
	every := func(interval time.Duration, what string, task func(context.Context) error) {
		c.running.Go(func() { c.leader.Every(ctx, interval, what, task) })
	}
	c.running.Go(func() { c.supervisor.run(ctx) })
	c.running.Go(func() { c.watchStreams(ctx) })
	every(2*time.Second, "move segments between tiers", c.tiering.Run)
	every(5*time.Second, "check files that replicas cannot fetch", c.auditor.CheckTroubled)
	every(10*time.Second, "enforce storage quotas", func(ctx context.Context) error { return upkeep.EnforceQuotas(ctx, c.leader) })
	every(5*time.Minute, "apply retention", c.retention.Run)
	every(15*time.Minute, "audit the deep store", c.auditor.Run)
}

func (c *Controller) watchStreams(ctx context.Context) {
	d := &discovery{leader: c.leader, streams: c.streams}
	defer d.close()
	c.leader.Every(ctx, 5*time.Second, "look for new partitions", func(ctx context.Context) error {
		d.discoverAll(ctx)
		return nil
	})
}

// tasks returns the periodic tasks under Pinot's names.
func (c *Controller) tasks() map[string]func(context.Context) error {
	return map[string]func(context.Context) error{
		"RetentionManager":                 c.retention.RunNow,
		"RealtimeSegmentValidationManager": c.sweep,
		"OfflineSegmentValidationManager":  c.sweep,
		"SegmentRelocator":                 c.tiering.Run,
		"SegmentStatusChecker":             c.auditor.Run,
	}
}

// TaskNames returns the names that RunTask takes.
func (c *Controller) TaskNames() []string { return slices.Sorted(maps.Keys(c.tasks())) }

// RunTask runs a periodic task now, for every table, and waits for it.
func (c *Controller) RunTask(ctx context.Context, name string) error {
	task := c.tasks()[name]
	switch {
	case task == nil:
		return refusal.NotFound.Errorf("there is no periodic task %q: use one of %s", name, strings.Join(c.TaskNames(), ", "))
	case !c.leader.Leading():
		return leader.ErrNotLeader
	}
	return c.leader.Settle(ctx, task(ctx))
}

func (c *Controller) sweep(ctx context.Context) error {
	d := &discovery{leader: c.leader, streams: c.streams}
	defer d.close()
	d.discoverAll(ctx)
	_, err := c.supervisor.repairTables(ctx, nil)
	return err
}
