//go:build integration

package chaos

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// expectStale runs a query that must have rows, and an exception that gives a cause of their being stale.
func expectStale(t testing.TB, broker *apitest.Process, sql, cause string) {
	t.Helper()
	answer, err := broker.Ask(sql)
	said := fmt.Sprint(answer.Exceptions)
	if err != nil || answer.Rows() == "" || !strings.Contains(said, "may be stale") || !strings.Contains(said, cause) {
		t.Fatalf("%s gives %s with %s and error %v, want an exception about %s", sql, answer.Rows(), said, err, cause)
	}
}

const countEvents = "SELECT COUNT(*) FROM events_REALTIME"

func TestIntegrationANodeThatCannotKnowItIsCurrentSaysSo(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--session-timeout", "60s") // so that brokers go on asking a server that is cut off
	leader, other := c.leader()
	leader.Post("/tables", offlineConfig)
	c.produce(10)
	c.awaitRows()

	c.links[other].zooKeeper.Stall()
	other.Signal(syscall.SIGSTOP)
	leader.Upload("events", strings.Join(rows(7, 0, 30), "\n"))
	c.links[c.servers[0]].zooKeeper.Stall()
	time.Sleep(maxStaleness)
	other.Signal(syscall.SIGCONT)
	expectStale(t, other, "SELECT COUNT(*) FROM events_OFFLINE", "broker")
	for _, node := range []*apitest.Process{other, c.servers[0]} {
		if reply := node.Expect(http.StatusServiceUnavailable, "GET", "/health", ""); !strings.Contains(reply, "ZooKeeper") {
			t.Errorf("the health of %s is %s", node.Address, reply)
		}
	}
	for range 2 * replication {
		leader.ExpectRows(countEvents, "[[30]]")
	}

	// Now some partition has no other replica than the one that is cut off.
	c.servers[1].Stop()
	c.servers[2].Stop()
	expectStale(t, leader, countEvents, "on server Server_"+id(c.servers[0]))

	c.servers[1].Start()
	c.servers[2].Start()
	for _, node := range []*apitest.Process{other, c.servers[0]} {
		c.links[node].zooKeeper.Resume()
		node.AwaitHealthy()
	}
	other.AwaitRows("SELECT COUNT(*) FROM events_OFFLINE", "[[30]]")
}

func TestIntegrationAReplicaThatIsBehindItsStreamIsAvoidedOrFlagged(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	broker := c.controllers[0]
	c.produce(10)
	c.awaitRows()

	c.links[c.servers[0]].kafka.Stall()
	c.produce(10)
	time.Sleep(maxStaleness)
	for range 20 {
		broker.ExpectRows(countEvents, "[[60]]")
	}

	for _, server := range c.servers {
		c.links[server].kafka.Stall()
	}
	c.produce(10)
	time.Sleep(maxStaleness)
	expectStale(t, broker, countEvents, "has not caught up with its stream")
	broker.Query("SET maxStalenessMs = 3600000; " + countEvents)

	for _, server := range c.servers {
		c.links[server].kafka.Resume()
	}
	c.awaitRows()
}

func TestIntegrationAPartitionThatNoControllerCanFindIsFlagged(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.awaitRows()
	for _, controller := range c.controllers {
		c.links[controller].kafka.Stall()
	}
	c.topic.Grow(partitions + 1)
	c.topic.Produce(partitions, rows(partitions, 0, 10)...)
	time.Sleep(maxStaleness)
	expectStale(t, c.controllers[0], countEvents, fmt.Sprint("partition ", partitions))
	for _, controller := range c.controllers {
		c.links[controller].kafka.Resume()
	}
	c.controllers[0].AwaitRows(countEvents, "[[10]]")
}

func TestIntegrationAServerWithoutCapacityFailsNoQueryThatAReplicaCanAnswer(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	small, broker := c.servers[0], c.controllers[0]
	small.Stop()
	small.Flags = append(small.Flags, "--max-queries", "1", "--query-memory", "100M", "--query-memory-total", "1M")
	small.Start()
	broker.AwaitBody("/instances", id(small))
	broker.Post("/tables", strings.Replace(offlineConfig, `"ts"`, `"ts", "replication": 3`, 1))
	broker.Upload("events", strings.Join(rows(0, 0, 100_000), "\n"))

	const large = "SELECT seq * 1000003, COUNT(*) FROM events_OFFLINE GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1"
	ask := func() {
		for range len(c.servers) {
			if answer, err := broker.Ask(large); err != nil || len(answer.Exceptions) > 0 {
				t.Errorf("error %v, exceptions %v", err, answer.Exceptions)
			}
		}
	}
	ask() // which runs out of memory on that server
	var asking sync.WaitGroup
	for range 8 { // and these out of turns
		asking.Go(ask)
	}
	asking.Wait()
}
