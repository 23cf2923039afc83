package broker

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/cluster/meta"
	"github.com/gamaydb/gamay/internal/cluster/server"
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
	replicated  bool
	// losses warns of rows that the table is known to lack.
	losses []string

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
	replicas *replicaSet
}

func newRoute(view *meta.View, t *meta.Table, peers []peer) *route {
	r := &route{table: t, columns: t.Config.Columns(t.Schema), time: newTimeColumn(t), peers: peers}
	r.times = sync.OnceValue(r.findClosedTimes)
	r.segments = make([]segmentRoute, 0, t.NumSegments())
	placer := newPlacer(view, t, peers)
	newest := map[int]*meta.Segment{}
	for s := range t.Segments() {
		if s.Stream != nil {
			if n := newest[s.Stream.Partition]; n == nil || n.Stream.Sequence < s.Stream.Sequence {
				newest[s.Stream.Partition] = s
			}
		}
		if s.Status != meta.InProgress && !t.Hidden(s.Name) {
			r.addSegment(s, placer)
		}
	}
	for _, p := range t.Partitions() {
		r.addTail(p, newest[p.ID], placer)
	}
	r.replicated = placer.finish()
	slices.SortFunc(r.segments, func(a, b segmentRoute) int {
		return cmp.Or(cmp.Compare(a.span.start, b.span.start), strings.Compare(a.Name, b.Name))
	})
	for run := range slices.Chunk(r.segments, runLength) {
		last := slices.MaxFunc(run, func(a, b segmentRoute) int { return cmp.Compare(a.span.end, b.span.end) })
		r.runs = append(r.runs, span{run[0].span.start, last.span.end})
	}
	r.losses = r.losses[:min(len(r.losses), maxWarnings)]
	return r
}

var allTime = span{math.MinInt64, math.MaxInt64}

func (r *route) addSegment(s *meta.Segment, placer *placer) {
	if s.Stream != nil && s.Stream.LostRows > 0 {
		r.losses = append(r.losses, fmt.Sprintf(
			"segment %s lacks %d rows that the stream no longer had when it was rebuilt", s.Name, s.Stream.LostRows))
	}
	if s.Rows == 0 {
		r.empty++
		return
	}
	added := segmentRoute{Segment: s, span: allTime, replicas: placer.place(s)}
	if s.Times != nil {
		added.span = span{s.Times.Min, s.Times.Max}
	}
	r.segments = append(r.segments, added)
	for column := range s.Partitions {
		if !slices.Contains(r.partitioned, column) {
			r.partitioned = append(r.partitioned, column)
		}
	}
}

// addTail covers what a partition holds past its closed segments. Even a paused one gets a tail: it may have
// been resumed since this view.
func (r *route) addTail(p *meta.Partition, newest *meta.Segment, placer *placer) {
	for _, loss := range p.Losses {
		if !loss.Chosen {
			r.losses = append(r.losses, fmt.Sprintf(
				"table %s lacks offsets %s to %s of partition %d: %s", r.table.Name(), loss.From, loss.To, p.ID, loss.Cause))
		}
	}
	if newest == nil || p.Ended {
		return
	}
	from := p.Opened
	if newest.Status == meta.InProgress {
		from = newest.Stream.Sequence
	}
	r.tails = append(r.tails, tailRoute{server.Tail{Partition: p.ID, From: from}, placer.place(newest)})
}
