//go:build integration

package store

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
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

// withoutSetWatches drops the request with which a client restores its watches, as a connection does that breaks first.
func withoutSetWatches(data []byte, reply bool) (kept []byte) {
	const header, setWatches = 12, 101 // length, request id and operation
	for !reply && len(data) >= header {
		size := min(4+int(binary.BigEndian.Uint32(data)), len(data))
		if binary.BigEndian.Uint32(data[8:]) != setWatches {
			kept = append(kept, data[:size]...)
		}
		data = data[size:]
	}
	return append(kept, data...)
}

func TestIntegrationAChangeIsNotMissedAcrossTwoQuickDisconnects(t *testing.T) {
	link, chroot := linktest.New(t, testkit.ZooKeeper(t)), newChroot()
	watcher := openZooKeeper(t, link.Address()+chroot, ZooKeeperOptions{SessionTimeout: time.Minute})
	writer := openZooKeeper(t, testkit.ZooKeeper(t)+chroot, ZooKeeperOptions{})
	mustApply(t, writer, Create("/a", nil))
	changed, err := watcher.Watch(t.Context(), "/a")
	added, childrenErr := watcher.WatchChildren(t.Context(), "/a")
	if err := errors.Join(err, childrenErr); err != nil {
		t.Fatal(err)
	}
	link.Cut()
	mustApply(t, writer, Set("/a", []byte("new"), AnyVersion), Create("/a/b", nil))
	link.Rewrite(withoutSetWatches)
	link.Mend()
	apitest.Eventually(t, func() error {
		_, err := watcher.Get(t.Context(), "/")
		return err
	})
	link.Rewrite(nil)
	link.Mend()
	for _, fired := range []<-chan struct{}{changed, added} {
		select {
		case <-fired:
		case <-time.After(30 * time.Second):
			t.Fatal("a watch missed the change")
		}
	}
}
