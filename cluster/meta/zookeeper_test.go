//go:build integration

package meta_test

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/linktest"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

// twoSessions returns a session that goes through a link, and a direct one on the same tree.
func twoSessions(t *testing.T, timeout time.Duration) (link *linktest.Link, linked, direct store.Store) {
	link, chroot := linktest.New(t, testkit.ZooKeeper(t)), "/meta-test/"+rand.Text()
	open := func(address string, timeout time.Duration) store.Store {
		s, err := store.OpenZooKeeper(t.Context(), address+chroot, store.ZooKeeperOptions{Auth: "gamay:secret", SessionTimeout: timeout})
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	return link, open(link.Address(), timeout), open(testkit.ZooKeeper(t), time.Minute)
}

func TestIntegrationANodeRegistersAgainAfterZooKeeperExpiresItsSession(t *testing.T) {
	link, linked, direct := twoSessions(t, 2*time.Second)
	broker := withTable(t, direct)
	checkReportsOutliveASession(t, metatest.Open(t, linked), broker, func(gone func()) {
		link.Cut()
		gone()
		link.Mend()
	})
}

func TestIntegrationAWriteWhoseReplyZooKeeperLosesHappensOnce(t *testing.T) {
	link, linked, direct := twoSessions(t, time.Minute)
	writer := withTable(t, linked)
	reader := metatest.Open(t, direct)
	done := make(chan error)
	go func() {
		_, err := writer.Update(t.Context(), func(v *meta.View, change *meta.Change) error {
			link.DropReplies()
			return roll(v, change)
		})
		done <- err
	}()
	metatest.Await(t, reader, "the write is stored", func(v *meta.View) bool { return checkWhole(t, v) == 1 })
	link.Mend()
	if err := <-done; err != nil || checkWhole(t, writer.View()) != 1 {
		t.Errorf("the writer got %v, and sees %d segments", err, checkWhole(t, writer.View()))
	}
}
