package push

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/gamaydb/gamay/ingest/stream"
)

// origin is the start of any push log, known without opening it.
var origin = stream.Offset2(0, 0)

// Describe returns the source as those see it who do not hold the log, such as a controller. It has
// one partition, and every start is the origin, because a row that was acknowledged is never skipped.
func Describe(map[string]string) (stream.Source, error) { return description{}, nil }

type description struct{}

func (description) Partitions(context.Context) ([]stream.Partition, error) {
	return []stream.Partition{{ID: 0}}, nil
}

func (description) Locate(_ context.Context, partition int, _ stream.Start) (stream.Offset, error) {
	return origin, checkPartition(partition)
}

func (description) Open(context.Context, int, stream.Offset, string) (stream.Reader, error) {
	return nil, errors.New("a push log can only be read on the server that holds it")
}

func (description) Close() error { return nil }

func checkPartition(partition int) error {
	if partition != 0 {
		return fmt.Errorf("a push log has no partition %d", partition)
	}
	return nil
}

// IsOrigin reports whether an offset is the one at which a table begins. It names no log, so a log that is lost goes
// unnoticed unless its Bookmark is stored.
func IsOrigin(offset string) bool { return offset == origin.String() }

// Bookmark returns what tells a reader at the origin whether this log is still there.
func (l *Log) Bookmark() string { return strconv.FormatUint(l.id, 10) }

// Bookmark implements stream.Bookmarker.
func (r *reader) Bookmark(at stream.Offset) string {
	if at != origin {
		return ""
	}
	return strconv.FormatUint(r.firstLog, 10)
}

// Restore implements stream.Bookmarker.
func (r *reader) Restore(bookmark string) {
	if id, err := strconv.ParseUint(bookmark, 10, 64); err == nil {
		r.firstLog = id
	}
}

// Drained reports whether a log that ends at one offset holds nothing from the other on.
func Drained(from, end string) bool {
	first, _ := stream.ParseOffset(from)
	last, err := stream.ParseOffset(end)
	_, messages, _ := last.Parts()
	return err == nil && (messages == 0 || !first.Before(last))
}

// Partitions implements stream.Source. A fingerprint would add nothing to the log id in each offset.
func (l *Log) Partitions(ctx context.Context) ([]stream.Partition, error) {
	return description{}.Partitions(ctx)
}

// Locate implements stream.Source.
func (l *Log) Locate(ctx context.Context, partition int, start stream.Start) (stream.Offset, error) {
	l.mu.Lock()
	first, end := l.files[0].first, l.last().end
	l.mu.Unlock()
	instant, timed := start.Instant()
	switch err := checkPartition(partition); {
	case err != nil || start.IsSmallest():
		return l.offset(first), err
	case !timed:
		return l.offset(end), nil
	}
	r := &reader{log: l, position: l.offset(first)}
	defer r.Close()
	for r.position.Before(l.offset(end)) {
		batch, err := r.Read(ctx)
		if err != nil {
			return stream.Offset{}, err
		}
		for _, m := range batch.Messages {
			if m.Timestamp >= instant.UnixMilli() {
				return m.Offset, nil
			}
		}
	}
	return r.position, nil
}

// Open implements stream.Source.
func (l *Log) Open(_ context.Context, partition int, from stream.Offset, _ string) (stream.Reader, error) {
	if err := checkPartition(partition); err != nil {
		return nil, err
	}
	return &reader{log: l, position: from, firstLog: l.id}, nil
}
