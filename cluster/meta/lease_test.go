package meta_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

// slow is a store whose answers to reads arrive late.
type slow struct {
	store.Store
	delay atomic.Int64
}

func (s *slow) Get(ctx context.Context, path string) (store.Node, error) {
	node, err := s.Store.Get(ctx, path)
	select {
	case <-time.After(time.Duration(s.delay.Load())):
	case <-ctx.Done():
	}
	return node, err
}

func TestACacheIsNeverFurtherBehindThanItSays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tree := store.NewTree()
		writer, link := withTable(t, tree.Connect()), &slow{Store: deaf{tree.Connect()}}
		reader := metatest.Open(t, link)
		if err := reader.KeepLease(t.Context()); err != nil {
			t.Fatal(err)
		}
		var written []time.Time
		for _, delay := range []time.Duration{0, 20 * time.Second, 0} {
			link.delay.Store(int64(delay))
			var age time.Duration
			for range 60 {
				rollTimes(t, writer, 1)
				written = append(written, time.Now())
				time.Sleep(1100 * time.Millisecond)
				age, _ = reader.Staleness()
				seen := checkWhole(t, reader.View())
				if seen < len(written) && time.Since(written[seen]) > age {
					t.Fatalf("the cache claims to be %v behind, and lacks a change of %v ago", age, time.Since(written[seen]))
				}
			}
			if (age > meta.MaxStaleness) != (delay > 0) {
				t.Errorf("with answers %v late, the cache is %v behind", delay, age)
			}
		}
		if age, _ := writer.Staleness(); age != 0 {
			t.Errorf("a cache without a lease is %v behind", age)
		}
	})
}
