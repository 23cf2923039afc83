package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/gamaydb/gamay/ingest/stream"
)

const (
	// logAppendTime marks a batch whose records all have the broker's timestamp.
	logAppendTime protocol.Attributes = 1 << 3

	// enoughInflated ends a read early, so that a fetch of well-compressed batches takes bounded memory.
	enoughInflated = 16 << 20

	noEpoch = -1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A position is how far a reader has come.
type position struct {
	offset int64
	epoch  int32 // the leader epoch of the batch that ends at offset, or noEpoch
}

// A recordBatch is Kafka's unit of writing, compression and transactions.
type recordBatch struct {
	first, last  int64 // offsets as written; compaction may have removed those records since
	epoch        int32
	attributes   protocol.Attributes
	baseTime     int64
	maxTime      int64
	producer     int64
	count        int32
	recordsBytes []byte
}

// nextBatch reads a batch. It reports false at the end, where the broker may have cut a batch short.
func nextBatch(log *decoder) (b recordBatch, ok bool, err error) {
	b.first = log.int64()
	d := decoder{data: log.take(int64(log.int32()))}
	if log.failed {
		return b, false, nil
	}
	b.epoch = d.int32()
	if magic := d.int8(); magic != 2 {
		return b, false, fmt.Errorf("offset %d is in message format v%d; only v2 (Kafka 0.11 and later) can be read", b.first, magic)
	}
	if sum := uint32(d.int32()); sum != crc32.Checksum(d.data, castagnoli) {
		return b, false, fmt.Errorf("the batch at offset %d fails its checksum", b.first)
	}
	b.attributes = protocol.Attributes(d.int16())
	b.last = b.first + int64(d.int32())
	b.baseTime, b.maxTime, b.producer = d.int64(), d.int64(), d.int64()
	d.take(6) // producer epoch and sequence
	b.count, b.recordsBytes = d.int32(), d.data
	return b, !d.failed, d.err()
}

// An unpacker turns fetched bytes into messages, which point into those bytes or into its own buffers.
type unpacker struct {
	readCommitted bool

	messages []stream.Message
	headers  []stream.Header
	inflated bytes.Buffer
	epochs   []position     // the first position in each leader epoch that the last unpack passed
	aborting map[int64]bool // producers inside a transaction that will abort
}

// unpack sets u.messages to those at or after from, and returns the position after the last batch read.
func (u *unpacker) unpack(f fetched, from position) (position, error) {
	u.messages, u.headers = u.messages[:0], u.headers[:0]
	u.epochs = append(u.epochs[:0], from)
	u.inflated.Reset()
	clear(u.aborting)
	at, log := from, decoder{data: f.records}
	for u.inflated.Len() < enoughInflated {
		b, ok, err := nextBatch(&log)
		if ok {
			for ; u.readCommitted && len(f.aborted) > 0 && f.aborted[0].FirstOffset <= b.last; f.aborted = f.aborted[1:] {
				u.aborting[f.aborted[0].ProducerID] = true
			}
			err = u.unpackBatch(&b, at.offset)
		}
		if err != nil && at == from {
			return from, err
		}
		if err != nil || !ok { // hand over the good batches first: the next fetch begins at the bad one
			break
		}
		if b.last < at.offset {
			continue
		}
		if b.epoch != at.epoch {
			u.epochs = append(u.epochs, position{max(b.first, at.offset) + 1, b.epoch})
		}
		at = position{b.last + 1, b.epoch}
	}
	return at, nil
}

// epochBefore returns the leader epoch of the records before an offset that the last unpack passed.
func (u *unpacker) epochBefore(offset int64) int32 {
	for _, first := range slices.Backward(u.epochs) {
		if first.offset <= offset {
			return first.epoch
		}
	}
	return noEpoch
}

func (u *unpacker) unpackBatch(b *recordBatch, from int64) error {
	if b.count == 0 || !b.attributes.Control() && b.attributes.Transactional() && u.aborting[b.producer] {
		return nil
	}
	before := len(u.messages)
	records, err := u.inflate(b)
	if err == nil {
		err = u.unpackRecords(b, records, from)
	}
	if err != nil {
		u.messages = u.messages[:before]
		return fmt.Errorf("the batch at offset %d: %w", b.first, err)
	}
	if b.attributes.Control() {
		if len(u.messages) > before && isAbortMarker(u.messages[before].Key) {
			delete(u.aborting, b.producer)
		}
		u.messages = u.messages[:before]
	}
	return nil
}

// isAbortMarker reads a control record's key: a version, then a type that is 0 for an abort.
func isAbortMarker(key []byte) bool { return len(key) >= 4 && key[2] == 0 && key[3] == 0 }

func (u *unpacker) inflate(b *recordBatch) ([]byte, error) {
	compression := b.attributes.Compression()
	if compression == compress.None {
		return b.recordsBytes, nil
	}
	codec := compression.Codec()
	if codec == nil {
		return nil, fmt.Errorf("compression codec %d is not known", compression)
	}
	reader := codec.NewReader(bytes.NewReader(b.recordsBytes))
	defer reader.Close()
	start := u.inflated.Len()
	n, err := u.inflated.ReadFrom(io.LimitReader(reader, maxReply))
	if n == maxReply {
		err = errors.New("it inflates to 1 GiB or more")
	}
	return u.inflated.Bytes()[start:], err
}

func (u *unpacker) unpackRecords(b *recordBatch, records []byte, from int64) error {
	d := decoder{data: records}
	for n := b.count; n > 0 && !d.failed; n-- {
		d.varint() // length
		d.take(1)  // attributes
		timestamp, offset := b.baseTime+d.varint(), b.first+d.varint()
		key := d.take(d.varint())
		value := d.take(d.varint())
		headers := u.unpackHeaders(&d)
		if offset < from { // a fetch returns whole batches
			continue
		}
		if b.attributes&logAppendTime != 0 {
			timestamp = b.maxTime
		}
		u.messages = append(u.messages, stream.Message{})
		m := &u.messages[len(u.messages)-1]
		m.Offset, m.Next = stream.Offset1(uint64(offset)), stream.Offset1(uint64(offset+1))
		m.Key, m.Value, m.Headers, m.Timestamp = key, value, headers, max(timestamp, 0)
	}
	return d.err()
}

func (u *unpacker) unpackHeaders(d *decoder) []stream.Header {
	n := d.varint()
	if n <= 0 {
		return nil
	}
	start := len(u.headers)
	for ; n > 0 && !d.failed; n-- {
		u.headers = append(u.headers, stream.Header{Key: d.take(d.varint()), Value: d.take(d.varint())})
	}
	return u.headers[start:len(u.headers):len(u.headers)]
}
