//go:build integration

package httpapi_test

import (
	"crypto/rand"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

func TestIntegrationSchemaChangesOnSeveralNodesAgreeWithAModel(t *testing.T) {
	zooKeeper := testkit.ZooKeeper(t) + "/" + rand.Text()
	start := func(role string) nodetest.Node {
		return nodetest.Start(t, cluster.Options{ZooKeeper: zooKeeper, Roles: []string{role}}, httpapi.Options{})
	}
	start("controller")
	start("server")
	start("server")
	broker := start("broker")
	steps := map[string]int{"offline": 10, "dimension": 4, "upsert": 10}
	for i, kind := range tableKinds {
		if steps[kind.name] > 0 {
			newAlterModel(broker.Client, kind, uint64(100+i), 2).run(steps[kind.name])
		}
	}
}
