//go:build integration

package cluster_test

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

func TestIntegrationANodeRefusesToJoinAnotherReleaseByName(t *testing.T) {
	options := cluster.Options{
		DataDir: t.TempDir(), ZooKeeper: testkit.ZooKeeper(t) + "/" + rand.Text(), SessionTimeout: time.Second,
		Roles: []string{"broker"}, Logger: metatest.Log,
	}
	session, err := store.OpenZooKeeper(t.Context(), options.ZooKeeper, store.ZooKeeperOptions{})
	if err != nil {
		t.Fatal(err)
	}
	old := metatest.Open(t, session)
	if _, err := old.Join(t.Context(), meta.Instance{ID: "Server_old"}); err != nil { // release 1 states no version
		t.Fatal(err)
	}
	_, err = cluster.Start(t.Context(), options)
	if err == nil || !strings.Contains(err.Error(), "node Server_old speaks version 1 of the node protocol") {
		t.Fatalf("starting beside it gave %v", err)
	}
	old.Close()
	session.Close()
	node, err := cluster.Start(t.Context(), options)
	if err != nil {
		t.Fatalf("starting once it has stopped gave %v", err)
	}
	node.Close()
}
