// Package assign chooses the servers that hold a table's data. It is pure.
//
// The unit of placement is a segment in an offline table, and a stream partition in a realtime one,
// which keeps all the versions of a key on the same servers. Every server holds all of a dimension table.
package assign

import (
	"cmp"
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
)

// Unit is something to place.
type Unit struct {
	// Servers are those that hold it now.
	Servers []string
	// Pin is the partition that its rows fall in, or Unpinned. Where replica groups name a partition column,
	// it picks the server within each group, so that tables which are partitioned alike lie together.
	Pin int
}

// Unpinned marks a unit that may go anywhere.
const Unpinned = -1

// OfSegment returns the unit for a segment of an offline table.
func OfSegment(t *meta.Table, s *meta.Segment) Unit {
	groups := t.Config.ReplicaGroups
	if groups == nil {
		return Unit{s.Staying(), Unpinned}
	}
	seen := s.Partitions[t.Schema.IdentityOf(groups.PartitionColumn)].Seen
	if len(seen) != 1 {
		return Unit{s.Staying(), Unpinned}
	}
	return Unit{s.Staying(), seen[0]}
}

// OfPartition returns the unit for a partition of a realtime table.
func OfPartition(t *meta.Table, p *meta.Partition) Unit {
	groups := t.Config.ReplicaGroups
	if groups != nil && groups.PartitionColumn != "" {
		return Unit{p.Servers, p.ID}
	}
	return Unit{p.Servers, Unpinned}
}

// Pool is the servers that a table may use, and how many of its units each holds.
type Pool struct {
	// slots lists, for each replica, the servers that may hold it.
	slots   [][]string
	grouped bool
	load    map[string]int
	view    *meta.View
}

// usable returns the servers that are neither drained nor lost. A drained one keeps the dimension tables, since it
// answers queries until its other segments have left.
func usable(v *meta.View, t *meta.Table, lost func(server string) bool) []*meta.Member {
	return slices.DeleteFunc(v.Members(), func(m *meta.Member) bool { return m.Drained && !t.Config.IsDimTable || lost(m.ID) })
}

// Replicas returns how many servers each of a table's units should have, of those that there are.
func Replicas(v *meta.View, t *meta.Table, lost func(server string) bool) int {
	servers := len(usable(v, t, lost))
	if t.Config.IsDimTable {
		return servers
	}
	if t.Pushed() {
		return min(1, servers)
	}
	return min(t.Config.Replication, servers)
}

// NewPool returns the pool of servers for a table.
func NewPool(v *meta.View, t *meta.Table, lost func(server string) bool) *Pool {
	members := usable(v, t, lost)
	slices.SortStableFunc(members, func(a, b *meta.Member) int { return a.Group - b.Group })
	p := &Pool{grouped: t.Config.ReplicaGroups != nil && !t.Config.IsDimTable, load: map[string]int{}, view: v}
	p.slots = p.newSlots(t, members, Replicas(v, t, lost))
	if t.Realtime() {
		for _, partition := range t.Partitions() {
			p.count(partition.Servers, 1)
		}
		return p
	}
	for s := range t.Segments() {
		p.count(s.Servers, 1)
		p.count(s.Leaving, -1)
	}
	return p
}

func (p *Pool) newSlots(t *meta.Table, members []*meta.Member, replicas int) [][]string {
	var all []string
	for _, m := range members {
		all = append(all, m.ID)
	}
	slots := slices.Repeat([][]string{all}, replicas)
	groups := t.Config.ReplicaGroups
	if !p.grouped || replicas < t.Config.Replication {
		return slots
	}
	byGroup := make([][]string, len(slots))
	for _, m := range members {
		g := m.Group % len(slots)
		if groups.ServersPerGroup == 0 || len(byGroup[g]) < groups.ServersPerGroup {
			byGroup[g] = append(byGroup[g], m.ID)
		}
	}
	if slices.ContainsFunc(byGroup, func(group []string) bool { return len(group) == 0 }) {
		return slots // having every replica matters more than where it is
	}
	return byGroup
}

func (p *Pool) count(servers []string, by int) {
	for _, server := range servers {
		p.load[server] += by
	}
}

// Place returns the servers for a unit: those that it has and may keep, and the least loaded for what is lacking.
// With no server to give, it leaves the unit where it is.
func (p *Pool) Place(u Unit) []string {
	if len(p.slots) == 0 {
		return u.Servers
	}
	placed := make([]string, len(p.slots))
	for _, server := range u.Servers {
		for i := range placed {
			if placed[i] == "" && slices.Contains(p.candidates(i, u), server) {
				placed[i] = server
				break
			}
		}
	}
	for i := range placed {
		if placed[i] == "" {
			placed[i] = p.best(p.candidates(i, u), placed)
		}
	}
	p.count(u.Servers, -1)
	p.count(placed, 1)
	return p.ordered(placed)
}

func (p *Pool) candidates(slot int, u Unit) []string {
	servers := p.slots[slot]
	if u.Pin == Unpinned || !p.partitioned() {
		return servers
	}
	return servers[u.Pin%len(servers):][:1]
}

// partitioned reports whether each slot has servers of its own.
func (p *Pool) partitioned() bool {
	return p.grouped && (len(p.slots) == 1 || p.slots[0][0] != p.slots[1][0])
}

// best returns the least loaded of the candidates that are not taken, a running one if it can, or "" if there is none.
func (p *Pool) best(candidates, taken []string) (best string) {
	for _, server := range candidates {
		if slices.Contains(taken, server) {
			continue
		}
		if best == "" || cmp.Or(p.absence(server)-p.absence(best), p.load[server]-p.load[best]) < 0 {
			best = server
		}
	}
	return best
}

func (p *Pool) absence(server string) int {
	i := p.view.Instance(server)
	if i == nil || i.Stopping {
		return 1
	}
	return 0
}

func (p *Pool) ordered(servers []string) []string {
	if !p.partitioned() {
		slices.Sort(servers)
	}
	return servers
}

// Move returns a segment that is on its way to the given servers, or nil if it already is.
// Those that hold it now keep it, as Leaving, until the others serve it.
func Move(s *meta.Segment, to []string) *meta.Segment {
	if slices.Equal(s.Staying(), to) {
		return nil
	}
	moved := s.Edit()
	moved.Leaving = slices.DeleteFunc(slices.Clone(s.Servers), func(server string) bool { return slices.Contains(to, server) })
	moved.Servers = slices.Concat(to, moved.Leaving)
	return moved
}
