// Package relay copies the messages of a push log to a stream, each once and in order. It is how rows are pushed to a
// table that reads Kafka: the log makes a request whole, durable and idempotent, and the relay does the rest.
//
// Each transaction carries the log's offset at its end. So after any failure the stream itself says where to go on.
package relay

import (
	"context"
	"sync"
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/ingest/stream/push"
	"github.com/gamaydb/gamay/internal/backoff"
)

const (
	// transactionTime is how long a backlog is sent before some of it is committed.
	transactionTime = time.Second
	trimInterval    = 10 * time.Second
)

var retries = backoff.Exponential{Max: 5 * time.Second}

// Target is where messages go, under one schema and config.
type Target struct {
	stream.Producer
	// Key returns the key for a message.
	Key func(ctx context.Context, m *stream.Message) []byte
	// Outdated reports that a new Target is due.
	Outdated func() bool
}

// Options join a relay to its table.
type Options struct {
	Log *push.Log
	// From is the offset before which the log's messages are stored elsewhere. One of another log is ignored.
	From    string
	Connect func(ctx context.Context) (Target, error)
	// Report is told why messages are stuck in the log, and gets nil once they no longer are.
	Report func(error)
}

// A Relay is safe for concurrent use.
type Relay struct {
	Options
	wanted  chan struct{} // asks for a connection although no message waits
	trimmed time.Time

	mu      sync.Mutex
	state   state
	changed chan struct{} // closed and replaced with each change of state
}

type state struct {
	sent      stream.Offset
	connected bool
	failures  int   // in all
	failure   error // the latest, until something has been sent
}

// New returns a relay that has yet to Run.
func New(options Options) *Relay {
	r := &Relay{Options: options, wanted: make(chan struct{}, 1), changed: make(chan struct{})}
	r.state.sent = options.Log.Start()
	r.advance(options.From)
	return r
}

func (r *Relay) current() (state, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state, r.changed
}

func (r *Relay) edit(change func(*state)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.state)
	close(r.changed)
	r.changed = make(chan struct{})
}

// advance notes that the messages before an offset need no sending.
func (r *Relay) advance(offset string) {
	to, err := stream.ParseOffset(offset)
	r.edit(func(s *state) {
		if err == nil && s.sent.Before(to) && !r.Log.End().Before(to) {
			s.sent = to
		}
	})
}

func (r *Relay) sent() stream.Offset {
	now, _ := r.current()
	return now.sent
}

func (r *Relay) await(ctx context.Context, done func(state) bool) (state, error) {
	for {
		now, changed := r.current()
		if done(now) {
			return now, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return now, ctx.Err()
		}
	}
}

// AwaitConnected waits for a connection, or for the next failure to make one. It keeps rows out of the log while
// they cannot be sent.
func (r *Relay) AwaitConnected(ctx context.Context) error {
	before, _ := r.current()
	if before.connected && before.failure == nil {
		return nil
	}
	select {
	case r.wanted <- struct{}{}:
	default:
	}
	now, err := r.await(ctx, func(s state) bool { return s.connected && s.failure == nil || s.failures > before.failures })
	if now.failure != nil {
		return now.failure
	}
	return err
}

// AwaitSent waits until the messages before an offset are committed in the stream.
func (r *Relay) AwaitSent(ctx context.Context, offset stream.Offset) error {
	now, err := r.await(ctx, func(s state) bool { return !s.sent.Before(offset) })
	if err != nil && now.failure != nil {
		return now.failure
	}
	return err
}

// Run sends messages until ctx ends. It connects only once there are some, or AwaitConnected asks.
func (r *Relay) Run(ctx context.Context) {
	for failures := 0; r.awaitWork(ctx); {
		before := r.sent()
		err := r.session(ctx)
		r.edit(func(s *state) {
			s.connected = false
			if err != nil {
				s.failures, s.failure = s.failures+1, err
			}
		})
		if err == nil || r.sent() != before {
			failures = 0
		}
		if err != nil && ctx.Err() == nil && r.waiting() {
			r.Report(err)
			retries.Wait(ctx, failures, nil)
			failures++
		}
	}
}

func (r *Relay) waiting() bool { return r.sent().Before(r.Log.End()) }

func (r *Relay) awaitWork(ctx context.Context) bool {
	for ctx.Err() == nil {
		grown := r.Log.Grown()
		if r.waiting() {
			return true
		}
		_ = r.trim() // a session tries again, and reports it
		select {
		case <-r.wanted:
			return true
		case <-grown:
		case <-ctx.Done():
		}
	}
	return false
}

// session sends over one connection. It returns nil if that is outdated.
func (r *Relay) session(ctx context.Context) error {
	target, err := r.Connect(ctx)
	if err != nil {
		return err
	}
	defer target.Close()
	committed, err := target.Committed(ctx)
	if err != nil {
		return err
	}
	r.advance(committed)
	reader, err := r.Log.Open(ctx, 0, r.sent(), "")
	if err != nil {
		return err
	}
	defer reader.Close()
	r.edit(func(s *state) { s.connected = true })
	for !target.Outdated() {
		if err := r.transact(ctx, reader, target); err != nil {
			return err
		}
		r.recovered()
		if err := r.trim(); err != nil {
			return err
		}
	}
	return nil
}

// transact waits a while for messages, and commits them with those that come meanwhile.
func (r *Relay) transact(ctx context.Context, reader stream.Reader, target Target) error {
	batch, err := reader.Read(ctx)
	if err != nil || len(batch.Messages) == 0 || target.Outdated() {
		return err
	}
	for began := time.Now(); ; {
		for i := range batch.Messages {
			batch.Messages[i].Key = target.Key(ctx, &batch.Messages[i])
		}
		if err := target.Send(ctx, batch.Messages); err != nil {
			return err
		}
		midRequest := len(batch.Messages) > 0 && batch.Messages[len(batch.Messages)-1].More
		if batch.Lag == 0 || time.Since(began) > transactionTime && !midRequest {
			break
		}
		if batch, err = reader.Read(ctx); err != nil {
			return err
		}
	}
	if err := target.Commit(ctx, batch.Next.String()); err != nil {
		return err
	}
	r.advance(batch.Next.String())
	return nil
}

func (r *Relay) recovered() {
	now, _ := r.current()
	if now.failure != nil {
		r.edit(func(s *state) { s.failure = nil })
		r.Report(nil)
	}
}

// trim is paced, since each call may start a new file of the log.
func (r *Relay) trim() error {
	if time.Since(r.trimmed) < trimInterval && !r.Log.Crowded() {
		return nil
	}
	r.trimmed = time.Now()
	return r.Log.Trim(r.sent())
}

// TrimNow deletes the files of the log whose rows have all been sent.
func (r *Relay) TrimNow() error { return r.Log.Trim(r.sent()) }
