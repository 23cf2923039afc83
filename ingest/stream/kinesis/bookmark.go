package kinesis

import (
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
)

// A start names no record whose absence would show a loss, so it has a bookmark, spelled like an offset. That is the
// first record after the start if one has been seen. Until then it is a start itself, with the time from which
// the shard has gone unread.

// Bookmark implements stream.Bookmarker.
func (r *reader) Bookmark(at stream.Offset) string {
	switch {
	case !isStart(at):
		return ""
	case !isStart(r.first):
		return r.first.String()
	case r.since.IsZero():
		return ""
	}
	return startAt(r.since).String()
}

// Restore implements stream.Bookmarker.
func (r *reader) Restore(bookmark string) {
	stored, err := stream.ParseOffset(bookmark)
	switch _, millis, _ := stored.Parts(); {
	case err != nil || !isStart(r.position):
	case isStart(stored):
		r.since = time.UnixMilli(int64(millis))
	default:
		r.first = stored
	}
}

// anchor returns the record that a new iterator must give first, if nothing has expired. It is a start if none is known.
func (r *reader) anchor() stream.Offset {
	if isStart(r.position) {
		return r.first
	}
	return r.position.WithSecond(0)
}

func (r *reader) canNoticeLoss() bool { return !isStart(r.anchor()) || !r.since.IsZero() }
