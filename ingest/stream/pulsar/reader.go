package pulsar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/gamaydb/gamay/ingest/stream"
)

const (
	batchMessages = 2048
	batchBytes    = 4 << 20

	// assurance is how long it stays safe to step into a new ledger after we had read all that there was.
	// To lose a message sooner, a broker would have to fill, close and delete a ledger in that time.
	assurance = time.Minute
)

// progress is what a reader knows of the topic.
type progress struct {
	position stream.Offset
	caughtUp time.Time // when the position was last known to be the end
}

func (p progress) assured() bool { return time.Since(p.caughtUp) < assurance }

// A reader notices loss by ledger. Retention deletes the oldest ledgers, and ids tell nothing of what lay
// between two, so the only proof that nothing is missing is that the entry of our position is still there.
type reader struct {
	progress
	source    *source
	partition int
	end       stream.Offset // after the topic's last message, when we last asked
	batchSize int64         // of the last entry read, to estimate the lag
	started   bool

	rewind   rewind
	gaps     map[stream.Offset]stream.Offset // from a position to the next arrival, as an earlier subscription saw them
	reached  time.Time                       // all that lies beyond the position was written after this
	entryEnd stream.Offset                   // the latest position that is known to be the end of its entry

	subscription *subscription // nil when disconnected
	anchored     bool          // it has delivered from the position's ledger, or an earlier one

	batch stream.Batch
	bytes int
}

func (r *reader) Read(ctx context.Context) (stream.Batch, error) {
	if err := ctx.Err(); err != nil {
		return stream.Batch{}, err
	}
	before := r.position
	r.batch, r.bytes = stream.Batch{Messages: r.batch.Messages[:0]}, 0
	err := r.fill(ctx)
	if err != nil && ctx.Err() == nil {
		r.disconnect()
	}
	if err != nil && r.position == before {
		return stream.Batch{}, cmp.Or(ctx.Err(), r.source.errorAt(r.partition, err))
	}
	r.started, r.batch.Next, r.batch.Lag = true, r.position, stream.UnknownLag
	if err == nil && r.subscription != nil {
		r.batch.Lag = r.lag()
	}
	return r.batch, nil
}

func (r *reader) fill(ctx context.Context) (err error) {
	if r.subscription == nil {
		from, back := r.position, r.rewind
		subscribe := func() (*subscription, error) { return r.source.subscribe(r.partition, from, back) }
		if r.subscription, err = await(ctx, subscribe, (*subscription).Close); err != nil {
			return err
		}
		r.anchored = false
	}
	if before := r.position; r.started && !before.Before(r.end) {
		err = r.receive(ctx, func() bool { return r.position == before })
	}
	if err != nil || r.subscription == nil {
		return err
	}
	asked := time.Now()
	if err := r.askForEnd(ctx); err != nil {
		return err
	}
	err = r.receive(ctx, func() bool {
		return r.position.Before(r.end) && len(r.batch.Messages) < batchMessages && r.bytes < batchBytes
	})
	if !r.position.Before(r.end) {
		r.reached = asked
	}
	return cmp.Or(err, ctx.Err())
}

func (r *reader) askForEnd(ctx context.Context) error {
	last, err := await(ctx, r.subscription.GetLastMessageID, nil)
	if err != nil {
		return err
	}
	switch r.end = offsetAfter(last); {
	case r.end == r.position, r.end == origin && r.assured(): // retention has emptied a topic that we had read
		r.caughtUp = time.Now()
	case r.end == origin && r.position != origin && len(r.batch.Messages) == 0:
		return r.checkEmptyTopic(ctx)
	case r.end != origin && r.end.Before(r.position):
		return fmt.Errorf("%w: the next offset to read is %v, and the topic ends at %v", stream.ErrReplaced, r.position, r.end)
	}
	return nil
}

// receive adds to the batch while it wants more, for at most the fetch timeout.
func (r *reader) receive(ctx context.Context, wantsMore func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, r.source.config.FetchTimeout)
	defer cancel()
	defer context.AfterFunc(r.subscription.ended, cancel)()
	for wantsMore() {
		a, err := r.subscription.peek(ctx)
		switch late, isLate := errors.AsType[lateStart](err); {
		case isLate:
			r.rewind.widen(r.position, late.chunk)
		case err != nil && errors.Is(err, ctx.Err()):
			return nil
		case err != nil:
		case a.offset.Before(r.position): // a subscription begins with a whole batch, or further back
			r.anchored = true
			r.rewind.enough = r.rewind.enough || ledgerOf(a.offset) < ledgerOf(r.position)
			r.subscription.pass(a)
			continue
		case a.message != nil && a.message.GetEncryptionContext() != nil:
			return fmt.Errorf("the message at offset %v is encrypted, and cannot be read", a.offset)
		case !r.doubts(a):
			if r.accept(a) {
				continue
			}
			return nil
		default:
			r.scout(ctx)
		}
		r.disconnect()
		return nil
	}
	return nil
}

// accept moves past a. It returns false if a is a loss that must wait for the next batch, since a loss comes first.
func (r *reader) accept(a arrival) bool {
	ledger, entry, index := a.offset.Parts()
	unproven := r.position == r.subscription.wanted && r.position != origin && !r.anchored && !r.assured()
	if unproven && ledger > ledgerOf(r.position) {
		r.lose(stream.Offset3(ledger, 0, 0), stream.MayHaveExpired)
	}
	next := stream.Offset3(ledger, entry, index+1)
	switch {
	case a.loss != "" && (len(r.batch.Messages) > 0 || !r.batch.Lost.Empty() && r.batch.LostCause != a.loss):
		return false
	case a.loss != "":
		r.lose(next, a.loss)
	case a.message == nil:
		r.batch.Messages = append(r.batch.Messages, stream.Message{Offset: a.offset, Next: next, Value: []byte{}})
	default:
		r.batch.Messages = append(r.batch.Messages, r.convert(a.message))
		r.batchSize, r.bytes = int64(a.message.ID().BatchSize()), r.bytes+len(a.message.Payload())
	}
	r.position = next
	if a.message == nil || int32(index)+1 >= a.message.ID().BatchSize() {
		r.entryEnd = next
	}
	if r.rewind.chunk.Before(next) {
		r.rewind = rewind{}
	}
	r.subscription.pass(a)
	return true
}

func (r *reader) lose(to stream.Offset, cause string) {
	if r.batch.Lost.Empty() {
		r.batch.Lost.From = r.position
	}
	r.batch.Lost.To, r.batch.LostCause, r.position = to, cause, to
}

func (r *reader) convert(m pulsar.Message) stream.Message {
	converted := stream.Message{
		Offset: offsetOf(m.ID()), Next: offsetAfter(m.ID()), Value: m.Payload(),
		Timestamp: m.PublishTime().UnixMilli(), Metadata: r.source.config.metadata(m),
	}
	if key := m.Key(); key != "" {
		converted.Key = []byte(key)
	}
	if properties := m.Properties(); len(properties) > 0 {
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			converted.Headers = append(converted.Headers, stream.Header{Key: []byte(name), Value: []byte(properties[name])})
		}
	}
	return converted
}

// lag assumes that the entries ahead are as large as the last one read.
func (r *reader) lag() int64 {
	ledger, entry, index := r.position.Parts()
	endLedger, endEntry, endIndex := r.end.Parts()
	switch {
	case !r.position.Before(r.end):
		return 0
	case ledger != endLedger:
		return stream.UnknownLag
	}
	return max(int64(endEntry-entry)*max(r.batchSize, 1)+int64(endIndex)-int64(index), 1)
}

func (r *reader) disconnect() {
	if r.subscription != nil {
		go r.subscription.Close() // it waits for the broker, which may be what failed
		r.subscription = nil
	}
}

func (r *reader) Close() error {
	r.disconnect()
	r.source.left.Store(r.partition, r.progress)
	return nil
}
