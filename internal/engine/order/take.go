package order

import (
	"context"
	"slices"

	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/vector"
)

// Take returns the given rows of batch. It takes many in pieces, to stop soon after ctx ends, and then copies their
// texts. Those of a few stay borrowed.
func Take(ctx context.Context, batch vector.Batch, rows []uint32) (vector.Batch, error) {
	if len(rows) <= pool.CheckEvery {
		return batch.Take(rows), nil
	}
	taken, piece := batch.Take(nil), batch.Take(nil)
	for i := range taken {
		if taken[i : i+1].Reserve(len(rows)); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	for some := range slices.Chunk(rows, pool.CheckEvery) {
		for i, v := range piece {
			v.Take(batch[i], some)
		}
		if taken.Extend(piece); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return taken, nil
}
