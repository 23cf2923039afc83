//go:build integration

package tiers

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/linktest"
	"github.com/gamaydb/gamay/internal/testkit/s3test"
)

func TestIntegrationThreeNodesWithMostOfATableInS3(t *testing.T) {
	s3 := linktest.New(t, strings.TrimPrefix(testkit.S3(t), "http://"))
	for name, value := range s3test.Variables("http://" + s3.Address()) {
		t.Setenv(name, value)
	}
	w := newWorld(t, cluster.Options{
		ZooKeeper: testkit.ZooKeeper(t) + "/" + rand.Text(), Secret: rand.Text(), DeepStore: "s3://" + s3test.NewBucket(t) + "/gamay",
	}, 3)
	w.checkPruning()
	w.checkAnswers()
	w.compare("SET distribution = 'shuffle'; SELECT COUNT(*), SUM(b.price) FROM events a JOIN events b ON a.id = b.id + 700")

	w.checkErasure()

	// Queries that wait for a silent store hold up no others, and end at their timeout.
	s3.Stall()
	waiting := make(chan struct{})
	const waiters = 16
	for range waiters {
		go func() {
			w.expectException("SET timeoutMs = 1500; "+total, "")
			waiting <- struct{}{}
		}()
	}
	w.compare(narrowQueries...)
	for range waiters {
		<-waiting
	}
	s3.Cut()
	w.expectException("SET timeoutMs = 1500; "+total, "")
	s3.Mend()
	s3.Resume()
	apitest.Eventually(t, func() error { return w.differs(w.nodes[0], total) })
	must(t, w.checkCaches())

	w.nodes[2].Stop()
	apitest.Eventually(t, func() error { return w.differs(w.nodes[1], total) })
}
