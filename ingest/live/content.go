package live

import (
	"sync/atomic"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/live/filestore"
)

// content is one form of a segment's rows: a mapped file, or memory. Its rows never change, but may grow.
type content struct {
	file *index.Segment
	filestore.Version
	damaged   func(error)
	remainder atomic.Pointer[remainder] // the latest that was asked for

	mutable    *index.Mutable
	limit      int // the rows of mutable that count
	times      growingTimes
	partitions growingPartitions
	unfinished *unfinishedPush // set by the consumer, under Table.mu

	// rowsID is shared by contents that are known to have the same rows in the same order of arrival.
	rowsID uint64
}

var lastRowsID atomic.Uint64

func newRowsID() uint64 { return lastRowsID.Add(1) }

func (c *content) rows() int {
	if c.file != nil {
		return c.file.Source().Len()
	}
	return min(c.mutable.Len(), c.limit)
}

// Source returns the rows as they stand.
func (c *content) Source() segment.Source { return c.first(c.rows()) }

// first returns the first n rows of a segment in memory, or all of a file.
func (c *content) first(n int) segment.Source {
	if c.file != nil {
		return c.file.Source()
	}
	return c.mutable.SourceAt(n)
}

func (c *content) arrivalOrder() ([]uint32, error) {
	if c.file == nil {
		return nil, nil
	}
	return c.file.ArrivalOrder()
}

// acquire takes a reference. The caller must have one, or hold the lock of something that does.
func (c *content) acquire() *content {
	if c != nil && c.file != nil {
		c.file.Acquire()
	}
	return c
}

func (c *content) release() {
	if c != nil && c.file != nil {
		c.file.Release()
	}
}
