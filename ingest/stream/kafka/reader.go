package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go/protocol"

	"github.com/gamaydb/gamay/ingest/stream"
)

// progress is what a reader knows of the log.
type progress struct {
	position position
	witness  witness
	replaced error // kept, because a log that grows back would look whole again
}

// A reader fetches one partition over a connection of its own to the leader.
type reader struct {
	progress
	source      *source
	key         partitionKey
	fingerprint string // the key's, or else the first seen
	lag         int64
	unpacker    unpacker
	// earlierWitness is that of the position at which the last fetch began.
	earlierWitness witness

	conn        *conn // nil when disconnected, and the fields below mean nothing
	topicID     topicID
	leaderEpoch int32
	version     int16
	unchecked   bool      // the witness has yet to be read again
	inFlight    bool      // a fetch has been sent: for the witness if that is unchecked, or else from position
	mutedUntil  time.Time // the broker reads no fetch before this
}

func (r *reader) Read(ctx context.Context) (batch stream.Batch, err error) {
	if err := cmp.Or(r.replaced, ctx.Err()); err != nil {
		return batch, err
	}
	err = retry(ctx, func() (err error) {
		if batch, err = r.fetch(ctx); err != nil && !errors.Is(err, errInterrupted) {
			r.disconnect()
		}
		return err
	})
	switch {
	case err == nil:
		return batch, nil
	case errors.Is(err, stream.ErrReplaced):
		r.replaced = r.source.errorAt(r.key.partition, err)
	}
	return stream.Batch{}, cmp.Or(r.replaced, ctx.Err(), r.source.errorAt(r.key.partition, err))
}

func (r *reader) fetch(ctx context.Context) (stream.Batch, error) {
	if err := r.prepare(ctx); err != nil {
		return stream.Batch{}, err
	}
	f, err := r.roundTrip(ctx, r.position)
	if errors.Is(err, errOffsetOutOfRange) {
		return r.skipExpired(ctx)
	}
	if err != nil {
		return stream.Batch{}, err
	}
	if f.divergedAt >= 0 {
		return stream.Batch{}, fmt.Errorf("%w: a new leader has dropped offsets [%d, %d), which were already read",
			stream.ErrReplaced, f.divergedAt, r.position.offset)
	}
	if r.position, err = r.unpacker.unpack(f, r.position); err != nil {
		return stream.Batch{}, err
	}
	r.earlierWitness = r.witness
	r.witness = r.witnessBefore(r.next())
	if !f.throttled {
		end := f.highWatermark
		if r.source.config.readCommitted {
			end = f.lastStable
		}
		r.lag = max(end-r.position.offset, 0)
	}
	// With a backlog, let the broker prepare the next batch while the caller indexes this one.
	if r.lag > 0 && r.sendFetch(ctx, r.position) != nil {
		r.disconnect()
	}
	return stream.Batch{Messages: r.unpacker.messages, Next: r.next(), Lag: r.lag}, nil
}

func (r *reader) next() stream.Offset { return stream.Offset1(uint64(r.position.offset)) }

// prepare leaves the reader connected to the log that it was reading.
func (r *reader) prepare(ctx context.Context) error {
	if r.conn == nil {
		if err := r.connect(ctx); err != nil {
			return err
		}
		r.unchecked = r.position.offset > 0
	}
	if r.unchecked {
		if err := r.checkWitness(ctx); err != nil {
			return err
		}
		r.unchecked = false
	}
	return nil
}

func (r *reader) roundTrip(ctx context.Context, from position) (fetched, error) {
	if !r.inFlight {
		if err := r.sendFetch(ctx, from); err != nil {
			return fetched{}, err
		}
	}
	wait := r.source.config.FetchTimeout + max(time.Until(r.mutedUntil), 0)
	reply, err := r.conn.receive(ctx, wait, r.version >= fetchByEpoch)
	if err != nil {
		return fetched{}, err
	}
	r.inFlight = false
	f, err := decodeFetched(reply, r.version)
	r.mutedUntil = time.Now().Add(f.muted)
	return f, err
}

func (r *reader) connect(ctx context.Context) error {
	t, err := r.source.describeTopic(ctx)
	if err != nil {
		return err
	}
	id := t.id.String()
	r.fingerprint = cmp.Or(r.fingerprint, id)
	if id != "" && id != r.fingerprint {
		return fmt.Errorf("%w: offset %d belongs to the topic with id %s, and the topic now has id %s",
			stream.ErrReplaced, r.position.offset, r.fingerprint, id)
	}
	leader, err := t.leaderOf(r.key.partition)
	if err != nil {
		return err
	}
	if r.conn, err = dial(ctx, &r.source.config, leader.address); err != nil {
		return err
	}
	r.topicID, r.leaderEpoch, r.inFlight = t.id, leader.epoch, false
	r.version = min(r.conn.newest[protocol.Fetch], fetchByID)
	if id == "" {
		r.version = min(r.version, fetchByEpoch)
	}
	return nil
}

func (r *reader) sendFetch(ctx context.Context, from position) error {
	config := &r.source.config
	wait := config.FetchTimeout
	if r.lag == stream.UnknownLag { // the caller is waiting to hear whether it has caught up
		wait = 0
	}
	r.inFlight = true
	return r.conn.send(ctx, r.version, &fetchRequest{
		ReplicaID:      -1,
		MaxWaitMillis:  int32(wait / time.Millisecond),
		MinBytes:       1,
		MaxBytes:       maxReply, // the partition's limit is the one that binds
		IsolationLevel: config.isolationLevel(),
		SessionEpoch:   -1, // no session: it saves nothing on one partition
		Topics: []fetchTopic{{
			Name: config.Topic, IDHigh: r.topicID.high, IDLow: r.topicID.low,
			Partitions: []fetchPartition{{
				Partition:        int32(r.key.partition),
				LeaderEpoch:      r.leaderEpoch,
				Offset:           from.offset,
				LastFetchedEpoch: from.epoch,
				LogStartOffset:   -1,
				MaxBytes:         config.fetchBytes,
			}},
		}},
	})
}

// skipExpired deals with a position that the broker calls out of range. Below the log, retention has won; above it,
// the log is not the one that we were reading. Inside it, the broker was changing its role or its files, and the
// next connection finds out whether the log is still the same.
func (r *reader) skipExpired(ctx context.Context) (stream.Batch, error) {
	first, err := r.conn.listOffset(ctx, r.key.partition, earliest, uncommitted)
	if err != nil {
		return stream.Batch{}, err
	}
	end, err := r.conn.listOffset(ctx, r.key.partition, latest, uncommitted)
	if err != nil {
		return stream.Batch{}, err
	}
	if r.position.offset > end {
		return stream.Batch{}, fmt.Errorf("%w: the next offset to read is %d, and the log holds [%d, %d)",
			stream.ErrReplaced, r.position.offset, first, end)
	}
	if r.position.offset >= first {
		return stream.Batch{}, fmt.Errorf("%w, although the log holds [%d, %d)", errOffsetOutOfRange, first, end)
	}
	r.unpacker.epochs, r.unpacker.messages, r.witness, r.earlierWitness = nil, nil, witness{}, witness{}
	from := r.next()
	r.position, r.lag = position{first, noEpoch}, max(end-first, 0)
	return stream.Batch{Lost: stream.Range{From: from, To: r.next()}, Next: r.next(), Lag: r.lag}, nil
}

func (r *reader) disconnect() {
	if r.conn != nil {
		r.conn.Close()
		r.conn = nil
	}
}

func (r *reader) Close() error {
	r.disconnect()
	r.source.leave(r.key, r.progress)
	return nil
}
