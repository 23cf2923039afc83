package budget

import (
	"context"
	"sync/atomic"

	"github.com/gamaydb/gamay/engine/fault"
)

// exempt is what a query may hold even when the server's budget is spent, so that a large query cannot fail
// the small ones beside it. The limit on running queries bounds the sum.
const exempt = 256 << 10

// Server is the part of a pool that all queries share.
type Server struct {
	Pool     *Pool
	PerQuery int64
}

// Used returns the bytes that queries hold now.
func (s *Server) Used() int64 { return s.Pool.Used(Queries) }

// Keep records bytes more, or fewer, that are kept between queries. Whoever keeps them has a limit of its own.
func (s *Server) Keep(bytes int) { s.Pool.Add(Queries, int64(bytes)) }

// spent reports whether queries hold too much. Other work cannot take the first quarter of their share from them.
func (s *Server) spent() bool {
	used, share := s.Used(), s.Pool.Share(Queries)
	return used > share || used > share/4 && s.Pool.free() < 0
}

// Query is one query's share. It is safe for concurrent use.
type Query struct {
	server   *Server
	reserved *Reservation // nil for a query that takes memory as it goes
	whole    *Query       // of which this is a part, if it is one
	used     atomic.Int64
	peak     atomic.Int64
	closed   atomic.Bool
	crowded  atomic.Bool
}

// Open starts a query's share.
func (s *Server) Open() *Query { return &Query{server: s} }

// Reserve is Open for a query that others must not crowd out. It waits until all that one query may hold is free.
func (s *Server) Reserve(ctx context.Context) (*Query, error) {
	reserved, err := s.Pool.Reserve(ctx, Queries, s.PerQuery)
	if err != nil {
		return nil, err
	}
	return &Query{server: s, reserved: reserved}, nil
}

// Part returns a share of q for one piece of its work, which is counted and given back by itself.
func (q *Query) Part() *Query { return &Query{server: q.server, whole: q} }

// Add records that the query holds more bytes, or fewer, for what. If that is too much, the query must end.
func (q *Query) Add(bytes int, what string) error {
	own := q.used.Add(int64(bytes))
	if own > q.peak.Load() {
		q.peak.Store(own)
	}
	if q.whole != nil && !q.closed.Load() {
		return q.whole.Add(bytes, what)
	}
	q.count(int64(bytes))
	switch {
	case q.closed.Load(): // by work that has outlived its query
		q.Rewind(0)
	case bytes <= 0:
	case own > q.server.PerQuery:
		return fault.New(fault.ResourceLimit, "the query needs more than its %d MiB of memory for %s: narrow it, or raise --query-memory",
			q.server.PerQuery>>20, what)
	case own > exempt && q.reserved == nil && q.server.spent():
		q.crowded.Store(true)
		return fault.NewOverloaded(fault.ResourceLimit, "running queries hold all of their %d MiB of memory, and this one needs more for %s: "+
			"try again, or raise --query-memory-total or --memory-limit", min(q.server.Used(), q.server.Pool.Share(Queries))>>20, what)
	}
	return nil
}

func (q *Query) count(bytes int64) {
	switch {
	case q.whole != nil:
		_ = q.whole.Add(int(bytes), "") // only what is given back stays
	case q.reserved == nil:
		q.server.Pool.Add(Queries, bytes)
	}
}

// Crowded reports whether the query was refused memory because others held it.
func (q *Query) Crowded() bool { return q.crowded.Load() }

// Left returns how many more bytes the query may hold.
func (q *Query) Left() int {
	if q.whole != nil {
		return q.whole.Left()
	}
	return int(q.server.PerQuery - q.used.Load())
}

// Peak returns about the most bytes that the query has held.
func (q *Query) Peak() int { return int(q.peak.Load()) }

// Used returns the bytes that the query holds now.
func (q *Query) Used() int { return int(q.used.Load()) }

// Held returns the bytes that the query keeps from others: what it uses, or all of its reservation.
func (q *Query) Held() int64 {
	if q.reserved != nil {
		return q.reserved.bytes
	}
	return q.used.Load()
}

// Rewind records that the query holds only so many bytes, as when all that it took since Used gave them is garbage.
func (q *Query) Rewind(used int) { q.count(int64(used) - q.used.Swap(int64(used))) }

// Close gives back all that the query holds, and whatever is added later.
func (q *Query) Close() {
	q.closed.Store(true)
	q.Rewind(0)
	q.reserved.Release()
}

// Gauge charges a query for one thing whose size changes.
type Gauge struct {
	Query *Query
	What  string
	size  int
}

// Set records the thing's present size.
func (g *Gauge) Set(size int) error {
	change := size - g.size
	g.size = size
	if change == 0 {
		return nil
	}
	return g.Query.Add(change, g.What)
}

// Assume records that the query has already been charged for this size.
func (g *Gauge) Assume(size int) { g.size = size }
