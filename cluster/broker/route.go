package broker

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/format"
)

// route says where the rows of one half of a table can be scanned. It never changes.
type route struct {
	table   *meta.Table
	columns *format.Schema
	time    *timeColumn // nil if there is none
	peers   []peer

	// segments are the closed ones that hold rows, in order of time.
	segments []segmentRoute
	// runs holds the time span of each runLength segments, so that a narrow query skips most of them unseen.
	runs        []span
	tails       []tailRoute
	empty       int      // the number of closed segments without rows
	partitioned []string // the columns whose partitions some segment lists
	replicated  bool     // some segment has, or lately had, a choice of servers

	// These let the next route be made from this one.
	affinities []*affinity
	newest     map[int]*meta.Segment // by partition

	times  func() *closedTimes
	remote remoteTimes
}

const runLength = 64

type segmentRoute struct {
	*meta.Segment
	span     span // of all time, if the segment's is not known
	replicas *replicaSet
}

type tailRoute struct {
	server.Tail
	newest   *meta.Segment
	replicas *replicaSet
}

// newRoute makes a table's route from an earlier one, which may be nil. Then only the segments that differ are placed,
// and the others are copied: a table of many segments changes with every commit.
func newRoute(view *meta.View, t *meta.Table, peers []peer, old *route) *route {
	r := &route{table: t, columns: t.Config.Columns(t.Schema), time: newTimeColumn(t), peers: peers, newest: map[int]*meta.Segment{}}
	r.times = sync.OnceValue(r.findClosedTimes)
	var p *placer
	if changed, few := old.changesIn(t, peers); few {
		p = newPlacer(view, r, old.affinities)
		r.patch(old, changed, p)
	} else {
		p = newPlacer(view, r, nil)
		r.segments = r.addAll(t.Segments(), t.NumSegments(), p)
	}
	for _, partition := range t.Partitions() {
		r.addTail(partition, p)
	}
	p.finish()
	for run := range slices.Chunk(r.segments, runLength) {
		all := run[0].span
		for i := range run {
			all.end = max(all.end, run[i].span.end)
		}
		r.runs = append(r.runs, all)
	}
	return r
}

func byTime(a, b segmentRoute) int {
	if a.span.start != b.span.start {
		return cmp.Compare(a.span.start, b.span.start)
	}
	return strings.Compare(a.Name, b.Name)
}

// closed reports whether queries ask for a segment by its name.
func closed(t *meta.Table, s *meta.Segment) bool {
	return s.Status != meta.InProgress && !t.Hidden(s.Name)
}

func spanOf(s *meta.Segment) span {
	if s.Times == nil {
		return span{math.MinInt64, math.MaxInt64}
	}
	return span{s.Times.Min, s.Times.Max}
}

// addAll takes note of n segments, and returns those that queries are to ask for, in order of time.
func (r *route) addAll(segments iter.Seq[*meta.Segment], n int, p *placer) []segmentRoute {
	added := make([]segmentRoute, 0, n)
	for s := range segments {
		if s.Stream != nil {
			if newest := r.newest[s.Stream.Partition]; newest == nil || newest.Stream.Sequence <= s.Stream.Sequence {
				r.newest[s.Stream.Partition] = s
			}
		}
		if !closed(r.table, s) {
			continue
		}
		if s.Rows == 0 {
			r.empty++
			continue
		}
		added = append(added, segmentRoute{Segment: s, span: spanOf(s), replicas: p.place(s)})
		for column := range s.Partitions {
			if !slices.Contains(r.partitioned, column) {
				r.partitioned = append(r.partitioned, column)
			}
		}
	}
	slices.SortFunc(added, byTime)
	return added
}

// addTail covers what a partition holds past its closed segments. Even a paused one gets a tail: it may have
// been resumed since this view.
func (r *route) addTail(p *meta.Partition, placer *placer) {
	newest := r.newest[p.ID]
	if newest == nil || p.Ended {
		return
	}
	from := p.Opened
	if newest.Status == meta.InProgress {
		from = newest.Stream.Sequence
	}
	r.tails = append(r.tails, tailRoute{server.Tail{Partition: p.ID, From: from}, newest, placer.place(newest)})
}
