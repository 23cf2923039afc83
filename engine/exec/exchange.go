package exec

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/radix"
)

// Cluster is the servers of a query, which every node numbers alike.
type Cluster interface {
	// Servers returns how many there are, or 0 if no other node holds rows of the query.
	Servers() (int, error)
	// Run has all servers run the fragment of an exchange, and waits for them. deliver gets what they send to the broker.
	Run(ctx context.Context, exchange int, fragment []byte, deliver Deliver) ([]Report, error)
	// Put adds a chunk to a server's inbox for an exchange.
	Put(ctx context.Context, server, exchange int, chunk []byte) error
	// Inbox returns this server's inbox for an exchange.
	Inbox(exchange int) *Inbox
}

// Exchange moves rows between nodes. What lies below it, down to the next exchanges, is its fragment.
//
// Every node builds the same operators. The broker has the fragments run one at a time, from the bottom up, so a
// fragment finds its inboxes complete and no server ever waits for another. Only the rows for the broker stream.
type Exchange struct {
	// Input is nil on a server if the broker sends the rows.
	Input  *Step
	Fields []format.Field
	// Slots are the columns of Input that travel.
	Slots  []int
	Number int
	// Gather sends the rows to the broker. Otherwise a hash of Keys chooses a server, or without keys each gets all.
	Gather    bool
	Keys      []*expr.Expr
	HideNulls bool
	// Fragment encodes what the servers need to run Input. It is nil if the broker runs it.
	Fragment func() []byte
}

// Columns implements Operator.
func (e *Exchange) Columns() []format.Field { return e.Fields }

// Run implements Operator. It is the receiving end.
func (e *Exchange) Run(env Env, sink Sink) error {
	switch {
	case env.Settings.Explain && e.Input != nil: // so that the scans below explain themselves
		return e.Input.Run(env, func(int, vector.Batch) error { return nil })
	case !e.Gather:
		return env.Cluster.Inbox(e.Number).push(env, e.Fields, sink)
	}
	if err := fillInboxes(env, e.Input); err != nil {
		return err
	}
	return env.Receive(e.Fields, sink, func(ctx context.Context, deliver Deliver) error { return e.runOnServers(ctx, env, deliver) })
}

// fillInboxes runs the fragments whose rows a step reads on the servers.
func fillInboxes(env Env, step *Step) error {
	e, ok := step.Operator.(*Exchange)
	if ok && e.Fragment == nil {
		return e.Send(env.Execution, nil)
	}
	for _, input := range step.Inputs {
		if err := fillInboxes(env, input); err != nil {
			return err
		}
	}
	if !ok {
		return nil
	}
	return e.runOnServers(env.Context, env, func([]byte) error { return errChunk })
}

func (e *Exchange) runOnServers(ctx context.Context, env Env, deliver Deliver) error {
	start := time.Now()
	reports, err := env.Cluster.Run(ctx, e.Number, e.Fragment(), deliver)
	for i := range reports {
		e.addReport(env.Execution, &reports[i])
	}
	env.ScanTime += time.Since(start)
	return err
}

// Send is the sending end: it runs the fragment on this node. toBroker takes the rows of a gather.
func (e *Exchange) Send(x *Execution, toBroker Deliver) error {
	outboxes, err := e.outboxes(x, toBroker)
	if err != nil {
		return err
	}
	env := Env{Execution: x, Memory: x.Memory.Part()}
	defer env.Memory.Close()
	dealers := newPerLane(env, func() *dealer {
		return &dealer{Exchange: e, outboxes: outboxes, keys: newComputer(env, e.HideNulls, e.Keys...), piece: newVectors(len(e.Slots))}
	})
	if err := e.Input.Run(env, func(lane int, rows vector.Batch) error { return dealers.of(lane).deal(lane, rows) }); err != nil {
		return err
	}
	for _, outbox := range outboxes {
		if err := outbox.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// outboxes returns one for each server if rows are shuffled, and otherwise one for all receivers.
func (e *Exchange) outboxes(x *Execution, toBroker Deliver) ([]*Outbox, error) {
	if e.Gather {
		return []*Outbox{x.NewOutbox(toBroker)}, nil
	}
	servers, err := x.Cluster.Servers()
	if err != nil {
		return nil, err
	}
	if len(e.Keys) == 0 {
		return []*Outbox{x.newOutbox(1, func(chunk []byte) error { return e.broadcast(x, servers, chunk) })}, nil
	}
	outboxes := make([]*Outbox, servers)
	for server := range outboxes {
		outboxes[server] = x.newOutbox(servers, func(chunk []byte) error { return x.Cluster.Put(x.Context, server, e.Number, chunk) })
	}
	return outboxes, nil
}

func (e *Exchange) broadcast(x *Execution, servers int, chunk []byte) error {
	group, ctx := errgroup.WithContext(x.Context)
	for server := range servers {
		group.Go(func() error { return x.Cluster.Put(ctx, server, e.Number, chunk) })
	}
	return group.Wait()
}

// shuffleSeed differs from the seeds of spilling, or else a server's rows would fill only some of its partitions.
const shuffleSeed = 0x73687566666c65

// dealer deals out the rows of one lane.
type dealer struct {
	*Exchange
	outboxes []*Outbox
	keys     *computer

	sent, piece vector.Batch
	hashes      []uint64
	targets     []uint32
}

func (d *dealer) deal(lane int, rows vector.Batch) error {
	d.sent = pick(d.sent, rows, d.Slots)
	if len(d.outboxes) == 1 {
		return d.outboxes[0].Add(lane, d.sent)
	}
	n := rows.Len()
	keys, err := d.keys.compute(rows, n)
	if err != nil {
		return err
	}
	d.hashes, d.targets = vector.Sized(d.hashes, n), vector.Sized(d.targets, n)
	hashRows(d.hashes, keys, mix(shuffleSeed))
	for i, h := range d.hashes {
		d.targets[i] = uint32(h >> 32 * uint64(len(d.outboxes)) >> 32)
	}
	order, starts := radix.Group(d.targets, len(d.outboxes))
	for server, outbox := range d.outboxes {
		picked := order[starts[server]:starts[server+1]]
		if len(picked) == 0 {
			continue
		}
		if err := outbox.Add(lane, take(d.piece, d.sent, picked)); err != nil {
			return err
		}
	}
	return nil
}
