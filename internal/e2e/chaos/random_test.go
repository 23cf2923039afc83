//go:build integration

package chaos

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/linktest"
)

// A fault breaks something, perhaps the given node, and returns how to heal it.
type fault struct {
	name   string
	shared bool // it strikes a service that all nodes use
	strike func(c *cluster, node *apitest.Process) (heal func())
}

var faults = []fault{
	{"kill -9", false, func(_ *cluster, node *apitest.Process) func() {
		node.Kill()
		return node.Start
	}},
	{"freeze", false, func(_ *cluster, node *apitest.Process) func() {
		node.Signal(syscall.SIGSTOP)
		return func() { node.Signal(syscall.SIGCONT) }
	}},
	{"wiped disk", false, func(c *cluster, node *apitest.Process) func() {
		c.wipe(node)
		return node.Start
	}},
	{"cut link to ZooKeeper", false, func(c *cluster, node *apitest.Process) func() {
		return sever(c.links[node].zooKeeper)
	}},
	{"cut link to Kafka", false, func(c *cluster, node *apitest.Process) func() {
		return sever(c.links[node].kafka)
	}},
	{"ZooKeeper restart", true, func(c *cluster, _ *apitest.Process) func() {
		c.zooKeeper.Kill()
		return c.zooKeeper.Restart
	}},
	{"deep store down", true, func(c *cluster, _ *apitest.Process) func() {
		c.deepStore.Cut()
		return c.deepStore.Mend
	}},
	{"ZooKeeper freeze", true, func(c *cluster, _ *apitest.Process) func() {
		c.zooKeeper.Signal(syscall.SIGSTOP)
		return func() { c.zooKeeper.Signal(syscall.SIGCONT) }
	}},
}

var severed atomic.Int64

// sever takes turns at stalling a link in silence, and closing its connections.
func sever(link *linktest.Link) (heal func()) {
	if severed.Add(1)%3 == 0 {
		link.Cut()
		return link.Mend
	}
	link.Stall()
	return link.Resume
}

// deck deals numbers below a size in random order, each once before any comes again.
type deck struct {
	random *rand.Rand
	size   int
	left   []int
}

func (d *deck) peek() int {
	if len(d.left) == 0 {
		d.left = d.random.Perm(d.size)
	}
	return d.left[0]
}

func (d *deck) deal() int {
	next := d.peek()
	d.left = d.left[1:]
	return next
}

func fromEnvironment(t *testing.T, variable string, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(otherwise)))
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return n
}

// watchEvents keeps asking a broker about the table events. Each answer must be right or flagged, and one that is not flagged must hold
// at least the segments that the broker had shown as committed.
func (c *cluster) watchEvents(broker *apitest.Process, flagged *atomic.Int64) (stop func()) {
	type progress struct {
		Partitions []struct {
			Partition       int
			CommittedOffset int `json:",string"`
		}
	}
	var known progress
	return c.repeat(200*time.Millisecond, func() {
		if response, err := broker.Send("GET", "/tables/events/partitions", ""); err == nil && response.Status == http.StatusOK {
			known = apitest.Decode[progress](c, response.Body)
		}
		got := takeCensus(broker.Client)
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

// awaitRecovery waits until both brokers give a run of complete and fresh answers, and every further check passes.
func (c *cluster) awaitRecovery(checks ...func() error) {
	// A segment's worth of new rows shows that commits work too.
	c.produce(segmentRows)
	want := int(c.produced.Load())
	c.awaitSteadily(append(checks, func() error {
		return errors.Join(c.complete(c.controllers[0], want), c.complete(c.controllers[1], want))
	})...)
}

// awaitSteadily waits until some checks have passed five times in a row.
func (c *cluster) awaitSteadily(checks ...func() error) {
	began := time.Now()
	for run := 0; run < 5 && !c.Failed(); time.Sleep(50 * time.Millisecond) {
		asked := time.Now()
		var err error
		for _, check := range checks {
			err = errors.Join(err, check())
		}
		run++
		if err != nil {
			run = 0
		}
		if err != nil && asked.Sub(began) > c.recoveryLimit {
			c.Fatalf("%v after the fault healed: %v\n%s", c.recoveryLimit, err, c.controllers[0].Get("/alerts"))
		}
	}
}

// current returns a check that every table answers without exceptions, with all that has happened until now.
// It keeps the test from passing by exceptions alone.
func (w *workload) current() func() error {
	now := time.Now()
	return func() (err error) {
		for _, broker := range w.controllers {
			for _, table := range modelledTables {
				err = errors.Join(err, w.ask(broker, table, now))
			}
		}
		return err
	}
}

// round has some faults last for a time while the operator works. It returns how long it was from their healing until
// that work was done and every answer was current again.
func (o *operator) round(faults []fault, victims []*apitest.Process, length time.Duration, work func()) time.Duration {
	healed := o.endure(faults, victims, length, work)
	o.awaitRecovery(o.current())
	return time.Since(healed)
}

// endure is round, but returns as soon as the faults have healed and the work is done.
func (o *operator) endure(faults []fault, victims []*apitest.Process, length time.Duration, work func()) (healed time.Time) {
	o.feed(modelledSegmentRows) // so that faults meet commits
	var heals []func()
	for i, f := range faults {
		o.Logf("%s %s (node %s) for %v", time.Now().Format(clock), f.name, victims[i].Address, length)
		heal := f.strike(o.cluster, victims[i])
		if f.shared { // a node cannot start without ZooKeeper
			heals = slices.Insert(heals, 0, heal)
		} else {
			heals = append(heals, heal)
		}
	}
	var working sync.WaitGroup
	defer working.Wait()
	healing, markHealed := context.WithCancel(o.Context())
	defer markHealed()
	o.healed = healing.Done()
	working.Go(work)
	time.Sleep(length)
	for _, heal := range heals {
		heal()
	}
	markHealed()
	return time.Now()
}

func TestIntegrationRandomFaults(t *testing.T) {
	total, seed := fromEnvironment(t, "GAMAY_FAULTS", len(faults)), fromEnvironment(t, "GAMAY_SEED", 1)
	random, c := rand.New(rand.NewPCG(uint64(seed), 0)), startCluster(t)
	w := startWorkload(c, seed)
	o := &operator{workload: w, random: rand.New(rand.NewPCG(uint64(seed), 2)), backfilled: map[int]digest{}}
	stopProducing := c.repeat(100*time.Millisecond, func() {
		c.produce(5)
		w.feed(6)
	})
	var flaggedEvents atomic.Int64
	for _, broker := range c.controllers {
		defer c.watchEvents(broker, &flaggedEvents)()
		for _, table := range modelledTables {
			defer c.repeat(200*time.Millisecond, func() { _ = w.ask(broker, table, time.Time{}) })()
		}
	}
	c.awaitRecovery(w.current())

	var slowest time.Duration
	var struck, operated int
	report := func() {
		t.Logf("%d faults, %d operations, %d segments deleted and %d expired; %d answers checked, %d with exceptions, %d not given; "+
			"the slowest recovery took %v", struck, operated, o.deleted, o.expired,
			w.checked.Load(), w.flagged.Load(), w.failed.Load(), slowest.Round(time.Millisecond))
	}
	nodes := slices.Concat(c.controllers, c.servers)
	faultDeck, operationDeck := &deck{random: random, size: len(faults)}, &deck{random: random, size: len(operations)}
	tableDeck := &deck{random: random, size: len(keyedTables)}
	for struck < total && !t.Failed() {
		// Every other time, a second fault strikes meanwhile. A short run saves time by always having one.
		chosen, short := []fault{faults[faultDeck.deal()]}, total <= len(faults)
		compatible := !chosen[0].shared || !faults[faultDeck.peek()].shared
		if compatible && struck+1 < total && (short || random.IntN(2) == 0) {
			chosen = append(chosen, faults[faultDeck.deal()])
		}
		struck += len(chosen)
		random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		length := time.Duration(random.Int64N(int64(maxStaleness + sessionTimeout)))
		slowest = max(slowest, o.round(chosen, nodes, length, func() {
			for range chosen {
				operation, table := operations[operationDeck.deal()], keyedTables[tableDeck.deal()]
				operated++
				began := time.Now()
				if err := operation.run(o, table); err != nil {
					t.Errorf("%s: %v", operation.name, err)
				}
				t.Logf("%s     %s (%s) took %v", began.Format(clock), operation.name, table, time.Since(began).Round(time.Millisecond))
			}
		}))
		report()
	}
	if t.Failed() {
		return
	}

	// By the limit after the last fault, and from then on, no answer may be flagged.
	stopProducing()
	c.expectAtRest()
	apitest.Eventually(t, w.current())
	before := flaggedEvents.Load() + w.flagged.Load() + w.failed.Load()
	time.Sleep(maxStaleness + time.Second)
	if after := flaggedEvents.Load() + w.flagged.Load() + w.failed.Load(); after > before {
		t.Errorf("%d answers were flagged with the cluster at rest", after-before)
	}
	report()
}
