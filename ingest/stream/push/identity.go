package push

import "github.com/gamaydb/gamay/ingest/stream"

// Wrote reports whether an offset, with its bookmark, is one of this log and not of one that it has replaced.
func (l *Log) Wrote(offset, bookmark string) bool {
	if IsOrigin(offset) {
		return bookmark == l.Bookmark()
	}
	parsed, err := stream.ParseOffset(offset)
	id, _, _ := parsed.Parts()
	return err == nil && id == l.id
}
