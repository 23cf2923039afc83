package broker

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/engine"
)

var errLeft = errors.New("it has left the cluster")

// remoteCalls runs the calls of one attempt that go to other nodes.
type remoteCalls struct {
	ctx     context.Context
	broker  *Broker
	done    chan *call
	pending map[*call]context.CancelCauseFunc
}

func newRemoteCalls(ctx context.Context, b *Broker) *remoteCalls {
	return &remoteCalls{ctx, b, make(chan *call), map[*call]context.CancelCauseFunc{}}
}

func (rc *remoteCalls) start(c *call) {
	ctx, cancel := context.WithCancelCause(rc.ctx)
	rc.pending[c] = cancel
	go func() {
		defer cancel(nil)
		c.partial, c.missing, c.err = rc.broker.servers.Scan(ctx, c.at, c.scan, c.request)
		if _, answered := errors.AsType[*engine.Error](c.err); c.err != nil && !answered {
			if !errors.Is(ctx.Err(), context.Canceled) { // a call that we gave up says nothing about the server
				rc.broker.suspects.add(c.at.Run)
			}
			if ctx.Err() != nil {
				c.err = context.Cause(ctx)
			}
		}
		rc.done <- c
	}()
}

// wait returns once every call has. A frozen server neither answers nor closes its connections, so its calls are
// given up when its session expires, which may leave time for a retry.
func (rc *remoteCalls) wait() {
	for len(rc.pending) > 0 {
		view, changed := rc.broker.metadata.Watch()
		for c, cancel := range rc.pending {
			if now := view.Instance(c.at.ID); now == nil || now.Run != c.at.Run {
				cancel(errLeft)
			}
		}
		select {
		case <-changed:
		case c := <-rc.done:
			delete(rc.pending, c)
			if queryFault(c.err) {
				rc.abandon(c.err)
			}
		}
	}
}

// abandon ends the pending calls of a query that has failed.
func (rc *remoteCalls) abandon(cause error) {
	for _, cancel := range rc.pending {
		cancel(cause)
	}
}

// suspicion is how long a server that did not answer is passed over where there is a choice. It bridges the time
// until a dead server's session expires, at the price of one failed call each time that it runs out.
const suspicion = 3 * time.Second

// suspects remembers the runs of servers that have just failed to answer.
type suspects struct {
	mu    sync.Mutex
	until atomic.Pointer[map[string]time.Time]
}

func (s *suspects) add(run string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, next := time.Now(), map[string]time.Time{}
	if old := s.until.Load(); old != nil {
		maps.Copy(next, *old)
	}
	maps.DeleteFunc(next, func(_ string, until time.Time) bool { return until.Before(now) })
	next[run] = now.Add(suspicion)
	s.until.Store(&next)
}

func (s *suspects) costOf(run string) cost {
	if all := s.until.Load(); all != nil {
		if until, ok := (*all)[run]; ok && time.Now().Before(until) {
			return unreachable
		}
	}
	return 0
}
