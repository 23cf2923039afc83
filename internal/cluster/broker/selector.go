package broker

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/internal/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
)

// cost holds the reasons to prefer another replica. Each outweighs all those before it.
// None rules a running server out: reports lag, and a server that lacks a segment says so itself.
type cost uint8

const (
	behind      cost = 1 << iota // it serves, but is stuck or has yet to settle on the final file
	departing                    // the replica or its server is on the way out
	unreported                   // assigned, but not yet reported
	suspected                    // it has lately failed to answer another query
	unable                       // it reports an error, or was not assigned a segment that the others have
	lacking                      // it lacked a segment in this query's first attempt
	unreachable                  // it did not answer this query's first attempt
)

type candidate struct {
	id       string
	peer     int // in route.peers, or -1 if it is not running
	group    int
	cost     cost
	assigned int // of the set's segments
}

// replicaSet lists, by replica group, the servers for some segments that a query takes from the same one.
type replicaSet struct {
	candidates []candidate
	segments   int
}

// placer finds the replicas of a table's segments.
type placer struct {
	view   *meta.View
	table  *meta.Table
	peers  map[string]int
	shared map[string]*replicaSet
	all    []*replicaSet
}

func newPlacer(view *meta.View, t *meta.Table, peers []peer) *placer {
	p := &placer{view: view, table: t, peers: map[string]int{}, shared: map[string]*replicaSet{}}
	for i, peer := range peers {
		p.peers[peer.ID] = i
	}
	return p
}

// keyed reports whether a row's validity depends on other segments of its partition.
func keyed(t *meta.Table) bool { return t.Config.Upsert != nil }

// bond returns what segments have in common that must come from one server, or nothing if s is on its own.
func (p *placer) bond(s *meta.Segment) string {
	switch selector := p.table.Config.Selector; {
	case keyed(p.table) && s.Stream != nil:
		return "/" + strconv.Itoa(s.Stream.Partition)
	case selector == config.StrictReplicaGroup, selector == config.MultiStageReplicaGroup:
		return strings.Join(s.Servers, "/")
	}
	return ""
}

func (p *placer) place(s *meta.Segment) *replicaSet {
	bond := p.bond(s)
	set := p.shared[bond]
	if set == nil {
		set = &replicaSet{}
		if p.all = append(p.all, set); bond != "" {
			p.shared[bond] = set
		}
	}
	set.segments++
	for _, id := range s.Servers {
		i := slices.IndexFunc(set.candidates, func(c candidate) bool { return c.id == id })
		if i < 0 {
			i, set.candidates = len(set.candidates), append(set.candidates, p.newCandidate(id))
		}
		set.candidates[i].cost |= p.costOf(s, id)
		set.candidates[i].assigned++
	}
	return set
}

func (p *placer) newCandidate(id string) candidate {
	c := candidate{id: id, peer: -1, group: groupOf(p.view, id) % p.table.Config.Replication}
	if i, running := p.peers[id]; running {
		if c.peer = i; p.view.Instance(id).Stopping {
			c.cost = departing
		}
	}
	return c
}

func (p *placer) costOf(s *meta.Segment, server string) (c cost) {
	switch replica := p.table.Replica(s.Name, server); {
	case replica.State == meta.Offline:
		c = unreported
	case !replica.Serving():
		c = unable
	case replica.Problem != "", s.Complete() && replica.Hash != s.Hash:
		c = behind
	}
	if slices.Contains(s.Leaving, server) {
		c |= departing
	}
	return c
}

// finish completes the sets, and reports whether any offers a choice.
func (p *placer) finish() (replicated bool) {
	for _, set := range p.all {
		for i, c := range set.candidates {
			if c.assigned < set.segments {
				set.candidates[i].cost |= unable
			}
		}
		slices.SortFunc(set.candidates, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(a.group, b.group), strings.Compare(a.id, b.id))
		})
		replicated = replicated || len(set.candidates) > 1
	}
	return replicated
}

// turnOf returns where the choice for a query's i-th segment starts. The balanced selector spreads one query
// over all replicas. The others keep it to one replica group, and spread the queries.
func (r *route) turnOf(query uint64, i int) uint64 {
	if r.table.Config.Selector == config.Balanced && !keyed(r.table) {
		return query + uint64(i)
	}
	return query
}

// choose returns the cheapest peer of a set, the first from turn on among equals, or -1 if none is running.
func (r *route) choose(set *replicaSet, turn uint64, penalties []cost) int {
	n := len(set.candidates)
	switch n {
	case 0:
		return -1
	case 1:
		return set.candidates[0].peer
	}
	first := int(turn % uint64(n))
	if r.table.Config.Selector == config.MultiStageReplicaGroup {
		// Groups come from the declared layout, not from positions in the set, so that co-located tables agree.
		group := int(turn % uint64(r.table.Config.Replication))
		first = max(0, slices.IndexFunc(set.candidates, func(c candidate) bool { return c.group >= group }))
	}
	best, least := -1, cost(0)
	for i := range n {
		c := &set.candidates[(first+i)%n]
		if c.peer >= 0 && (best < 0 || c.cost|penalties[c.peer] < least) {
			best, least = c.peer, c.cost|penalties[c.peer]
		}
	}
	return best
}
