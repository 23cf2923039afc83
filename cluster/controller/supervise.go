package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/repair"
)

// supervisor takes the lead when it is free, and while leading keeps every table whole.
type supervisor struct {
	leader       *leader.Leader
	commits      *Commits
	replaceAfter time.Duration
	downtimes    downtimes
	fillings     sync.Map // the ids of the tables that this controller's statements are filling
}

const (
	// Repairs start from a change of the view, but no more often than repairInterval. Those that depend on time start from a
	// tick, and the sweep looks at every segment in case something was missed.
	repairInterval = 10 * time.Millisecond
	tickInterval   = time.Second
	sweepInterval  = 5 * time.Minute
)

func (su *supervisor) run(ctx context.Context) {
	tick, sweep := time.NewTicker(tickInterval), time.NewTicker(sweepInterval)
	defer tick.Stop()
	defer sweep.Stop()
	last := map[string]checked{}
	for ctx.Err() == nil {
		_, changed := su.leader.Cache.Watch()
		err := su.campaign(ctx)
		if err == nil && su.leader.Leading() {
			last, err = su.repairTables(ctx, last)
		} else {
			clear(last)
		}
		if err != nil && ctx.Err() == nil {
			su.leader.Log.Warn("cannot look after the cluster", "error", err)
			changed = nil
		}
		select {
		case <-changed:
			time.Sleep(repairInterval)
		case <-tick.C:
			for id, was := range last {
				last[id] = checked{conditions: was.conditions}
			}
		case <-sweep.C:
			clear(last)
			_ = su.commits.prune(ctx) // the next sweep tries again
		case <-ctx.Done():
		}
	}
}

// campaign takes the lead if it is free. As the leader it then drops the tables whose creation broke off, and makes
// members of the servers that have joined.
func (su *supervisor) campaign(ctx context.Context) error {
	if err := su.leader.Campaign(ctx); err != nil || !su.leader.Leading() {
		return err
	}
	if err := su.dropUnfilled(ctx); err != nil || len(newMembers(su.leader.View())) == 0 {
		return err
	}
	_, err := su.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		change.Members = newMembers(v)
		return nil
	})
	return err
}

// newMembers returns records for the running servers that have none. Each takes the lowest group number that is free.
func newMembers(v *meta.View) map[string]*meta.Member {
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
	table      *meta.Table
	conditions string
}

func (su *supervisor) repairTables(ctx context.Context, last map[string]checked) (now map[string]checked, err error) {
	view := su.leader.View()
	seen := su.observe(view)
	servers := describeServers(view, seen)
	now = map[string]checked{}
	for _, t := range view.Tables() {
		state := checked{t, fmt.Sprint(t.CurrentSpec, servers)}
		seen.FullScan = state.conditions != last[t.ID].conditions
		if state != last[t.ID] {
			if failure := su.repair(ctx, t.ID, seen); failure != nil {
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
		fmt.Fprintln(&text, m.ID, m.Drained, v.Instance(m.ID) != nil, seen.NeedsFailover(m.ID), seen.Lost(m.ID))
	}
	return text.String()
}

// repair writes a table's repairs until there are none. It plans outside the turn to write, so that a long look at
// a whole table holds up no commit.
func (su *supervisor) repair(ctx context.Context, tableID string, seen repair.Observed) error {
	for {
		view, plan := su.leader.View(), &meta.Change{}
		t := view.TableByID(tableID)
		if t == nil {
			return nil
		}
		repair.Plan(view, t, seen, plan)
		if plan.Empty() {
			return nil
		}
		_, err := su.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
			latest := v.TableByID(tableID)
			if latest == t {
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

func (su *supervisor) observe(v *meta.View) repair.Observed {
	su.downtimes.mu.Lock()
	defer su.downtimes.mu.Unlock()
	now, down := su.leader.Now(), map[string]time.Time{}
	for _, m := range v.Members() {
		if v.Instance(m.ID) != nil {
			continue
		}
		down[m.ID] = su.downtimes.since[m.ID]
		if down[m.ID].IsZero() {
			down[m.ID] = now
			su.leader.Log.Warn("server is down", "server", m.ID, "replaceAfter", su.replaceAfter)
		}
	}
	for id, since := range su.downtimes.since {
		if v.Instance(id) != nil {
			su.leader.Log.Info("server is back", "server", id, "after", now.Sub(since).Round(time.Second))
		}
	}
	su.downtimes.since = down
	return repair.Observed{Now: now, Down: down, ReplaceAfter: su.replaceAfter}
}

// consumersTimeout bounds the wait for servers to start consuming. One that cannot keeps trying, and shows why.
const consumersTimeout = 10 * time.Second

// awaitConsuming opens the segments that a table lacks, and waits for their running servers to take them up.
func (su *supervisor) awaitConsuming(ctx context.Context, tableID string) {
	ctx, cancel := context.WithTimeout(ctx, consumersTimeout)
	defer cancel()
	if su.campaign(ctx) != nil || su.repair(ctx, tableID, su.observe(su.leader.View())) != nil {
		return // the table is stored, and the supervisor will get to it
	}
	_, _ = su.leader.Cache.Await(ctx, func(v *meta.View) bool {
		t := v.TableByID(tableID)
		return t == nil || t.Switching == nil && !slices.ContainsFunc(t.Partitions(), func(p *meta.Partition) bool {
			s := t.Segment(p.Consuming)
			return s != nil && (s.Spec != t.CurrentSpec || slices.ContainsFunc(s.Servers, func(server string) bool {
				return v.Instance(server) != nil && t.Replica(s.Name, server).State == meta.Offline
			}))
		})
	})
}
