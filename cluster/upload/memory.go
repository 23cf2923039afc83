package upload

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/internal/refusal"
)

const (
	// More than maxLoadMemory would not make segments larger. With less than minLoadMemory they come out small.
	minLoadMemory, maxLoadMemory = 128 << 20, 1 << 30
	// parallelLoads may run at once, if each then has enough.
	parallelLoads = 4
	// loadTimeout is how long a file waits for those before it.
	loadTimeout = 10 * time.Minute
)

// loadMemory returns the bytes for one load. They depend on the node's limit and not on what else is going on, so
// the same file always gives the same segments.
func (u *Uploader) loadMemory(opts *ingest.Options) int64 {
	share := u.Budget.Share(budget.Loads)
	if opts.SegmentName != "" { // the file cannot be cut
		return min(share, maxLoadMemory)
	}
	return min(share, maxLoadMemory, max(share/parallelLoads, minLoadMemory))
}

// admit waits for the memory of a load, and returns its file. Where few loads fit at once, the file is first saved,
// so that a slow sender holds up nobody. release may be called more than once.
func (u *Uploader) admit(ctx context.Context, bytes int64, r io.Reader) (content io.Reader, release func(), err error) {
	closeFile := func() {}
	if bytes > u.Budget.Share(budget.Loads)/parallelLoads {
		file, err := u.save(r)
		if err != nil {
			return nil, nil, err
		}
		r, closeFile = file, func() { file.Close() }
	}
	reserved, err := u.reserve(ctx, bytes)
	if err != nil {
		closeFile()
		return nil, nil, err
	}
	return r, func() { reserved.Release(); closeFile() }, nil
}

func (u *Uploader) reserve(ctx context.Context, bytes int64) (*budget.Reservation, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	return u.Budget.Reserve(ctx, budget.Loads, bytes)
}

// save returns a copy of r in a file that has no name.
func (u *Uploader) save(r io.Reader) (*os.File, error) {
	path, err := u.Staging.Spool(r)
	if err != nil {
		return nil, refusal.Invalid.Wrap(err)
	}
	defer u.Staging.Discard(path)
	return os.Open(path)
}
