//go:build integration

package streams

import (
	"crypto/rand"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// newCluster starts a controller with a broker, and returns it with two servers that are not yet started.
func newCluster(t *testing.T) (front node, servers []node) {
	t.Helper()
	zookeeper, deepStore := testkit.ZooKeeper(t)+"/"+rand.Text(), t.TempDir()
	flags := func(roles string) []string {
		return []string{"--roles", roles, "--zookeeper", zookeeper, "--deep-store", deepStore, "--session-timeout", "4s"}
	}
	front = node{apitest.Serve(t, flags("controller,broker")...)}
	for range 2 {
		servers = append(servers, node{apitest.NewProcess(t, flags("server")...)})
	}
	return front, servers
}

func startAll(servers []node) {
	for _, server := range servers {
		server.Start()
	}
	for _, server := range servers {
		server.AwaitHealthy()
	}
}
