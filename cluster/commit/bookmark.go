package commit

import (
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
)

// storeBookmark keeps a bookmark with a partition's offset. One for another offset has come too late to matter.
func storeBookmark(t *meta.Table, req completion.Request, change *meta.Change) completion.Reply {
	p := t.Partition(req.Partition)
	if p != nil && p.Offset == req.Offset && p.Bookmark != req.Bookmark {
		p = new(*p)
		p.Bookmark = req.Bookmark
		change.Table(t.ID).Partitions[p.ID] = p
	}
	return completion.Reply{Status: completion.Processed}
}
