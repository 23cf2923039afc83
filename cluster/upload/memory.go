package upload

import (
	"context"
	"time"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/ingest"
)

const (
	// More than maxLoadMemory would not make segments larger. With less than minLoadMemory they come out small.
	minLoadMemory, maxLoadMemory = 128 << 20, 1 << 30
	// loadTimeout is how long a file waits for those before it.
	loadTimeout = 10 * time.Minute
)

// reserve waits for the memory of one load, and puts the amount in opts. That depends on the node's limit and not on
// what else is going on, so the same file always gives the same segments.
func (u *Uploader) reserve(ctx context.Context, opts *ingest.Options) (*budget.Reservation, error) {
	share := u.Budget.Share(budget.Loads)
	opts.Memory = min(share, maxLoadMemory)
	if opts.SegmentName == "" { // the file can be cut, so several can be loaded at once
		opts.Memory = min(opts.Memory, max(share/4, minLoadMemory))
	}
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	return u.Budget.Reserve(ctx, budget.Loads, opts.Memory)
}
