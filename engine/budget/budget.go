// Package budget counts the memory that queries hold, and fails the one that asks for too much.
package budget

import (
	"sync/atomic"

	"github.com/gamaydb/gamay/engine/fault"
)

// exempt is what a query may hold even when the server's budget is spent, so that a large query cannot fail
// the small ones beside it. The limit on running queries bounds the sum.
const exempt = 256 << 10

// Server is the budget that all queries share.
type Server struct {
	Total, PerQuery int64
	used            atomic.Int64
}

// Used returns the bytes that queries hold now.
func (s *Server) Used() int64 { return s.used.Load() }

// Keep records bytes more, or fewer, that are kept between queries. Whoever keeps them has a limit of its own.
func (s *Server) Keep(bytes int) { s.used.Add(int64(bytes)) }

// Query is one query's share. It is safe for concurrent use.
type Query struct {
	server *Server
	used   atomic.Int64
	closed atomic.Bool
}

// Open starts a query's share.
func (s *Server) Open() *Query { return &Query{server: s} }

// Add records that the query holds more bytes, or fewer, for what. If that is too much, the query must end.
func (q *Query) Add(bytes int, what string) error {
	own, all := q.used.Add(int64(bytes)), q.server.used.Add(int64(bytes))
	switch {
	case q.closed.Load(): // by work that has outlived its query
		q.Rewind(0)
	case bytes <= 0:
	case own > q.server.PerQuery:
		return fault.New(fault.ResourceLimit, "the query needs more than its %d MiB of memory for %s: narrow it, or raise --query-memory",
			q.server.PerQuery>>20, what)
	case all > q.server.Total && own > exempt:
		return fault.New(fault.ResourceLimit, "running queries hold all of their %d MiB of memory, and this one needs more for %s: "+
			"try again, or raise --query-memory-total", q.server.Total>>20, what)
	}
	return nil
}

// Left returns how many more bytes the query may hold.
func (q *Query) Left() int { return int(q.server.PerQuery - q.used.Load()) }

// Used returns the bytes that the query holds now.
func (q *Query) Used() int { return int(q.used.Load()) }

// Rewind records that the query holds only so many bytes, as when all that it took since Used gave them is garbage.
func (q *Query) Rewind(used int) { q.server.used.Add(int64(used) - q.used.Swap(int64(used))) }

// Close gives back all that the query holds, and whatever is added later.
func (q *Query) Close() {
	q.closed.Store(true)
	q.Rewind(0)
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
