//go:build integration

package chaos

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// recoveryLimit is how long after a fault has healed every query must be complete again.
const recoveryLimit = 30 * time.Second

// A fault breaks something, perhaps the given node, and returns how to heal it.
type fault struct {
	name   string
	strike func(c *cluster, node *apitest.Process) (heal func())
}

var faults = []fault{
	{"kill -9", func(_ *cluster, node *apitest.Process) func() {
		node.Kill()
		return node.Start
	}},
	{"freeze", func(_ *cluster, node *apitest.Process) func() {
		node.Signal(syscall.SIGSTOP)
		return func() { node.Signal(syscall.SIGCONT) }
	}},
	{"wiped disk", func(c *cluster, node *apitest.Process) func() {
		c.wipe(node)
		return node.Start
	}},
	{"ZooKeeper restart", func(c *cluster, _ *apitest.Process) func() {
		c.zooKeeper.Kill()
		return c.zooKeeper.Restart
	}},
	{"deep store down", func(c *cluster, _ *apitest.Process) func() {
		c.deepStore.Cut()
		return c.deepStore.Mend
	}},
	{"ZooKeeper freeze", func(c *cluster, _ *apitest.Process) func() {
		c.zooKeeper.Signal(syscall.SIGSTOP)
		return func() { c.zooKeeper.Signal(syscall.SIGCONT) }
	}},
}

// nodeFaults is how many of the faults, from the first on, strike a node.
const nodeFaults = 3

func fromEnvironment(t *testing.T, variable string, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(otherwise)))
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return n
}

// watchAnswers keeps asking a broker. Each answer must be right or flagged, and one that is not flagged must hold
// at least the segments that the broker had shown as committed.
func (c *cluster) watchAnswers(broker *apitest.Process, asked, flagged *atomic.Int64) (stop func()) {
	type progress struct {
		Partitions []struct {
			Partition       int
			CommittedOffset int `json:",string"`
		}
	}
	var known progress
	return c.repeat(50*time.Millisecond, func() {
		if response, err := broker.Send("GET", "/tables/events/partitions", ""); err == nil && response.Status == http.StatusOK {
			known = apitest.Decode[progress](c, response.Body)
		}
		got := takeCensus(broker.Client)
		asked.Add(1)
		if got.wrong != nil {
			c.Errorf("%s gave a wrong answer: %v", broker.Address, got.wrong)
		}
		if got.flagged != nil {
			flagged.Add(1)
			return
		}
		for _, p := range known.Partitions {
			if got.counts[p.Partition] < p.CommittedOffset {
				c.Errorf("%s silently counts %v, though partition %d is committed up to %d", broker.Address, got.counts, p.Partition, p.CommittedOffset)
			}
		}
	})
}

// awaitRecovery returns how long it took until both brokers gave a run of complete and fresh answers.
func (c *cluster) awaitRecovery() time.Duration {
	healed := time.Now()
	// A segment's worth of new rows shows that commits work too.
	want := int(c.produced.Load()) + segmentRows
	for run := 0; run < 5; time.Sleep(50 * time.Millisecond) {
		asked := time.Now()
		if err := errors.Join(c.complete(c.controllers[0], want), c.complete(c.controllers[1], want)); err == nil {
			run++
		} else if run = 0; asked.Sub(healed) > recoveryLimit {
			c.Fatalf("%v after the fault healed: %v\n%s", recoveryLimit, err, c.controllers[0].Get("/tables/events/health"))
		}
	}
	return time.Since(healed)
}

func TestIntegrationRandomFaults(t *testing.T) {
	total, seed := fromEnvironment(t, "GAMAY_FAULTS", len(faults)), fromEnvironment(t, "GAMAY_SEED", 1)
	random, c := rand.New(rand.NewPCG(uint64(seed), 0)), startCluster(t)
	stopProducing := c.repeat(50*time.Millisecond, func() { c.produce(12) })
	var asked, flagged atomic.Int64
	for _, broker := range c.controllers {
		defer c.watchAnswers(broker, &asked, &flagged)()
	}
	c.awaitRecovery()

	var slowest time.Duration
	nodes, deck := slices.Concat(c.controllers, c.servers), []int(nil)
	for struck := 0; struck < total && !t.Failed(); {
		if len(deck) == 0 {
			deck = random.Perm(len(faults))
		}
		// Every third time, a second node fails meanwhile.
		chosen, victims := []fault{faults[deck[0]]}, random.Perm(len(nodes))
		deck = deck[1:]
		if random.IntN(3) == 0 && total > len(faults) && struck+1 < total {
			chosen = append(chosen, faults[random.IntN(nodeFaults)])
		}
		length := time.Duration(random.Int64N(int64(2 * sessionTimeout)))
		var heals []func()
		for i, f := range chosen {
			struck++
			t.Logf("%s fault %d: %s (node %s) for %v", time.Now().Format("15:04:05.000"), struck, f.name, nodes[victims[i]].Address, length)
			heals = append(heals, f.strike(c, nodes[victims[i]]))
		}
		time.Sleep(length)
		for _, heal := range heals {
			heal()
		}
		slowest = max(slowest, c.awaitRecovery())
	}

	// By the limit after the last fault, and from then on, no answer may be flagged.
	stopProducing()
	c.expectAtRest()
	before := flagged.Load()
	time.Sleep(2 * sessionTimeout)
	if flagged.Load() > before {
		t.Errorf("%d answers were flagged with the cluster at rest", flagged.Load()-before)
	}
	t.Logf("%d faults, %d rows in %d segments, %d queries of which %d were flagged or failed; the slowest recovery took %v",
		total, partitions*c.produced.Load(), len(segments(t, c.controllers[0].Client)), asked.Load(), flagged.Load(), slowest)
}
