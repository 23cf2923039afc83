package cursors

import (
	"io"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/output"
	"github.com/gamaydb/gamay/engine/spill"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Cursor is a stored answer. It is written, and then either discarded or kept.
type Cursor struct {
	engine.Head
	// Summary is the end of Pinot's reply, from its exceptions on. ErrorCode is that of the first, or 0.
	Summary   []byte
	ErrorCode engine.Code
	// Submitted and Expires are set once it is kept.
	Submitted, Expires time.Time

	store  *Store
	user   string // whose share it counts against
	owner  string // who may read it
	expiry *time.Timer

	mu        sync.RWMutex
	file      *spill.File // nil once it is discarded
	frames    []frame
	rows      int64
	bytes     atomic.Int64
	writeTime time.Duration
	scratch   []byte
}

type frame struct {
	spill.Frame
	end int64 // counts its rows and all earlier ones
}

// Write adds rows.
func (c *Cursor) Write(rows vector.Batch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	start := time.Now()
	written, err := c.file.Write(rows, &c.scratch)
	c.rows += int64(rows.Len())
	c.bytes.Add(int64(len(c.scratch)))
	c.frames, c.writeTime = append(c.frames, frame{written, c.rows}), c.writeTime+time.Since(start)
	if c.store.bytes.Add(int64(len(c.scratch))) > c.store.quota() {
		return fault.New(fault.ResourceLimit, "cursors hold all of their %d MiB of disk: delete some, ask for the answer without a cursor, "+
			"or raise --spill-quota", c.store.quota()>>20)
	}
	return err
}

// Size returns its rows, their bytes on disk, and the time that it took to write them.
func (c *Cursor) Size() (rows, bytes int64, writeTime time.Duration) {
	return c.rows, c.bytes.Load(), c.writeTime
}

// Discard frees the rows. It does nothing to a cursor that is nil or discarded.
func (c *Cursor) Discard() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		c.file.Close()
		c.file = nil
		c.store.forget(c)
	}
}

// WritePage writes the start of Pinot's reply, with the rows in [from, to). There must be some.
func (c *Cursor) WritePage(w io.Writer, encoder *output.Encoder, from, to int64) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.file == nil {
		return refusal.NotFound.Errorf("the cursor has just expired or been deleted")
	}
	piece := encoder.AppendHead(nil, c.Table)
	if _, err := w.Write(piece); err != nil {
		return err
	}
	rows, scratch := vector.NewBatch(&format.Schema{Fields: c.Columns}), []byte(nil)
	for i, at := sort.Search(len(c.frames), func(i int) bool { return c.frames[i].end > from }), from; at < to; i++ {
		f := c.frames[i]
		if err := c.file.Read(f.Frame, rows, &scratch); err != nil {
			return err
		}
		start := f.end - int64(rows.Len())
		wanted := rows.Slice(int(at-start), int(min(to, f.end)-start))
		for row := 0; row < wanted.Len(); {
			first := at == from && row == 0
			piece, row = encoder.AppendRows(piece[:0], wanted, row)
			if first {
				piece = encoder.First(piece)
			}
			if _, err := w.Write(piece); err != nil {
				return err
			}
		}
		at = f.end
	}
	_, err := w.Write(encoder.AppendEnd(piece[:0]))
	return err
}
