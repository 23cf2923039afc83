package live

import (
	"context"
	"sync"
	"time"
)

const (
	// maxUnbuilt is how many closed segments of a partition may wait in memory before the next one waits too.
	maxUnbuilt = 2
	// refreshEvery is how long a consumer waits for an earlier segment before it doubts that there is one.
	refreshEvery = 10 * time.Second
)

// stage is how far a segment has come, as its successors see it.
type stage uint8

const (
	settled stage = iota // its file is loaded, or it is of no concern
	absent               // its file is yet to be fetched
	holding              // it has the partition's permit, or is in line for it
	unbuilt              // it has given the permit up, and its rows are still in memory
)

// consumerCoordinator hands a partition's one permit to consume from segment to segment, in order of sequence.
// A segment has the permit when no earlier one is holding.
type consumerCoordinator struct {
	mu      sync.Mutex
	stages  map[int]stage // by sequence, without the settled ones
	changed signal
}

func (c *consumerCoordinator) set(sequence int, s stage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.stages[sequence] == s:
		return
	case s == settled:
		delete(c.stages, sequence)
	case c.stages == nil:
		c.stages = map[int]stage{sequence: s}
	default:
		c.stages[sequence] = s
	}
	c.changed.fire()
}

// before counts the segments before sequence that are at a stage.
func (c *consumerCoordinator) before(sequence int, s stage) (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for earlier, at := range c.stages {
		if earlier < sequence && at == s {
			n++
		}
	}
	return n
}

// acquire waits for the permit.
func (c *consumerCoordinator) acquire(ctx context.Context, sequence int) error {
	return c.changed.until(ctx, func() bool {
		return c.before(sequence, holding) == 0 && c.before(sequence, unbuilt) < maxUnbuilt
	})
}

// awaitEarlier waits until every earlier segment is on the server. While that takes long it calls refresh now and
// then, since the segment that it waits for may have been deleted.
func (c *consumerCoordinator) awaitEarlier(ctx context.Context, sequence int, refresh func(context.Context)) error {
	for {
		round, cancel := context.WithTimeout(ctx, refreshEvery)
		err := c.changed.until(round, func() bool { return c.before(sequence, absent) == 0 })
		cancel()
		if err == nil || ctx.Err() != nil {
			return err
		}
		refresh(ctx)
	}
}

// throttle waits while memory is exhausted and an earlier segment's build would free some. A partition without such
// a segment goes on, so that one whose builds fail holds back no other.
func (c *consumerCoordinator) throttle(ctx context.Context, sequence int, m *memory) error {
	return c.changed.until(ctx, func() bool { return !m.exhausted() || c.before(sequence, unbuilt) == 0 })
}
