package broker

import (
	"context"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/internal/server"
	"github.com/gamaydb/gamay/internal/completion"
)

// clockSlack is how far past its segment's creation a row's time may lie and still move the boundary. It allows for
// time zones and date-only columns. One mistyped year must not hide the realtime half until that year comes.
const clockSlack = 2 * day

// closedTimes is what the metadata says of the times of a route's rows.
type closedTimes struct {
	spans []span // merged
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
			if times.timeless = true; s.Stream != nil {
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
	// The same gap is bridged again for each query, which then has only a few spans to look at.
	times.spans = merged(times.spans, hour/24)
	penalties := make([]cost, len(r.peers))
	for _, tail := range r.tails {
		if at := r.choose(tail.replicas, 0, penalties); at >= 0 {
			times.open[at] = append(times.open[at], server.Tail{Partition: tail.Partition, From: firstOpen[tail.Partition]})
		}
	}
	return times
}

// Other nodes are asked for the times of their open segments at most this often, and waited for this long.
// Those ranges only grow, so an old answer can keep a gapless boundary later than it need be, but never too early.
const (
	openTimesAge      = time.Second
	openTimesPatience = 250 * time.Millisecond
)

// openTimes keeps the other nodes' latest answers.
type openTimes struct {
	mu     sync.Mutex
	asked  time.Time
	byPeer [][]completion.TimeRange
}

// appendOpenTimes appends the times of the segments that have no file yet.
func (r *route) appendOpenTimes(ctx context.Context, b *Broker, dst []span) []span {
	for at, tails := range r.times().open {
		var ranges []completion.TimeRange
		if r.peers[at].ID == b.self {
			ranges, _ = b.servers.TimeRanges(ctx, r.peers[at].Instance, r.table.ID, tails)
		} else {
			ranges = r.remoteOpenTimes(ctx, b, at)
		}
		for _, open := range ranges {
			dst = append(dst, span{open.Min, open.Max})
		}
	}
	return dst
}

func (r *route) remoteOpenTimes(ctx context.Context, b *Broker, at int) []completion.TimeRange {
	r.open.mu.Lock()
	defer r.open.mu.Unlock()
	if time.Since(r.open.asked) > openTimesAge {
		r.askOpenTimes(ctx, b)
	}
	return r.open.byPeer[at]
}

func (r *route) askOpenTimes(ctx context.Context, b *Broker) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), openTimesPatience)
	defer cancel()
	if r.open.byPeer == nil {
		r.open.byPeer = make([][]completion.TimeRange, len(r.peers))
	}
	var asking sync.WaitGroup
	for at, tails := range r.times().open {
		asking.Go(func() {
			if ranges, err := b.servers.TimeRanges(ctx, r.peers[at].Instance, r.table.ID, tails); err == nil {
				r.open.byPeer[at] = ranges
			}
		})
	}
	asking.Wait()
	r.open.asked = time.Now()
}
