package live

import (
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/stream"
)

// bookmarkAt returns the reader's bookmark for an offset, or the one that it was to be opened with.
func (c *fetcher) bookmarkAt(offset stream.Offset) string {
	if reader, ok := c.reader.(stream.Bookmarker); ok {
		return reader.Bookmark(offset)
	}
	return c.bookmark
}

// storeFirstBookmark has the cluster store what the reader has learned about the segment's start, up to its first
// message. So a loss is noticed before the first commit too. An empty push log has nothing to lose.
func (c *consumer) storeFirstBookmark(fetcher *fetcher, messages int) {
	if c.sawMessage || messages == 0 && c.spec.Config.Pushed() {
		return
	}
	c.sawMessage = messages > 0
	bookmark := fetcher.bookmarkAt(c.start)
	if bookmark == "" || bookmark == c.stream.Bookmark {
		return
	}
	c.stream.Bookmark = bookmark
	t, request := c.table, c.replica.identity(&Segment{Stream: &c.stream})
	request.Kind, request.Offset, request.Bookmark = completion.Bookmarked, c.stream.Start, bookmark
	t.running.Go(func() {
		for failures := 0; t.ctx.Err() == nil && t.host.call(t.ctx, request).Status != completion.Processed; failures++ {
			retries.Wait(t.ctx, failures, nil)
		}
	})
}
