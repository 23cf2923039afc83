package broker

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
)

// affinity is some segments that a query must take from one server. It counts them, so that one can be taken out again.
type affinity struct {
	name     string
	segments int
	held     map[holding]int
	replicas *replicaSet
}

type holding struct {
	server string
	cost   cost
}

// affinityOf returns the name of a segment's affinity, or nothing if it is on its own.
func affinityOf(t *meta.Table, s *meta.Segment) string {
	switch selector := t.Config.Selector; {
	case upserts(t) && s.Stream != nil:
		return "/" + strconv.Itoa(s.Stream.Partition)
	case selector == config.StrictReplicaGroup, selector == config.MultiStageReplicaGroup:
		return strings.Join(s.Servers, "/")
	}
	return ""
}

// placer finds the replicas of the segments of a route that is being made.
type placer struct {
	view       *meta.View
	route      *route
	peers      map[string]int
	affinities map[string]*affinity
}

// newPlacer gives the route its own copy of some affinities.
func newPlacer(view *meta.View, r *route, affinities []*affinity) *placer {
	p := &placer{view: view, route: r, peers: map[string]int{}, affinities: map[string]*affinity{}}
	for i, peer := range r.peers {
		p.peers[peer.ID] = i
	}
	for _, old := range affinities {
		b := p.affinity(old.name)
		b.segments, b.held = old.segments, maps.Clone(old.held)
	}
	return p
}

func (p *placer) affinity(name string) *affinity {
	b := p.affinities[name]
	if b == nil {
		b = &affinity{name: name, held: map[holding]int{}, replicas: &replicaSet{affinity: len(p.route.affinities) + 1}}
		p.affinities[name], p.route.affinities = b, append(p.route.affinities, b)
	}
	return b
}

// place returns the servers for a segment. Those of an affinity are known only after finish.
func (p *placer) place(s *meta.Segment) *replicaSet {
	t := p.route.table
	if b := p.count(t, s, 1); b != nil {
		return b.replicas
	}
	set := &replicaSet{candidates: make([]candidate, len(s.Servers))}
	for i, id := range s.Servers {
		set.candidates[i] = p.newCandidate(id)
		set.candidates[i].cost |= costOf(t, s, id)
	}
	p.settle(set)
	return set
}

// count adds a segment of t to its affinity, if it has one, or takes it out.
func (p *placer) count(t *meta.Table, s *meta.Segment, by int) *affinity {
	name := affinityOf(t, s)
	if name == "" {
		return nil
	}
	b := p.affinity(name)
	b.segments += by
	for _, id := range s.Servers {
		h := holding{id, costOf(t, s, id)}
		b.held[h] += by
		if b.held[h] == 0 {
			delete(b.held, h)
		}
	}
	return b
}

func (p *placer) newCandidate(id string) candidate {
	c := candidate{id: id, peer: -1, group: groupOf(p.view, id) % p.route.table.Config.Replication}
	if i, running := p.peers[id]; running {
		c.peer = i
		if p.route.peers[i].Stopping {
			c.cost = departing
		}
	}
	return c
}

func costOf(t *meta.Table, s *meta.Segment, server string) (c cost) {
	switch replica := t.Replica(s.Name, server); {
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

// finish works out the servers of each affinity.
func (p *placer) finish() {
	for _, b := range p.route.affinities {
		assigned, costs := map[string]int{}, map[string]cost{}
		for h, segments := range b.held {
			assigned[h.server] += segments
			costs[h.server] |= h.cost
		}
		for id, segments := range assigned {
			c := p.newCandidate(id)
			c.cost |= costs[id]
			if segments < b.segments {
				c.cost |= unable
			}
			b.replicas.candidates = append(b.replicas.candidates, c)
		}
		p.settle(b.replicas)
	}
}

func (p *placer) settle(set *replicaSet) {
	slices.SortFunc(set.candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.group, b.group), strings.Compare(a.id, b.id))
	})
	p.route.replicated = p.route.replicated || len(set.candidates) > 1
}
