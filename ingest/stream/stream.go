// Package stream is the interface between a realtime table and whatever feeds it. A stream has
// partitions; a partition is a sequence of messages that reads the same every time, from any
// [Offset]. Kafka, Pulsar, Kinesis and the push log implement it, and package sources opens them.
package stream

import (
	"context"
	"errors"
)

// ErrReplaced means that a stored offset belongs to a log that is no longer there: the topic was
// recreated, or truncated below the offset. Retrying cannot help. Someone has to choose a new start.
var ErrReplaced = errors.New("the stream was recreated or truncated")

// ErrLogFull means that a push log takes no more until some of it is trimmed. Nothing was appended.
var ErrLogFull = errors.New("the push log is full")

// A Source is one stream, such as a topic. It connects when first used, is safe for concurrent use,
// and may be used again after any error.
type Source interface {
	// Partitions lists the partitions that exist now, in order of ID.
	Partitions(ctx context.Context) ([]Partition, error)

	// Locate returns the offset at which reading from start begins.
	Locate(ctx context.Context, partition int, start Start) (Offset, error)

	// Open returns a reader of the messages at or after from. The fingerprint is the one that the
	// partition had when its first offset was located; if the partition now has another, Open or
	// Read fails with ErrReplaced. An empty fingerprint matches any.
	Open(ctx context.Context, partition int, from Offset, fingerprint string) (Reader, error)

	// Close releases the source. Close its readers first.
	Close() error
}

// A Partition describes one ordered part of a stream.
type Partition struct {
	ID int

	// Parents are the partitions that split or merged into this one. To keep each key's messages in
	// order, read them to their end first. Parents that have expired are left out.
	Parents []int

	// Fingerprint tells this partition from an earlier or later one of the same name. Store it with
	// the partition's first offset, and replace it only when someone chooses a new start.
	Fingerprint string

	// Bookmark goes with an offset that is located now. See [Bookmarker].
	Bookmark string
}

// A Reader reads one partition in order, for one goroutine.
type Reader interface {
	// Read returns the next batch, which borrows the reader's memory until the next Read. It returns
	// as soon as the position moves. On a quiet partition it returns an empty batch after the fetch
	// timeout at the latest, and at once the first time.
	//
	// An error, a cancelled ctx included, leaves the position unchanged, and Read may be called again.
	Read(ctx context.Context) (Batch, error)

	Close() error
}

// A Bookmarker is a Reader that needs more than an offset to notice what happened to the stream while nobody read it.
// A bookmark is a short text that is stored with an offset. It never changes which messages are read.
type Bookmarker interface {
	// Bookmark returns the text for an offset of the last batch, or for the one at which the reader was opened.
	// It is empty if there is nothing to remember.
	Bookmark(at Offset) string

	// Restore takes the bookmark of the offset at which the reader was opened, before the first Read.
	Restore(bookmark string)
}
