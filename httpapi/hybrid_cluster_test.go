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

func TestIntegrationAHybridTableOnAnotherNodeShowsEveryRowOnce(t *testing.T) {
	zooKeeper := testkit.ZooKeeper(t) + "/" + rand.Text()
	front := nodetest.Start(t, cluster.Options{ZooKeeper: zooKeeper, Roles: []string{"controller", "broker"}}, httpapi.Options{})
	nodetest.Start(t, cluster.Options{ZooKeeper: zooKeeper, Roles: []string{"server"}}, httpapi.Options{})
	newHybridModel(front.Client, 7, modelFormats[0]).run()
}
