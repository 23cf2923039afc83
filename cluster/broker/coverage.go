package broker

import (
	"context"
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/ingest/completion"
)

// clockSlack is how far past its segment's creation a row's time may lie and still move the boundary. It allows for
// time zones and date-only columns. One mistyped year must not hide the realtime half until that year comes.
const clockSlack = 2 * day

// closedTimes is what the metadata says of the times of a route's rows.
type closedTimes struct {
	spans []span // merged
	// bridged is spans without the gaps that no push period would count, which usually leaves only a few.
	bridged []span
	// latest is the latest end that is plausible, or 0 if there is none.
	latest   int64
	timeless bool // some segment's range is unknown
	// open lists, by peer, the tails from which on only that server knows the times.
	open map[int][]server.Tail
}

func (r *route) findClosedTimes() *closedTimes {
	times, firstOpen := &closedTimes{open: map[int][]server.Tail{}}, map[int]int{}
	for _, tail := range r.tails {
		firstOpen[tail.Partition] = tail.From
	}
	for _, s := range r.segments {
		if s.Times == nil {
			times.timeless = true
			if s.Stream != nil {
				firstOpen[s.Stream.Partition] = min(firstOpen[s.Stream.Partition], s.Stream.Sequence)
			}
			continue
		}
		times.spans = append(times.spans, s.span)
		for _, end := range []int64{s.span.start, s.span.end} {
			if end <= s.Created+clockSlack {
				times.latest = max(times.latest, end)
			}
		}
	}
	times.spans = merged(times.spans, 0)
	times.bridged = merged(slices.Clone(times.spans), toleratedGap(hour))
	penalties := make([]cost, len(r.peers))
	for _, tail := range r.tails {
		if at := r.choose(tail.replicas, 0, penalties); at >= 0 {
			times.open[at] = append(times.open[at], server.Tail{Partition: tail.Partition, From: firstOpen[tail.Partition]})
		}
	}
	return times
}

// toleratedGap returns how far apart two segments may be and still cover the time between them. Rows do not arrive
// every millisecond, so neighbours never quite touch.
func toleratedGap(period int64) int64 { return period / 24 }

// coverage says when one half of a table has rows.
type coverage struct {
	closed, open []span // merged, and as the segments have them
	covered      []span // both, with their small gaps bridged
}

func newCoverage(closed *closedTimes, open []span, period int64) coverage {
	open = merged(open, 0)
	return coverage{closed.spans, open, merged(slices.Concat(closed.bridged, open), toleratedGap(period))}
}

// narrow cuts s down to the first and the last time in it that lie in a segment. If none does, it ends before it starts.
func (c coverage) narrow(s span) span {
	within := span{math.MaxInt64, math.MinInt64}
	for _, spans := range [][]span{c.closed, c.open} {
		first := sort.Search(len(spans), func(i int) bool { return spans[i].end >= s.start })
		if past := sort.Search(len(spans), func(i int) bool { return spans[i].start > s.end }); first < past {
			within = span{min(within.start, spans[first].start), max(within.end, spans[past-1].end)}
		}
	}
	return span{max(s.start, within.start), min(s.end, within.end)}
}

// Other nodes are asked for the times of their open segments at most this often, and waited for this long.
// Those ranges only grow, so an old answer can keep a gapless boundary later than it need be, but never too early.
const (
	openTimesAge     = time.Second
	openTimesTimeout = 250 * time.Millisecond
)

// remoteTimes keeps the other nodes' latest answers.
type remoteTimes struct {
	mu     sync.Mutex
	asked  time.Time
	byPeer [][]completion.TimeRange
}

// openTimes returns the times of the segments that have no file yet.
func (r *route) openTimes(ctx context.Context, b *Broker) (spans []span) {
	for at, tails := range r.times().open {
		var ranges []completion.TimeRange
		if r.peers[at].ID == b.self {
			ranges, _ = b.servers.TimeRanges(ctx, r.peers[at].Instance, r.table.ID, tails)
		} else {
			ranges = r.remoteOpenTimes(ctx, b, at)
		}
		for _, open := range ranges {
			spans = append(spans, span{open.Min, open.Max})
		}
	}
	return spans
}

func (r *route) remoteOpenTimes(ctx context.Context, b *Broker, at int) []completion.TimeRange {
	r.remote.mu.Lock()
	defer r.remote.mu.Unlock()
	if time.Since(r.remote.asked) > openTimesAge {
		r.askOpenTimes(ctx, b)
	}
	return r.remote.byPeer[at]
}

func (r *route) askOpenTimes(ctx context.Context, b *Broker) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), openTimesTimeout)
	defer cancel()
	if r.remote.byPeer == nil {
		r.remote.byPeer = make([][]completion.TimeRange, len(r.peers))
	}
	var asking sync.WaitGroup
	for at, tails := range r.times().open {
		asking.Go(func() {
			if ranges, err := b.servers.TimeRanges(ctx, r.peers[at].Instance, r.table.ID, tails); err == nil {
				r.remote.byPeer[at] = ranges
			}
		})
	}
	asking.Wait()
	r.remote.asked = time.Now()
}
