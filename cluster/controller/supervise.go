package controller

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/repair"
	"github.com/gamaydb/gamay/internal/refusal"
)

const (
	// Repairs start from a change of the view, but no more often than pace. Those that depend on time start from a
	// tick, and the sweep looks at every segment in case something was missed.
	pace          = 10 * time.Millisecond
	tickInterval  = time.Second
	sweepInterval = 5 * time.Minute
)

// supervise takes the lead when it is free, and while leading keeps every table whole.
func (c *Controller) supervise(ctx context.Context) {
	tick, sweep := time.NewTicker(tickInterval), time.NewTicker(sweepInterval)
	defer tick.Stop()
	defer sweep.Stop()
	last := map[string]checked{}
	for ctx.Err() == nil {
		_, changed := c.cache.Watch()
		err := c.campaign(ctx)
		if err == nil && c.Leading() {
			last, err = c.repairTables(ctx, last)
		} else {
			clear(last)
		}
		if err != nil && ctx.Err() == nil {
			c.log.Warn("cannot look after the cluster", "error", err)
			changed = nil
		}
		select {
		case <-changed:
			time.Sleep(pace)
		case <-tick.C:
			for id, was := range last {
				last[id] = checked{circumstances: was.circumstances}
			}
		case <-sweep.C:
			clear(last)
			_, _ = c.update(ctx, func(v *meta.View, _ *meta.Change) error { c.machine.Prune(v); return nil })
		case <-ctx.Done():
		}
	}
}

// campaign takes the lead unless a running controller has it. Of several that try, one write succeeds.
func (c *Controller) campaign(ctx context.Context) error {
	vacant := func(v *meta.View) bool {
		leader, self := v.LiveLeader(), v.Instance(c.self.ID)
		return (leader == nil || leader.Stopping) && self != nil && !self.Stopping
	}
	if vacant(c.cache.View()) {
		view, err := c.cache.Update(ctx, func(v *meta.View, change *meta.Change) error {
			if vacant(v) {
				change.Leader, change.Clock = &c.self, cmp.Or(v.Clock, c.opts.Now().UnixMilli())
			}
			return nil
		})
		c.campaigned.Store(&err)
		if err != nil {
			return err
		}
		if view.Leader == c.self && len(view.Instances("")) > 1 {
			c.log.Info("leading the cluster", "revision", view.Revision)
		}
	}
	if v := c.cache.View(); v.Leader != c.self || len(newcomers(v)) == 0 {
		return nil
	}
	_, err := c.update(ctx, func(v *meta.View, change *meta.Change) error {
		change.Members = newcomers(v)
		return nil
	})
	return err
}

// newcomers returns records for the running servers that have none. Each takes the lowest group number that is free.
func newcomers(v *meta.View) map[string]*meta.Member {
	taken, members := map[int]bool{}, map[string]*meta.Member{}
	for _, m := range v.Members() {
		taken[m.Group] = true
	}
	group := 0
	for _, server := range v.Instances(meta.RoleServer) {
		if v.Member(server.ID) == nil {
			for taken[group] {
				group++
			}
			members[server.ID], taken[group] = &meta.Member{ID: server.ID, Group: group}, true
		}
	}
	return members
}

// checked is the state in which a table was last found whole.
type checked struct {
	table         *meta.Table
	circumstances string
}

func (c *Controller) repairTables(ctx context.Context, last map[string]checked) (now map[string]checked, err error) {
	view := c.cache.View()
	seen := c.observe(view)
	servers := describeServers(view, seen)
	now = map[string]checked{}
	for _, t := range view.Tables() {
		state := checked{t, fmt.Sprint(t.CurrentSpec, servers)}
		seen.Thorough = state.circumstances != last[t.ID].circumstances
		if state != last[t.ID] {
			if failure := c.repair(ctx, t.ID, seen); failure != nil {
				err = fmt.Errorf("table %s: %w", t.Name(), failure)
				continue
			}
		}
		now[t.ID] = state
	}
	return now, err
}

// describeServers returns a text that changes whenever the servers that segments can be placed on do.
func describeServers(v *meta.View, seen repair.Observed) string {
	var text strings.Builder
	for _, m := range v.Members() {
		fmt.Fprintln(&text, m.ID, m.Drained, v.Instance(m.ID) != nil, seen.Stranded(m.ID), seen.Lost(m.ID))
	}
	return text.String()
}

// repair writes a table's repairs until there are none. It plans outside the turn to write, so that a long look at
// a whole table holds up no commit.
func (c *Controller) repair(ctx context.Context, tableID string, seen repair.Observed) error {
	for {
		view, plan := c.cache.View(), &meta.Change{}
		t := view.TableByID(tableID)
		if t == nil {
			return nil
		}
		repair.Plan(view, t, seen, plan)
		if plan.Empty() {
			return nil
		}
		_, err := c.update(ctx, func(v *meta.View, change *meta.Change) error {
			if latest := v.TableByID(tableID); latest == t {
				*change = *plan
			} else if latest != nil {
				repair.Plan(v, latest, seen, change)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// downtimes remembers since when each server has been down, as far as this controller has seen.
type downtimes struct {
	mu    sync.Mutex
	since map[string]time.Time
}

func (c *Controller) observe(v *meta.View) repair.Observed {
	c.downtimes.mu.Lock()
	defer c.downtimes.mu.Unlock()
	now, down := c.opts.Now(), map[string]time.Time{}
	for _, m := range v.Members() {
		if v.Instance(m.ID) != nil {
			continue
		}
		down[m.ID] = c.downtimes.since[m.ID]
		if down[m.ID].IsZero() {
			down[m.ID] = now
			c.log.Warn("server is down", "server", m.ID, "replaceAfter", c.opts.ReplaceAfter)
		}
	}
	for id, since := range c.downtimes.since {
		if v.Instance(id) != nil {
			c.log.Info("server is back", "server", id, "after", now.Sub(since).Round(time.Second))
		}
	}
	c.downtimes.since = down
	return repair.Observed{Now: now, Down: down, ReplaceAfter: c.opts.ReplaceAfter}
}

// every runs a task at an interval while this controller leads.
func (c *Controller) every(ctx context.Context, interval time.Duration, what string, task func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if !c.Leading() {
			continue
		}
		if err := task(ctx); err != nil && ctx.Err() == nil {
			c.log.Warn("cannot "+what, "error", err)
		}
	}
}

// tasks are the periodic tasks under Pinot's names.
var tasks = map[string]func(*Controller, context.Context) error{
	"RetentionManager":                 (*Controller).retainNow,
	"RealtimeSegmentValidationManager": (*Controller).sweep,
	"OfflineSegmentValidationManager":  (*Controller).sweep,
	"SegmentStatusChecker":             (*Controller).auditDeepStore,
}

// TaskNames returns the names that RunTask takes.
func (c *Controller) TaskNames() []string { return slices.Sorted(maps.Keys(tasks)) }

// RunTask runs a periodic task now, for every table, and waits for it.
func (c *Controller) RunTask(ctx context.Context, name string) error {
	switch {
	case tasks[name] == nil:
		return refusal.NotFound.Errorf("there is no periodic task %q: use one of %s", name, strings.Join(c.TaskNames(), ", "))
	case !c.Leading():
		return ErrNotLeader
	}
	return c.settle(ctx, tasks[name](c, ctx))
}

func (c *Controller) sweep(ctx context.Context) error {
	streams := newStreams(c)
	defer streams.close()
	streams.discoverAll(ctx)
	_, err := c.repairTables(ctx, nil)
	return err
}
