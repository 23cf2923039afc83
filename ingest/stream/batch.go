package stream

import "slices"

// A Message is one record of a stream.
type Message struct {
	// Offset is where the message lies, and Next is where to resume once it is consumed. The following
	// message lies at or after Next.
	Offset, Next Offset

	Key   []byte
	Value []byte // nil for a tombstone

	// Timestamp is the time that the stream recorded, in milliseconds since 1970, or 0 if it has none.
	Timestamp int64

	// More says that the next message was written together with this one, and that the two count both or neither.
	More bool

	Headers  []Header // set by the producer
	Metadata []Header // what the source knows beyond offset, partition and timestamp
}

// A Header is a named value that travels with a message.
type Header struct{ Key, Value []byte }

// UnknownLag is the lag of a reader that is behind, on a stream that cannot say by how many messages.
const UnknownLag = -1

// MayHaveExpired is the cause of a loss on a stream whose offsets do not count messages, so that the range may be empty.
const MayHaveExpired = "any messages that the range held expired before they were read"

// A Batch is everything between a reader's last position and Next.
type Batch struct {
	// Lost is the positions that the stream deleted before they were read. It precedes Messages and is
	// usually empty. Gaps left by compaction or transactions are not losses.
	Lost Range
	// LostCause says what became of Lost, if it did not simply expire.
	LostCause string

	Messages []Message

	// Next is the position after the batch. It passes markers, aborted messages and gaps, so it can
	// move when there are no messages, and can lie beyond the last message's Next.
	Next Offset

	// Lag is about how many messages could be read after Next: 0 when caught up, or UnknownLag.
	Lag int64

	// Ended reports that the partition is closed and holds nothing after Next.
	Ended bool
}

// Cut splits the batch at end, which must not lie before the batch. It is how a consumer stops at an
// exact offset, whether or not a message lies there: it has arrived when head.Next == end. Consuming
// head and then rest is the same as consuming b.
func (b Batch) Cut(end Offset) (head, rest Batch) {
	rest = Batch{Next: b.Next, Lag: b.Lag, Ended: b.Ended}
	if !end.Before(b.Next) {
		return b, rest
	}
	n, _ := slices.BinarySearchFunc(b.Messages, end, func(m Message, end Offset) int { return m.Offset.Compare(end) })
	head = Batch{Lost: b.Lost, LostCause: b.LostCause, Messages: b.Messages[:n], Next: end, Lag: b.Lag}
	rest.Messages = b.Messages[n:]
	if b.Lag != UnknownLag {
		head.Lag += int64(len(rest.Messages))
	}
	if !b.Lost.Empty() && end.Before(b.Lost.To) {
		head.Lost.To, rest.Lost, rest.LostCause = end, Range{end, b.Lost.To}, b.LostCause
	}
	return head, rest
}
