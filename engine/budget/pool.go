// Package budget shares one limit of memory among all that a node does.
//
// A [Pool] counts bytes by their [Use]. What can wait reserves its memory first. What can go to disk asks, and spills
// if it is refused. What can do neither is only counted, which makes the rest wait or spill sooner.
package budget

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gamaydb/gamay/internal/refusal"
)

// Use is what memory is held for. Whoever holds a reservation may wait only for one of a later use.
type Use int

// The uses.
const (
	Buffers    Use = iota // bodies and replies on their way over the network
	Rows                  // consuming segments
	Keys                  // the key maps of upsert and dedup tables
	Windows               // decompressing bodies
	Statements            // the text of long queries, from its arrival to the reply
	Loads                 // turning uploaded files into segments
	Requests              // working on a body that has arrived: checking rows, or parsing a config
	Builds                // writing segments
	Queries               // running queries
	uses
)

// shares are percentages of the limit. They add up to more than the pool has, so that no memory lies idle for want of
// one kind of work. The reservations of a brief use end without waiting for a client.
var shares = [uses]struct {
	name    string
	percent int64
	brief   bool
}{
	Buffers:    {"buffers", 5, false},
	Rows:       {"rows", 25, false},
	Keys:       {"keys", 20, false},
	Windows:    {"windows", 15, false},
	Statements: {"statements", 10, false},
	Loads:      {"loads", 20, false},
	Requests:   {"requests", 30, true},
	Builds:     {"builds", 20, true},
	Queries:    {"queries", 40, true},
}

const (
	// totalPercent of the limit is for all uses together. The rest is for garbage, stacks, connections and metadata.
	totalPercent = 60
	// defaultLimit applies where a program states none.
	defaultLimit = 10 << 30
)

func (u Use) String() string { return shares[u].name }

// Pool is a node's memory. It is safe for concurrent use.
type Pool struct {
	limit   int64
	shares  [uses]int64
	used    [uses]atomic.Int64
	waiting atomic.Int64 // len(queue), which spares most callers the mutex

	mu    sync.Mutex
	queue []*Reservation
	held  [uses]int // reservations
}

// NewPool returns the pool of a process that may take limit bytes. Zero means 10 GiB.
func NewPool(limit int64) *Pool {
	p := &Pool{limit: cmp.Or(limit, defaultLimit)}
	for use, share := range shares {
		p.shares[use] = p.percent(share.percent)
	}
	return p
}

func (p *Pool) percent(n int64) int64 { return p.limit/100*n + p.limit%100*n/100 }

// Limit returns the bytes that the process may take.
func (p *Pool) Limit() int64 { return p.limit }

// Share returns the most that a use may hold.
func (p *Pool) Share(use Use) int64 { return p.shares[use] }

// SetShare changes a share, unless bytes is zero. It must be called before the pool is used.
func (p *Pool) SetShare(use Use, bytes int64) { p.shares[use] = cmp.Or(bytes, p.shares[use]) }

// Used returns the bytes that a use holds now.
func (p *Pool) Used(use Use) int64 { return p.used[use].Load() }

// Waiting returns how many reservations have yet to be granted.
func (p *Pool) Waiting() int { return int(p.waiting.Load()) }

// Each reports what every use holds.
func (p *Pool) Each(report func(use Use, bytes int64)) {
	for use := range uses {
		report(use, p.Used(use))
	}
}

// free returns what is left for all uses together. A share that was set above that total raises it.
func (p *Pool) free() int64 {
	free := max(p.percent(totalPercent), slices.Max(p.shares[:]))
	for use := range uses {
		free -= p.Used(use)
	}
	return free
}

// Add counts more bytes, or fewer, whether or not there is room.
func (p *Pool) Add(use Use, bytes int64) {
	p.used[use].Add(bytes)
	if bytes < 0 && p.waiting.Load() > 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.grant()
	}
}

// TryAdd counts more bytes if there is room for them, and reports whether there was. Give them back with Add.
func (p *Pool) TryAdd(use Use, bytes int64) bool {
	if p.used[use].Add(bytes) <= p.shares[use] && p.free() >= 0 {
		return true
	}
	p.Add(use, -bytes)
	return false
}

// Reservation is memory that was waited for.
type Reservation struct {
	pool    *Pool
	use     Use
	bytes   int64
	granted chan struct{}
}

// Reserve waits its turn for some bytes. A request for more than the use's share gets the whole share, and so runs
// alone: a caller that must not exceed it looks at Share first. If ctx ends first, the error is [refusal.Overloaded].
func (p *Pool) Reserve(ctx context.Context, use Use, bytes int64) (*Reservation, error) {
	r := &Reservation{pool: p, use: use, bytes: min(bytes, p.shares[use]), granted: make(chan struct{})}
	p.mu.Lock()
	p.queue = append(p.queue, r)
	p.waiting.Add(1) // before grant reads the counts, so that no Add goes unnoticed
	p.grant()
	p.mu.Unlock()
	select {
	case <-r.granted:
		return r, nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	place := slices.Index(p.queue, r)
	if place < 0 {
		return r, nil
	}
	p.queue = slices.Delete(p.queue, place, place+1)
	p.grant()
	return nil, refusal.Overloaded.Errorf("the node has no memory to spare for %s (%w): try again, or raise --memory-limit",
		use, context.Cause(ctx))
}

// grant serves the queue in order. One that waits for its own share holds up only those of its use.
//
// A reservation is granted without room when waiting cannot help, since no brief one is held. Thus work always goes
// on, and the total is exceeded by at most one brief reservation.
func (p *Pool) grant() {
	var blocked [uses]bool
	full := false
	p.queue = slices.DeleteFunc(p.queue, func(r *Reservation) bool {
		switch {
		case full || blocked[r.use]:
		case p.held[r.use] > 0 && p.Used(r.use)+r.bytes > p.shares[r.use]:
			blocked[r.use] = true
		case r.bytes > p.free() && p.holdsBrief():
			full = true
		default:
			p.held[r.use]++
			p.used[r.use].Add(r.bytes)
			close(r.granted)
			return true
		}
		return false
	})
	p.waiting.Store(int64(len(p.queue)))
}

func (p *Pool) holdsBrief() bool {
	for use, share := range shares {
		if share.brief && p.held[use] > 0 {
			return true
		}
	}
	return false
}

// Release gives the memory back. It does nothing to a reservation that is nil or was released before.
func (r *Reservation) Release() {
	if r == nil {
		return
	}
	p := r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.granted != nil {
		r.granted = nil
		p.held[r.use]--
		p.used[r.use].Add(-r.bytes)
		p.grant()
	}
}
