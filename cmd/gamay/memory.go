package main

import (
	"context"
	"math"
	"runtime/debug"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/gamaydb/gamay/engine/budget"
)

// ballast is never touched, so it takes no memory. It makes the collector treat a small heap as this much larger,
// and so spares a stream of short queries a collection every few dozen.
var ballast []byte

// defaultMemoryLimit returns GOMEMLIMIT, or else most of what the container or the machine has. The rest is left
// to the page cache, which holds the segments.
func defaultMemoryLimit() int64 {
	if limit := debug.SetMemoryLimit(-1); limit < math.MaxInt64 {
		return limit
	}
	available, _ := memlimit.FromSystem() // zero if unknown, which leaves the budget at its own default
	if contained, err := memlimit.FromCgroup(); err == nil && contained < available {
		available = contained
	}
	return int64(available / 4 * 3)
}

// heapLimit returns the soft limit for Go's runtime, given the bytes that lie outside its heap. It leaves a margin,
// because the heap overshoots while a collection runs, and because a container also counts the program's own pages.
func heapLimit(limit, outside int64) int64 {
	const maxMargin = 512 << 20
	return limit - min(limit/4, maxMargin) - outside + int64(len(ballast))
}

// limitHeap keeps the runtime's limit in step with the key maps, which it knows nothing of.
func limitHeap(ctx context.Context, pool *budget.Pool) {
	const step = 1 << 20 // setting the limit stops the world
	applied := int64(-1)
	for checks := time.Tick(250 * time.Millisecond); ; {
		outside := pool.Used(budget.Keys) / step * step
		if outside != applied {
			debug.SetMemoryLimit(heapLimit(pool.Limit(), outside))
			applied = outside
		}
		select {
		case <-ctx.Done():
			return
		case <-checks:
		}
	}
}
