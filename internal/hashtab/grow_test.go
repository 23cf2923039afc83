package hashtab

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/internal/pool"
)

func TestGrownArraysKeepTheirValuesAndAddZeros(t *testing.T) {
	for range 3 { // later rounds get the memory that earlier ones dirtied
		var s []int64
		for _, n := range []int{5, 100_000, 600_000, 600_001, 1_300_000} {
			old := len(s)
			s = Extend(s, n)
			if len(s) != n || slices.Contains(s[:old], 0) || slices.Max(s[old:]) != 0 {
				t.Fatalf("growing from %d to %d lost or invented values", old, n)
			}
			for i := range s[:cap(s)] {
				s[:cap(s)][i] = 1
			}
		}
		runtime.GC()
	}
}

func TestGrowingEndsWithItsQuery(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	grow := func() (err error) {
		defer pool.Recover(&err)
		Grow[int64](nil, 1<<20, pool.Checkpoint{Context: ctx})
		return nil
	}
	if err := grow(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
