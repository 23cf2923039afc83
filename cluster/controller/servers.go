package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/cluster/assign"
	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Servers moves segments between servers, and drains and removes servers.
type Servers struct {
	leader     *leader.Leader
	supervisor *supervisor
}

// Rebalancing describes a rebalance, in Pinot's form.
type Rebalancing struct {
	JobID string `json:"jobId"`
	// Status is NO_OP, DONE or IN_PROGRESS.
	Status      string `json:"status"`
	Description string `json:"description"`
	// Assignment holds the state that each segment is to have, by server.
	Assignment map[string]map[string]meta.State `json:"segmentAssignment,omitempty"`
}

// Rebalance spreads a table evenly over the servers that are not drained, moving as few replicas as it can.
// It records where each belongs and returns. A replica is dropped only once those that take its place serve.
func (sv *Servers) Rebalance(ctx context.Context, table string, dryRun bool) (*Rebalancing, error) {
	view := sv.leader.View()
	tables, err := view.Named(table)
	switch {
	case err != nil:
		return nil, err
	case len(tables) > 1:
		return nil, refusal.Invalid.Errorf("table %s has two halves: give the type", table)
	case !sv.leader.Leading():
		return nil, leader.ErrNotLeader
	}
	t, job := tables[0], newJob(meta.RebalanceJob, sv.leader.Now())
	seen := sv.supervisor.observe(view)
	plan := planRebalance(t, assign.NewPool(view, t, seen.Lost))
	result := &Rebalancing{JobID: job.ID, Assignment: plan.assignment(t)}
	added := plan.added(t)
	switch {
	case plan.changesNothing(t):
		result.Status, result.Description = "NO_OP", "Table is already balanced"
	case dryRun:
		result.Status, result.Description = "DONE", fmt.Sprintf("Dry-run mode: %d replicas would be added", added)
	default:
		result.Status, result.Description = "IN_PROGRESS", fmt.Sprintf("Adding %d replicas", added)
	}
	if dryRun {
		return result, nil
	}
	return result, sv.leader.Settle(ctx, sv.leader.UpdateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		plan.nextBatch(t, change)
		if change.Len() == 0 {
			addJob(t, job, change)
		}
		return nil
	}))
}

// placement says where each unit of a table belongs: partitions in a realtime table, segments in an offline one.
type placement struct {
	partitions map[int][]string
	segments   map[string][]string
}

func planRebalance(t *meta.Table, pool *assign.Pool) placement {
	plan := placement{map[int][]string{}, map[string][]string{}}
	var units []assign.Unit
	switch {
	case t.Pushed():
	case t.Realtime():
		partitions := t.Partitions()
		for _, p := range partitions {
			units = append(units, assign.OfPartition(t, p))
		}
		for i, servers := range pool.Balance(units) {
			plan.partitions[partitions[i].ID] = servers
		}
	default:
		segments := slices.Collect(t.Segments())
		for _, s := range segments {
			units = append(units, assign.OfSegment(t, s))
		}
		for i, servers := range pool.Balance(units) {
			plan.segments[segments[i].Name] = servers
		}
	}
	return plan
}

func (p placement) of(s *meta.Segment) []string {
	servers := p.segments[s.Name]
	if servers != nil {
		return servers
	}
	if s.Stream != nil && p.partitions[s.Stream.Partition] != nil {
		return p.partitions[s.Stream.Partition]
	}
	return s.Staying()
}

func (p placement) assignment(t *meta.Table) map[string]map[string]meta.State {
	states := make(map[string]map[string]meta.State, t.NumSegments())
	for s := range t.Segments() {
		states[s.Name] = map[string]meta.State{}
		for _, server := range p.of(s) {
			states[s.Name][server] = s.Target()
		}
	}
	return states
}

func (p placement) added(t *meta.Table) (replicas int) {
	for s := range t.Segments() {
		for _, server := range p.of(s) {
			replicas += count(!s.AssignedTo(server))
		}
	}
	return replicas
}

func (p placement) changesNothing(t *meta.Table) bool {
	change := new(meta.Change).Table(t.ID)
	p.nextBatch(t, change)
	return change.Len() == 0
}

// nextBatch starts the next moves, and forgets those that have been started. Repair takes them from there.
func (p placement) nextBatch(t *meta.Table, change *meta.TableChange) {
	limit := t.BatchSize()
	for id, servers := range p.partitions {
		old := t.Partition(id)
		if !slices.Equal(old.Servers, servers) && change.Len() < limit {
			change.Partitions[id] = new(*old)
			change.Partitions[id].Servers, change.Partitions[id].Moving = servers, true
		}
	}
	for name, servers := range p.segments {
		if change.Len() >= limit {
			return
		}
		s := t.Segment(name)
		if s != nil && !slices.Equal(s.Staying(), servers) {
			change.Segments[name] = assign.Move(s, servers)
		} else {
			delete(p.segments, name)
		}
	}
}

// RebalanceStatus says whether the table of a rebalance still has segments on the move.
func (sv *Servers) RebalanceStatus(jobID string) (*Rebalancing, error) {
	view := sv.leader.View()
	for _, t := range view.Tables() {
		if !slices.ContainsFunc(t.Jobs(), func(j *meta.Job) bool { return j.ID == jobID && j.Kind == meta.RebalanceJob }) {
			continue
		}
		moving := onTheMove(view, t)
		if moving > 0 {
			return &Rebalancing{JobID: jobID, Status: "IN_PROGRESS", Description: fmt.Sprintf("%d segments are still moving", moving)}, nil
		}
		return &Rebalancing{JobID: jobID, Status: "DONE", Description: "Every segment is where it belongs"}, nil
	}
	return nil, refusal.NotFound.Errorf("there is no rebalance %s", jobID)
}

func onTheMove(v *meta.View, t *meta.Table) (n int) {
	for s := range t.Segments() {
		loading := func(server string) bool { return v.Instance(server) != nil && !t.Replica(s.Name, server).Serving() }
		elsewhere := s.Stream != nil && !slices.Equal(s.Servers, t.Partition(s.Stream.Partition).Servers)
		n += count(len(s.Leaving) > 0 || elsewhere || slices.ContainsFunc(s.Servers, loading))
	}
	return n
}

// SetDrained stops giving segments to a server and rebalances the tables that it holds, or lets it take segments again.
func (sv *Servers) SetDrained(ctx context.Context, server string, drained bool) error {
	view, err := sv.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		if v.Member(server) == nil {
			return noSuchServer(server)
		}
		if drained && !slices.ContainsFunc(v.Members(), func(m *meta.Member) bool { return m.ID != server && !m.Drained }) {
			return refusal.Conflict.Errorf("%s is the last server that can hold segments", server)
		}
		change.Members = map[string]*meta.Member{server: new(*v.Member(server))}
		change.Members[server].Drained = drained
		return nil
	})
	if err != nil || !drained {
		return sv.leader.Settle(ctx, err)
	}
	for _, t := range view.Tables() {
		if holds(t, server) {
			_, failure := sv.Rebalance(ctx, t.Name(), false)
			err = errors.Join(err, failure)
		}
	}
	return sv.leader.Settle(ctx, err)
}

func holds(t *meta.Table, server string) bool {
	for s := range t.Segments() {
		if s.AssignedTo(server) {
			return true
		}
	}
	return slices.ContainsFunc(t.Partitions(), func(p *meta.Partition) bool { return slices.Contains(p.Servers, server) })
}

// Remove forgets a server that is not running. What it held is made again elsewhere at once.
func (sv *Servers) Remove(ctx context.Context, server string) error {
	_, err := sv.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		switch {
		case v.Member(server) == nil:
			return noSuchServer(server)
		case v.Instance(server) != nil:
			return refusal.Conflict.Errorf("%s is still running: drain it, then stop it", server)
		}
		change.Members = map[string]*meta.Member{server: nil}
		return nil
	})
	return sv.leader.Settle(ctx, err)
}

func noSuchServer(id string) error { return refusal.NotFound.Errorf("there is no server %s", id) }
