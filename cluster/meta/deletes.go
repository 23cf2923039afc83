package meta

import (
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/deletes"
)

// DeletesKey returns the key of the segment's deleted rows.
func (s *Segment) DeletesKey() deletes.Key {
	return deletes.Key{Name: s.Name, Hash: s.Hash, Created: s.Created}
}

// Keeps reports whether a key is that of one of the table's segments, or of one that can come back from the trash.
func (t *Table) Keeps(key deletes.Key) bool {
	s, trashed := t.Segment(key.Name), t.Deleted(key.Name, key.Hash)
	return s != nil && s.DeletesKey() == key || trashed != nil && trashed.Segment.DeletesKey() == key
}

// DeletesFile describes a file of deleted rows as if it were a segment, for code that only moves files.
func DeletesFile(f deletes.File) *Segment {
	return &Segment{Name: deletes.FileName, Status: Done, File: completion.File{Hash: f.Hash, Bytes: f.Bytes, Location: f.Location}}
}

// Hold keeps a partition from opening its next segment while a DELETE decides which keys to forget.
type Hold struct {
	// Run is that of the leader which is deleting. The hold ends with its lead, or else at Until.
	Run   string `json:"run"`
	Until int64  `json:"until"`
}
