package pulsar

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/gamaydb/gamay/internal/ingest/stream"
)

const (
	batchMessages = 2048
	batchBytes    = 4 << 20

	// assurance is how long it stays safe to step into a new ledger after we knew that nothing was missing.
	// To lose a message sooner, a broker would have to fill, close and delete a ledger in that time.
	assurance = time.Minute
)

// A reader notices loss by ledger. Retention deletes the oldest ledgers, and ids tell nothing of what lay
// between two, so the only proof that nothing is missing is that the entry of our position is still there.
type reader struct {
	source    *source
	partition int
	position  stream.Offset
	end       stream.Offset // after the topic's last message, when we last asked
	batchSize int64         // of the last entry read, to estimate the lag
	started   bool
	assured   time.Time

	subscription pulsar.Reader // nil when disconnected
	fresh        bool          // it has delivered nothing yet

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
		from := r.position
		subscribe := func() (pulsar.Reader, error) { return r.source.subscribe(r.partition, from) }
		if r.subscription, err = await(ctx, subscribe, pulsar.Reader.Close); err != nil {
			return err
		}
		r.fresh = true
	}
	if r.started && !r.position.Before(r.end) {
		r.receive(ctx, func() bool { return len(r.batch.Messages) == 0 })
	}
	if r.subscription == nil {
		return nil
	}
	if err := r.askForEnd(ctx); err != nil {
		return err
	}
	r.receive(ctx, func() bool {
		return r.position.Before(r.end) && len(r.batch.Messages) < batchMessages && r.bytes < batchBytes
	})
	return ctx.Err()
}

func (r *reader) askForEnd(ctx context.Context) error {
	last, err := await(ctx, r.subscription.GetLastMessageID, nil)
	if err != nil {
		return err
	}
	switch r.end = offsetAfter(last); {
	case r.end == origin:
	case r.end.Before(r.position):
		return fmt.Errorf("%w: the next offset to read is %v, and the topic ends at %v", stream.ErrReplaced, r.position, r.end)
	case r.end == r.position:
		r.assured = time.Now()
	}
	return nil
}

// receive adds messages to the batch while it wants more, for at most the fetch timeout.
func (r *reader) receive(ctx context.Context, wantsMore func() bool) {
	ctx, cancel := context.WithTimeout(ctx, r.source.config.FetchTimeout)
	defer cancel()
	for r.subscription != nil && wantsMore() {
		m, err := r.subscription.Next(ctx)
		if err != nil {
			if ctx.Err() == nil {
				r.disconnect()
			}
			return
		}
		r.accept(m)
	}
}

func (r *reader) accept(m pulsar.Message) {
	offset, fresh := offsetOf(m.ID()), r.fresh
	r.fresh = false
	ledger, _, _ := offset.Parts()
	switch current, _, _ := r.position.Parts(); {
	case ledger <= current || r.position == origin:
		if fresh {
			r.assured = time.Now()
		}
	case time.Since(r.assured) < assurance:
	case fresh && len(r.batch.Messages) == 0:
		r.batch.Lost = stream.Range{From: r.position, To: stream.Offset3(ledger, 0, 0)}
	default:
		r.disconnect() // a new subscription will show whether our entry is still there
		return
	}
	if offset.Before(r.position) { // a subscription begins with a whole batch, and repeats some on reconnecting
		return
	}
	r.position, r.batchSize = offsetAfter(m.ID()), int64(m.ID().BatchSize())
	r.batch.Messages, r.bytes = append(r.batch.Messages, r.convert(m)), r.bytes+len(m.Payload())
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
	return nil
}
