package order

import (
	"context"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

// Take returns the given rows of batch. It takes many in pieces, to stop soon after ctx ends, and then copies their
// texts. Those of a few stay borrowed.
func Take(ctx context.Context, batch vector.Batch, rows []uint32) (vector.Batch, error) {
	if len(rows) <= pool.CheckEvery {
		return batch.Take(rows), nil
	}
	taken, piece := batch.Take(nil), batch.Take(nil)
	if err := Reserve(ctx, taken, len(rows)); err != nil {
		return nil, err
	}
	for some := range slices.Chunk(rows, pool.CheckEvery) {
		for i, v := range piece {
			v.Take(batch[i], some)
		}
		taken.Extend(piece)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return taken, nil
}

// Reserve makes room for n more values in each vector, if they are to hold many. Left to append, moving those would
// be one long step that ctx could not end. After an error the batch is unusable.
func Reserve(ctx context.Context, batch vector.Batch, n int) (err error) {
	defer pool.Recover(&err)
	checkpoint := pool.Checkpoint{Context: ctx}
	for _, v := range batch {
		switch v.Type.Kind() {
		case format.KindInt:
			v.Ints = reserve(v.Ints, n, checkpoint)
		case format.KindFloat:
			v.Floats = reserve(v.Floats, n, checkpoint)
		default:
			v.Texts = reserve(v.Texts, n, checkpoint)
		}
	}
	return nil
}

func reserve[T any](s []T, n int, checkpoint pool.Checkpoint) []T {
	if len(s)+n <= max(cap(s), pool.CheckEvery) {
		return s
	}
	moved := hashtab.Grow[T](nil, len(s)+max(n, len(s)/2), checkpoint)[:0]
	for piece := range slices.Chunk(s, pool.CheckEvery) {
		checkpoint.Check()
		moved = append(moved, piece...)
	}
	return moved
}

// Extend is dst.Extend(src), in pieces if the rows are many.
func Extend(ctx context.Context, dst, src vector.Batch) error {
	if err := Reserve(ctx, dst, src.Len()); err != nil {
		return err
	}
	if src.Len() <= pool.CheckEvery {
		dst.Extend(src)
		return nil
	}
	for from := 0; from < src.Len() && ctx.Err() == nil; from += pool.CheckEvery {
		dst.Extend(src.Slice(from, min(from+pool.CheckEvery, src.Len())))
	}
	return ctx.Err()
}
