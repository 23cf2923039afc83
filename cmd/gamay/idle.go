package main

import (
	"context"
	"runtime"
	"runtime/metrics"
	"time"
)

const (
	idleCheck = 2 * time.Second
	// A process that allocates less than quietBytes between two checks is idle.
	quietBytes = 1 << 20
	// burstBytes of allocation leave enough garbage to be worth a collection.
	burstBytes = 128 << 20
)

// bursts follows the bytes that the process has allocated.
type bursts struct{ atLastCheck, atLastEnd uint64 }

// ended reports whether the process has just fallen idle after much work.
func (b *bursts) ended(allocated uint64) bool {
	ended := allocated-b.atLastCheck < quietBytes && allocated-b.atLastEnd >= burstBytes
	b.atLastCheck = allocated
	if ended {
		b.atLastEnd = allocated
	}
	return ended
}

// collectWhenIdle frees what a load or a large query has left. The runtime collects only as it allocates, or else every
// two minutes, and until then that memory is kept from the page cache.
func collectWhenIdle(ctx context.Context) {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var work bursts
	for checks := time.Tick(idleCheck); ; {
		select {
		case <-ctx.Done():
			return
		case <-checks:
		}
		metrics.Read(allocated)
		if work.ended(allocated[0].Value.Uint64()) {
			runtime.GC()
			runtime.GC() // pooled buffers outlive one
		}
	}
}
