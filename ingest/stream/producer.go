package stream

import "context"

// A Writable is a Source that rows can be pushed to.
type Writable interface {
	// MaxMessageBytes returns the most that a message's key and value may take together, or why the settings allow no writing.
	MaxMessageBytes() (int, error)

	// OpenProducer connects. It ends any earlier producer of the same name, and undoes what that had not committed.
	OpenProducer(ctx context.Context, name string) (Producer, error)
}

// A Producer writes to a stream in transactions, for one goroutine. After an error it must be closed.
type Producer interface {
	// Committed returns the note of the last commit under the producer's name, or nothing if there was none.
	Committed(ctx context.Context) (note string, err error)

	// Send adds messages to the transaction. Those with equal keys go to one partition, in order. It keeps none of
	// their memory.
	Send(ctx context.Context, messages []Message) error

	// Commit makes the messages readable and stores a note, both or neither.
	Commit(ctx context.Context, note string) error

	Close()
}
