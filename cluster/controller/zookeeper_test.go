//go:build integration

package controller

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/testkit/zktest"
)

// rigOnZooKeeper has a server of its own, since these tables would fill the heap of the one that tests share.
func rigOnZooKeeper(t testing.TB) *rig {
	address := zktest.Start(t).Address + "/" + rand.Text()
	return newRigOn(t, func() store.Store {
		return must(store.OpenZooKeeper(t.Context(), address, store.ZooKeeperOptions{SessionTimeout: time.Minute}))(t)
	})
}

func TestIntegrationAHundredThousandSegmentsFitZooKeeper(t *testing.T) {
	checkHugeTable(rigOnZooKeeper(t), 100_000)
}

// Run it with a fixed count, such as -benchtime 200x, since each commit adds a segment.
func BenchmarkCommit(b *testing.B) {
	for _, segments := range []int{100, 100_000} {
		b.Run(fmt.Sprint(segments, "-segments"), func(b *testing.B) {
			r := rigOnZooKeeper(b)
			r.addTable(config.Realtime, 1)
			commit := func(partition, offset int) {
				req := must(startCommit(r.ctx, r.Controller, partition, offset))(b)
				r.ok(send(r.ctx, r.Controller, req, completion.CommitEnd, completion.CommitSuccess))
			}
			// ZooKeeper's code is compiled as it runs, so both sizes warm it up alike, on a table that is then dropped.
			for offset := range 300 {
				commit(0, 1+offset)
			}
			must(r.Tables.Delete(r.ctx, realtime, new(time.Duration(0))))(b)
			r.addTable(config.Realtime, 1)
			r.fill(realtime, segments)
			for offset := 1; b.Loop(); offset++ {
				commit(0, offset)
			}
		})
	}
}
