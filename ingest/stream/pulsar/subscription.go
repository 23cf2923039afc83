package pulsar

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/gamaydb/gamay/ingest/stream"
)

const (
	lossOfChunks = "part of a chunked message whose first chunks are gone"
	longSilence  = time.Second
)

// errReconnected ends a subscription, because the client resumes after the entry that it was handing over.
var errReconnected = errors.New("the client has reconnected")

// A lateStart ends a subscription that has met a chunk of a message whose beginning it did not see.
type lateStart struct{ chunk stream.Offset }

func (l lateStart) Error() string {
	return fmt.Sprintf("the chunk at %v came without its first", l.chunk)
}

// An arrival is a message, or an entry that the client dropped. A chunked message lies where its last chunk does.
type arrival struct {
	offset  stream.Offset
	message pulsar.Message // nil if dropped
	loss    string         // why a dropped entry is lost; empty if it is only a bad message
}

// A subscription is the client's reader, made to account for every entry: it gives the dropped ones their place among
// the messages, and ends where it might skip some.
type subscription struct {
	pulsar.Reader
	name     string
	wanted   stream.Offset // what lies before this is only read for the chunks that it may hold
	furthest bool          // it is no use to start earlier

	ended context.Context // its cause says why
	end   context.CancelCauseFunc

	held     pulsar.Message // received, and not yet passed
	expected stream.Offset  // what follows the last arrival passed, unless there is a gap
	silence  time.Duration  // spent waiting for a message, with a loss known

	mu          sync.Mutex
	drops       []arrival
	connections int
}

func subscriptionName() string { return "gamay-" + rand.Text() }

func (s *source) subscribe(partition int, position stream.Offset, back rewind) (*subscription, error) {
	start := back.from(position)
	sub := &subscription{name: subscriptionName(), wanted: position, furthest: back.enough || start == origin, expected: start}
	sub.ended, sub.end = context.WithCancelCause(context.Background())
	s.subscriptions.Store(sub.name, sub)
	context.AfterFunc(sub.ended, func() { s.subscriptions.Delete(sub.name) })
	var err error
	if sub.Reader, err = s.openReader(partition, start, sub.name); err != nil {
		sub.end(err)
		return nil, err
	}
	return sub, nil
}

func (s *subscription) connected() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connections++
	if s.connections > 1 {
		s.end(errReconnected)
	}
}

func (s *subscription) dropped(entry arrival) {
	if entry.loss == lossOfChunks && !s.furthest && !entry.offset.Before(s.wanted) {
		s.end(lateStart{entry.offset})
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drops = append(s.drops, entry)
}

func (s *subscription) firstDrop() (entry arrival, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.drops) == 0 {
		return entry, false
	}
	return s.drops[0], true
}

// peek returns the next arrival, and the same one until it is passed. A drop is heard of while earlier messages are
// still queued, so it waits until its own offset, a later message or a long silence shows that none is.
func (s *subscription) peek(ctx context.Context) (next arrival, err error) {
	drop, known := s.firstDrop()
	if due := known && (drop.offset == s.expected || s.silence >= longSilence); s.held == nil && !due {
		began := time.Now()
		if s.held, err = s.Next(ctx); err != nil && drop.loss != "" { // a loss covers whatever this might pass over
			s.silence += time.Since(began)
		}
	}
	if cause := context.Cause(s.ended); cause != nil {
		return next, cause
	}
	if err != nil {
		return next, err
	}
	if drop, ok := s.firstDrop(); ok && (s.held == nil || drop.offset.Before(offsetOf(s.held.ID()))) {
		return drop, nil
	}
	return arrival{offset: offsetOf(s.held.ID()), message: s.held}, nil
}

func (s *subscription) pass(a arrival) {
	ledger, entry, index := a.offset.Parts()
	s.expected, s.silence = stream.Offset3(ledger, entry+1, 0), 0
	if a.message == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.drops = s.drops[1:]
		return
	}
	s.held = nil
	if int32(index)+1 < a.message.ID().BatchSize() {
		s.expected = stream.Offset3(ledger, entry, index+1)
	}
}

func (s *subscription) Close() {
	s.end(nil)
	s.Reader.Close()
}

// A rewind says how far before its position a reader must subscribe, to see the first chunk of a message that ends
// after it. Nothing tells where that chunk is, so the distance grows until it has covered the ledger before.
type rewind struct {
	chunk            stream.Offset // the latest that came without its first
	entries, ledgers uint64
	enough           bool // an earlier ledger has been reached
}

func (w rewind) from(position stream.Offset) stream.Offset {
	ledger, entry, _ := position.Parts()
	if w.ledgers > 0 {
		return stream.Offset3(ledger-min(w.ledgers, ledger), 0, 0)
	}
	return stream.Offset3(ledger, entry-min(w.entries, entry), 0)
}

func (w *rewind) widen(position, chunk stream.Offset) {
	w.chunk = chunk
	switch _, entry, _ := position.Parts(); {
	case w.enough:
	case w.entries < entry:
		w.entries = 8 * max(w.entries, 2)
	default:
		w.ledgers = max(4*w.ledgers, 1) // all topics draw on one series of ids
	}
}
