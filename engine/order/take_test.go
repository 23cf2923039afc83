package order

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
)

func numbered(from, to int) vector.Batch {
	batch := vector.Batch{vector.New(format.Long, false), vector.New(format.Double, false), vector.New(format.String, true)}
	for i := from; i < to; i++ {
		batch[0].Append(format.Value{Int: int64(i), Null: i%1000 == 999})
		batch[1].Append(format.Value{Float: float64(i)})
		for range i % 3 {
			batch[2].Append(format.Value{Text: strconv.Itoa(i)})
		}
		batch[2].EndRow(false)
	}
	return batch
}

func TestExtendKeepsEveryRowThroughEachMove(t *testing.T) {
	got, from := numbered(0, 0), 0
	for _, n := range []int{5, pool.CheckEvery, 100, 2*pool.CheckEvery + 1, 0, pool.CheckEvery} {
		if err := Extend(t.Context(), got, numbered(from, from+n)); err != nil {
			t.Fatal(err)
		}
		from += n
	}
	for i, want := range numbered(0, from) {
		if v := got[i]; !slices.Equal(v.Ints, want.Ints) || !slices.Equal(v.Floats, want.Floats) || !slices.Equal(v.Texts, want.Texts) ||
			!slices.Equal(v.Ends, want.Ends) || !slices.Equal(v.Nulls, want.Nulls) {
			t.Errorf("column %d differs", i)
		}
	}
}

func TestExtendingByManyRowsEndsWithItsQuery(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Extend(ctx, numbered(0, 0), numbered(0, 2*pool.CheckEvery)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
