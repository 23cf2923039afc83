package live

import (
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/ingest/deletes"
)

// remainder is the rows of a file that a bitmap of deleted ones leaves.
type remainder struct {
	// deleted is the latest bitmap that was found to be the same. Each version of a table's set has bitmaps of its own.
	deleted atomic.Pointer[roaring.Bitmap]
	places  *roaring.Bitmap
	scanned *segment.Remainder

	building atomic.Bool
	trees    atomic.Pointer[[]segment.StarTree]
}

// leaveOut keeps a snapshot of some content from the rows that are deleted.
func (t *Table) leaveOut(deleted *roaring.Bitmap, c *content, held *segment.Snapshot) error {
	left := c.remainder.Load()
	if left == nil || !left.isOf(deleted) {
		var err error
		if left, err = t.newRemainder(deleted, c); err != nil {
			return err
		}
		c.remainder.Store(left)
	}
	held.Valid, held.Remainder = left.places, left.scanned
	return nil
}

func (r *remainder) isOf(deleted *roaring.Bitmap) bool {
	known := r.deleted.Load()
	if known == deleted {
		return true
	}
	same := known.Equals(deleted)
	if same {
		r.deleted.Store(deleted)
	}
	return same
}

func (t *Table) newRemainder(deleted *roaring.Bitmap, c *content) (*remainder, error) {
	if err := c.numbered(); err != nil {
		return nil, err
	}
	places, err := deletes.Remaining(deleted, c.file)
	if isDamage(err) {
		c.damaged(err)
	}
	if err != nil {
		return nil, err
	}
	r := &remainder{places: places, scanned: segment.NewRemainder(places, c.rows())}
	r.deleted.Store(deleted)
	r.scanned.StarTrees = func() []segment.StarTree {
		trees := r.trees.Load()
		if trees != nil {
			return *trees
		}
		if !r.building.Swap(true) {
			t.startTrees(r, c)
		}
		return nil
	}
	return r, nil
}

// startTrees builds the star-trees of a remainder in the background. The caller has a reference to the content.
func (t *Table) startTrees(r *remainder, c *content) {
	const bytesPerRow = 64
	t.mu.RLock() // so that it does not start after the table has stopped
	defer t.mu.RUnlock()
	if t.ctx.Err() != nil {
		return
	}
	configured := t.spec.Config.IndexOptions().StarTrees
	c.acquire()
	t.running.Go(func() {
		defer c.release()
		err := t.host.runBuild(t.ctx, bytesPerRow*int64(c.rows()), func() error {
			if c.remainder.Load() != r { // more rows have been deleted since
				return nil
			}
			trees, err := c.file.StarTreesOf(t.ctx, r.places.ToArray(), configured)
			if err == nil {
				r.trees.Store(&trees)
			}
			return err
		})
		if err != nil && t.ctx.Err() == nil {
			t.log.Warn("a segment with deleted rows is scanned without its star-trees", "cause", err)
		}
	})
}
