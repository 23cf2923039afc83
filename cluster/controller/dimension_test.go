package controller

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

const dimension = "isDimTable=true"

func TestEveryServerIsAssignedADimensionTable(t *testing.T) {
	r := offlineRig(t)
	awaitServers := func(want ...string) {
		t.Helper()
		r.await(fmt.Sprint("every segment is on ", want), func(v *meta.View) bool {
			return !slices.ContainsFunc(v.Table(offline).OldestFirst(), func(s *meta.Segment) bool { return !slices.Equal(s.Servers, want) })
		})
	}
	r.ingest("s1", daysAgo(1))
	b := r.addServer("b")
	r.ok(r.Tables.Update(r.ctx, metatest.Config(t, config.Offline, 1, dimension, "segmentsConfig/replicaGroupStrategyConfig/partitionColumn=id")))
	awaitServers("a", "b")
	r.ingest("s2", daysAgo(1))
	r.addServer("c")
	awaitServers("a", "b", "c")
	r.ok(r.Servers.SetDrained(r.ctx, "b", true))
	if plan := must(r.Servers.Rebalance(r.ctx, offline, false))(t); plan.Status != "NO_OP" {
		t.Errorf("a rebalance gives %+v", plan)
	}
	b.kill()
	r.await("b has stopped", func(v *meta.View) bool { return v.Instance("b") == nil })
	r.ok(r.Servers.Remove(r.ctx, "b"))
	awaitServers("a", "c")
}

func TestADimensionTableHasAQuota(t *testing.T) {
	if quota := metatest.Config(t, config.Offline, 1, dimension).StorageQuota; quota != 200<<20 {
		t.Errorf("the default is %d", quota)
	}
	r := offlineRig(t)
	r.ingest("s", daysAgo(1))
	limited := func(bytes int64) *config.Table {
		return metatest.Config(t, config.Offline, 1, dimension, fmt.Sprint("quota/storage=", bytes))
	}
	size := r.table(offline).Segment("s").Bytes
	r.refused(r.Tables.Update(r.ctx, limited(size-1)), refusal.Invalid, "quota.storage")
	r.ok(r.Tables.Update(r.ctx, limited(size)))
	r.refused(second(r.uploader().IngestFile(r.ctx, offline, fixedName("more"), "f", rows(daysAgo(1)), "")), refusal.Forbidden, "quota.storage")
}
