package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/gamaydb/gamay/ingest/stream"
)

// A log that was truncated and has grown again has the same offsets with other messages. Two things tell it from the
// old one. The broker compares the leader epoch of what we read last, from Kafka 2.7 on. And a new connection reads
// our last message again, which works with any broker unless compaction or retention has removed that offset.

// A witness stands for the last message before a position. The zero witness stands for none.
type witness struct {
	next int64 // the offset after the message
	sum  uint32
}

func witnessOf(m *stream.Message) witness {
	next, _, _ := m.Next.Parts()
	sum := crc32.Update(crc32.Update(uint32(m.Timestamp), castagnoli, m.Key), castagnoli, m.Value)
	return witness{int64(next), sum}
}

// witnessBefore returns the witness of an offset that the last fetch passed.
func (r *reader) witnessBefore(at stream.Offset) witness {
	messages := r.unpacker.messages
	n, _ := slices.BinarySearchFunc(messages, at, func(m stream.Message, at stream.Offset) int { return m.Offset.Compare(at) })
	if n == 0 {
		return r.earlierWitness
	}
	return witnessOf(&messages[n-1])
}

// checkWitness reads the last message again. A reader that has none takes the one before its position.
func (r *reader) checkWitness(ctx context.Context) error {
	from := position{cmp.Or(r.witness.next, r.position.offset) - 1, noEpoch}
	f, err := r.roundTrip(ctx, from)
	for err == nil && f.throttled {
		f, err = r.roundTrip(ctx, from)
	}
	if errors.Is(err, errOffsetOutOfRange) { // the fetch at our position finds out on which side
		return nil
	}
	if err != nil {
		return err
	}
	again := unpacker{aborting: map[int64]bool{}}
	if _, err := again.unpack(f, from); err != nil || len(again.messages) == 0 {
		return err
	}
	found := witnessOf(&again.messages[0])
	if r.witness == (witness{}) && found.next == r.position.offset {
		r.witness = found
	}
	if found.next == r.witness.next && found != r.witness {
		return fmt.Errorf("%w: offset %d now holds another message than the one that was read", stream.ErrReplaced, from.offset)
	}
	return nil
}

const bookmarkFormat = "epoch %d, message before %d has sum %x"

// Bookmark implements stream.Bookmarker.
func (r *reader) Bookmark(at stream.Offset) string {
	offset, _, _ := at.Parts()
	epoch, last := r.position.epoch, r.witness
	if int64(offset) != r.position.offset {
		epoch, last = r.unpacker.epochBefore(int64(offset)), r.witnessBefore(at)
	}
	if epoch == noEpoch && last == (witness{}) || last.next > int64(offset) {
		return ""
	}
	return fmt.Sprintf(bookmarkFormat, epoch, last.next, last.sum)
}

// Restore implements stream.Bookmarker.
func (r *reader) Restore(bookmark string) {
	var epoch int32
	var last witness
	if _, err := fmt.Sscanf(bookmark, bookmarkFormat, &epoch, &last.next, &last.sum); err == nil {
		r.position.epoch, r.witness = epoch, last
	}
}
