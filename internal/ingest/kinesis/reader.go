package kinesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"

	"github.com/gamaydb/gamay/internal/ingest/stream"
)

// nearExpiry is a little under the shortest retention. An iterator that far behind may be overtaken
// without a word, so the reader goes back to its anchor for each batch.
const nearExpiry = 23 * time.Hour

type reader struct {
	source      *source
	partition   int
	fingerprint string
	position    stream.Offset
	lag         int64
	ended       bool
	lastCall    time.Time

	iterator *string // nil if one must be made from position
	anchored bool    // the iterator's first record should be the one that position is beside
}

func (r *reader) Read(ctx context.Context) (stream.Batch, error) {
	config, first := &r.source.config, r.lastCall.IsZero()
	giveUp := time.Now().Add(config.FetchTimeout)
	for !r.ended {
		due := r.lastCall.Add(config.interval)
		select {
		case <-ctx.Done():
			return stream.Batch{}, ctx.Err()
		case <-time.After(min(time.Until(due), time.Until(giveUp))):
		}
		if due.After(giveUp) {
			break
		}
		before := r.position
		batch, err := r.poll(ctx)
		if err != nil {
			return stream.Batch{}, cmp.Or(ctx.Err(), r.source.errorAt(r.partition, err))
		}
		if r.position != before || first {
			return batch, nil
		}
	}
	return stream.Batch{Next: r.position, Lag: r.lag, Ended: r.ended}, ctx.Err()
}

func (r *reader) poll(ctx context.Context) (stream.Batch, error) {
	r.lastCall = time.Now()
	reply, err := r.getRecords(ctx)
	if _, expired := errors.AsType[*types.ExpiredIteratorException](err); expired {
		reply, err = r.getRecords(ctx)
	}
	if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing && r.shardExpired(ctx) {
		reply, err = &kinesis.GetRecordsOutput{}, nil
		_, r.anchored = iteratorAt(r.position)
	}
	if err != nil {
		return stream.Batch{}, err
	}
	behind := time.Duration(aws.ToInt64(reply.MillisBehindLatest)) * time.Millisecond
	ended := reply.NextShardIterator == nil
	caughtUp := ended || behind == 0 && len(reply.Records) < int(r.source.config.records)
	batch, err := r.convert(reply.Records, caughtUp)
	if err != nil {
		return stream.Batch{}, err
	}
	if batch.Ended = ended; !caughtUp {
		batch.Lag = stream.UnknownLag
	}
	r.position, r.lag, r.ended = batch.Next, batch.Lag, ended
	r.anchored = r.anchored && len(reply.Records) == 0 && !caughtUp
	if behind < nearExpiry || len(batch.Messages) == 0 {
		r.iterator = reply.NextShardIterator
	}
	return batch, nil
}

// getRecords uses up the iterator, so that after any failure the reader starts again from its position.
func (r *reader) getRecords(ctx context.Context) (*kinesis.GetRecordsOutput, error) {
	client, err := r.source.connect(ctx)
	if err == nil && r.iterator == nil {
		err = r.seek(ctx, client)
	}
	if err != nil {
		return nil, err
	}
	input := &kinesis.GetRecordsInput{ShardIterator: r.iterator, Limit: &r.source.config.records}
	r.iterator = nil
	return client.GetRecords(ctx, input)
}

func (r *reader) seek(ctx context.Context, client *kinesis.Client) error {
	created, err := r.source.fingerprint(ctx, client)
	if err != nil {
		return err
	}
	if r.fingerprint = cmp.Or(r.fingerprint, created); created != "" && created != r.fingerprint {
		return fmt.Errorf("%w: offset %v belongs to the stream created at %s, and this one was created at %s",
			stream.ErrReplaced, r.position, r.fingerprint, created)
	}
	input, anchored := iteratorAt(r.position)
	input.StreamName, input.ShardId = &r.source.config.Topic, aws.String(shardName(r.partition))
	reply, err := client.GetShardIterator(ctx, input)
	if err != nil {
		return err
	}
	r.iterator, r.anchored = reply.ShardIterator, anchored
	return nil
}

// shardExpired reports that the shard was closed so long ago that Kinesis has forgotten it.
func (r *reader) shardExpired(ctx context.Context) bool {
	partitions, err := r.source.Partitions(ctx)
	if err != nil || len(partitions) == 0 || slices.ContainsFunc(partitions,
		func(p stream.Partition) bool { return p.ID == r.partition }) {
		return false
	}
	newest := partitions[len(partitions)-1]
	return newest.ID > r.partition && newest.Fingerprint == r.fingerprint
}

func (r *reader) convert(records []types.Record, caughtUp bool) (batch stream.Batch, err error) {
	batch.Next = r.position
	anchor, _ := anchorOf(r.position)
	switch {
	case r.anchored && len(records) > 0 && aws.ToString(records[0].SequenceNumber) != anchor:
		batch.Next, err = offsetOf(aws.ToString(records[0].SequenceNumber), atRecord)
	case r.anchored && len(records) == 0 && caughtUp:
		batch.Next, err = offsetOf(anchor, afterExpired)
	}
	if r.position.Before(batch.Next) {
		batch.Lost = stream.Range{From: r.position, To: batch.Next}
	}
	for i := 0; err == nil && i < len(records); i++ {
		var m stream.Message
		if m, err = toMessage(records[i]); err == nil && !m.Offset.Before(r.position) {
			batch.Messages, batch.Next = append(batch.Messages, m), m.Next
		}
	}
	return batch, err
}

var sequenceField, arrivalField = []byte("sequenceNumber"), []byte("apprxArrivalTimestamp")

func toMessage(record types.Record) (m stream.Message, err error) {
	sequence := aws.ToString(record.SequenceNumber)
	m.Key, m.Value = []byte(aws.ToString(record.PartitionKey)), record.Data
	m.Timestamp = max(aws.ToTime(record.ApproximateArrivalTimestamp).UnixMilli(), 0)
	m.Metadata = []stream.Header{
		{Key: sequenceField, Value: []byte(sequence)}, {Key: arrivalField, Value: strconv.AppendInt(nil, m.Timestamp, 10)},
	}
	if m.Offset, err = offsetOf(sequence, atRecord); err == nil {
		m.Next, err = offsetOf(sequence, afterRecord)
	}
	return m, err
}

func (r *reader) Close() error { return nil }
