package repair

import (
	"slices"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/assign"
	"github.com/gamaydb/gamay/cluster/meta"
)

// failoverAfter is how long data may have no running server at all before it gets others.
// It lets a server restart, or a cluster start, without anything moving.
const failoverAfter = 20 * time.Second

// downFor reports whether a server has been down for at least the given time.
func (o *Observed) downFor(server string, limit time.Duration) bool {
	since, down := o.Down[server]
	return down && o.Now.Sub(since) >= limit
}

// Lost reports whether a server has been down for so long that it is given nothing to hold.
func (o *Observed) Lost(server string) bool { return o.downFor(server, o.ReplaceAfter) }

// NeedsFailover reports whether a server has been down for so long that data which only it holds is given others.
func (o *Observed) NeedsFailover(server string) bool {
	return o.downFor(server, min(failoverAfter, o.ReplaceAfter))
}

// placer returns a function that gives new servers to a unit that is short of them, and nil for any other.
// Taking load off a server that works is left to a rebalance.
func (p *planner) placer() func(assign.Unit) []string {
	// A pool counts every unit of the table, so it is only made once one needs it.
	usual := sync.OnceValue(func() *assign.Pool { return assign.NewPool(p.view, p.table, p.Lost) })
	failover := sync.OnceValue(func() *assign.Pool { return assign.NewPool(p.view, p.table, p.NeedsFailover) })
	wanted := assign.Replicas(p.view, p.table, p.Lost)
	everywhere := p.table.Config.IsDimTable // so a lost server needs no other in its place
	removed := func(server string) bool { return p.view.Member(server) == nil }
	return func(u assign.Unit) (servers []string) {
		kept := slices.DeleteFunc(slices.Clone(u.Servers), p.Lost)
		switch {
		case len(u.Servers) > 0 && !slices.ContainsFunc(u.Servers, func(server string) bool { return !p.NeedsFailover(server) }):
			servers = failover().Place(u)
		case len(kept) < wanted || everywhere && len(kept) < len(u.Servers) || slices.ContainsFunc(u.Servers, removed):
			servers = usual().Place(u)
		}
		if slices.Equal(servers, u.Servers) {
			return nil
		}
		return servers
	}
}

func (p *planner) placeSegments() {
	if p.table.Realtime() || !p.FullScan {
		return
	}
	place := p.placer()
	for s := range p.table.Segments() {
		if p.full() {
			return
		}
		servers := place(assign.OfSegment(p.table, s))
		if servers != nil {
			p.put(assign.Move(s, servers))
		}
	}
}

func (p *planner) placePartitions() {
	if !p.table.Realtime() {
		return
	}
	place := p.placer()
	for _, partition := range p.table.Partitions() {
		if p.full() || p.holdsPushLog(partition) {
			continue
		}
		servers := place(assign.OfPartition(p.table, partition))
		if servers != nil {
			placed := *partition
			placed.Servers, placed.Moving = servers, partition.Opened > 0
			p.change.Partitions[placed.ID] = &placed
		}
	}
}

// holdsPushLog reports whether a partition must stay on its server, even while that is down. Removing the server
// gives its log up for lost.
func (p *planner) holdsPushLog(partition *meta.Partition) bool {
	needsLog := p.table.Pushed() || partition.Backlog.Server != ""
	return needsLog && len(partition.Servers) > 0 && p.view.Member(partition.Servers[0]) != nil
}

// movePartitions sends the segments of each moving partition to its servers.
func (p *planner) movePartitions() {
	for _, partition := range p.table.Partitions() {
		if partition.Moving && !p.full() {
			p.movePartition(partition)
		}
	}
}

// movePartition goes oldest first. A committing segment stays until it has bytes, unless nobody is left to make them.
// Where rows depend on earlier ones, it also holds back the segments after it.
func (p *planner) movePartition(partition *meta.Partition) {
	arrived := true
	for _, s := range p.segmentsOf(partition.ID) {
		moved := assign.Move(s, partition.Servers)
		if moved == nil {
			continue
		}
		arrived = false
		running := func(server string) bool { return p.view.Instance(server) != nil }
		if s.Status != meta.Committing || !slices.ContainsFunc(s.Servers, running) {
			p.put(moved)
		} else if p.table.Config.Keyed() {
			return
		}
	}
	if arrived {
		done := *partition
		done.Moving = false
		p.change.Partitions[done.ID] = &done
	}
}

func (p *planner) segmentsOf(partition int) (segments []*meta.Segment) {
	for s := range p.table.Segments() {
		if s.Stream != nil && s.Stream.Partition == partition {
			segments = append(segments, s)
		}
	}
	slices.SortFunc(segments, bySequence)
	return segments
}

// finishMoves takes segments off the servers that they are leaving, once all the others serve them.
// A table with keys waits for the whole partition, since a server that lacks one of its segments serves none.
func (p *planner) finishMoves() {
	var ready []*meta.Segment
	waiting := map[int]bool{}
	for s := range p.table.Unsettled() {
		switch {
		case len(s.Leaving) == 0:
		case p.arrived(s):
			ready = append(ready, s)
		case s.Stream != nil && (s.Status != meta.Committing || !p.served(s)):
			waiting[s.Stream.Partition] = true
		}
	}
	for _, s := range ready {
		if p.table.Config.Keyed() && s.Stream != nil && (waiting[s.Stream.Partition] || p.table.Partition(s.Stream.Partition).Moving) {
			continue
		}
		s = s.Edit()
		s.Servers, s.Leaving = s.Staying(), nil
		p.put(s)
	}
}

func (p *planner) served(s *meta.Segment) bool {
	return !slices.ContainsFunc(s.Staying(), func(server string) bool { return !p.replica(s, server).Serving() })
}

func (p *planner) arrived(s *meta.Segment) bool {
	// Until the deep store has the file, a server that is leaving may hold the last copy.
	if s.Status != meta.InProgress && s.Location == "" {
		return false
	}
	return !slices.ContainsFunc(s.Staying(), func(server string) bool {
		r := p.replica(s, server)
		return r.State != s.Target() || r.Problem != "" || s.Complete() && r.Hash != s.Hash
	})
}
