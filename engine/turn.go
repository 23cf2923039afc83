package engine

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/fault"
)

// The pool shares out the time of scans. But much of a point query's time goes on planning and on its reply, which Go
// runs in the order of arrival, so a thousand connections of one user would all come before another's query.
// While several users are active, each may therefore have only as many queries starting as there are cores.
const (
	// startTime is how long a query counts as starting. One that runs for longer spends that time in the pool.
	startTime = time.Millisecond
	// contentionTime is how long a user counts as active.
	contentionTime = time.Minute
	// refusalDelay keeps a client that sends again at once from filling the cores with refusals. Up to twice as much is
	// added at random, so that its connections do not come back together.
	refusalDelay = 100 * time.Millisecond
)

// contention tells whether several users are active. The engine's mutex guards it.
type contention struct {
	latest string
	until  time.Time
}

func (c *contention) note(user string, now time.Time) bool {
	if c.latest != user && c.latest != "" {
		c.until = now.Add(contentionTime)
	}
	c.latest = user
	return now.Before(c.until)
}

// turn is a query's place among those of its user. A channel without room sets no limit.
type turn struct {
	running, starting chan struct{}
	// leave gives up the place in starting, once.
	leave   func()
	timer   *time.Timer
	refused bool
}

// awaitTurn waits until the user's other queries leave room. After a success, the turn must be ended.
func (q *query) awaitTurn(ctx context.Context) error {
	t := &q.turn
	if err := enter(ctx, t.running); err != nil {
		cause := fault.From(err, fault.Execution)
		return fault.New(cause.Code, "%s, while it waited behind the %d that user %s may run at once", cause.Message, cap(t.running), q.user.Name)
	}
	if err := enter(ctx, t.starting); err != nil {
		t.end()
		return err
	}
	if starting := t.starting; starting != nil {
		t.leave = sync.OnceFunc(func() { <-starting })
		t.timer = time.AfterFunc(startTime, t.leave)
	}
	return nil
}

// reserveMemory keeps only one query of each user in the queue for memory, so that users take turns.
func (q *query) reserveMemory(ctx context.Context) (*budget.Query, error) {
	if q.load != nil {
		if err := enter(ctx, q.load.reserving); err != nil {
			return nil, err
		}
		defer func() { <-q.load.reserving }()
	}
	return q.engine.memory.Reserve(ctx)
}

func enter(ctx context.Context, places chan struct{}) error {
	if cap(places) == 0 {
		return nil
	}
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// started lets the user's next query start.
func (t *turn) started() {
	if t.leave != nil {
		t.timer.Stop()
		t.leave()
	}
}

func (t *turn) end() {
	t.started()
	if cap(t.running) > 0 {
		<-t.running
	}
}

func (t *turn) delayRefusal(ctx context.Context) {
	if !t.refused {
		return
	}
	select {
	case <-time.After(refusalDelay + rand.N(2*refusalDelay)):
	case <-ctx.Done():
	}
}
