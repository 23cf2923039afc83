//go:build integration

package store

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/linktest"
)

func openZooKeeper(t *testing.T, address string, opts ZooKeeperOptions) Store {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s, err := OpenZooKeeper(ctx, address, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func newChroot() string { return "/store-test/" + rand.Text() }

func TestIntegrationZooKeeperKeepsTheContract(t *testing.T) {
	testContract(t, func(t *testing.T) func() Store {
		address := testkit.ZooKeeper(t) + newChroot()
		return func() Store { return openZooKeeper(t, address, ZooKeeperOptions{}) }
	})
}

func TestIntegrationZooKeeperKeepsOtherUsersOut(t *testing.T) {
	address := testkit.ZooKeeper(t) + newChroot()
	mustApply(t, openZooKeeper(t, address, ZooKeeperOptions{Auth: "gamay:right"}), Create("/a", []byte("private")))
	wantNode(t, openZooKeeper(t, address, ZooKeeperOptions{Auth: "gamay:right"}), "/a", "private", 0)
	for _, auth := range []string{"", "gamay:wrong"} {
		s, err := OpenZooKeeper(t.Context(), address, ZooKeeperOptions{Auth: auth})
		if err == nil {
			_, err = s.Get(t.Context(), "/a")
			s.Close()
		}
		if !errors.Is(err, zk.ErrNoAuth) {
			t.Errorf("reading as %q gave %v", auth, err)
		}
	}
}

func TestIntegrationZooKeeperCallsEndWhenTheServerIsSilent(t *testing.T) {
	link := linktest.New(t, testkit.ZooKeeper(t))
	s := openZooKeeper(t, link.Address()+newChroot(), ZooKeeperOptions{SessionTimeout: time.Minute})
	link.DropReplies()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := s.Apply(ctx, Create("/a", nil)); !errors.Is(err, context.DeadlineExceeded) || Refused(err) {
		t.Fatalf("got %v, want an error that leaves the outcome open", err)
	}
	link.Mend()
}
