package broker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gamaydb/gamay/engine"
)

// remoteCalls runs the calls of one attempt that go to other nodes.
type remoteCalls struct {
	ctx     context.Context
	abandon context.CancelCauseFunc
	broker  *Broker
	running sync.WaitGroup
}

func newRemoteCalls(ctx context.Context, b *Broker) *remoteCalls {
	ctx, abandon := context.WithCancelCause(ctx)
	return &remoteCalls{ctx: ctx, abandon: abandon, broker: b}
}

func (rc *remoteCalls) start(c *call) {
	rc.running.Go(func() {
		c.partial, c.gaps, c.err = rc.broker.servers.Scan(rc.ctx, c.at, c.scan, c.request)
		_, answered := errors.AsType[*engine.Exception](c.err)
		// A call that we gave up says nothing about the server.
		if c.err != nil && !answered && !errors.Is(rc.ctx.Err(), context.Canceled) {
			rc.broker.suspects.add(c.at.Run, suspicion)
		}
		rc.note(c.err)
	})
}

// note ends the calls once an error has doomed the query.
func (rc *remoteCalls) note(err error) {
	if queryFault(err) {
		rc.abandon(err)
	}
}

// wait returns once every call has, with the error that ended them early, if one did.
func (rc *remoteCalls) wait() error {
	rc.running.Wait()
	defer rc.abandon(nil)
	return context.Cause(rc.ctx)
}

// suspicion is how long a server that did not answer is passed over where there is a choice. It bridges the time
// until a dead server's session expires, at the price of one failed call each time that it runs out.
const suspicion = 3 * time.Second

func (b *Broker) suspicionOf(run string) cost {
	if b.suspects.has(run) {
		return suspected
	}
	return 0
}
