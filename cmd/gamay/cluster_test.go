//go:build integration

package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

// joiner returns a function that adds a node to a new cluster. No node is given a deep store, so files travel
// through the leader and between peers.
func joiner(t *testing.T, shared ...string) func(roles string) *apitest.Process {
	shared = append(shared, "--zookeeper", testkit.ZooKeeper(t)+"/"+rand.Text(), "--session-timeout", "4s", "--cluster-secret", "open sesame")
	return func(roles string) *apitest.Process {
		p := apitest.NewProcess(t, slices.Concat(shared, []string{"--roles", roles})...)
		p.Start()
		return p
	}
}

func kafkaIDs(topic *kafkatest.Topic, flushRows int, extra string) string {
	settings, _ := json.Marshal(topic.Settings(fmt.Sprint("realtime.segment.flush.threshold.segment.rows=", flushRows)))
	return fmt.Sprintf(`{"tableName":"t","tableType":"REALTIME",%s"segmentsConfig":{"timeColumnName":"ts","replication":2},
		"tableIndexConfig":{"streamConfigs":%s}}`, extra, settings)
}

// patiently lets a query outlast a frozen node.
const patiently = "SET timeoutMs = 60000; "

// countOf returns a query's single number, which must be complete.
func countOf(c apitest.Client, sql string) (count int64, err error) {
	answer, err := c.Ask(patiently + sql)
	if err == nil && len(answer.Exceptions) > 0 {
		err = fmt.Errorf("%s: %v", sql, answer.Exceptions)
	}
	if err == nil {
		_, err = fmt.Sscanf(answer.Rows(), "[[%d]]", &count)
	}
	return count, err
}

func TestIntegrationAnyNodeTakesAnyRequest(t *testing.T) {
	flags, admin := guards(t)
	join := joiner(t, flags...)
	leader, standby, broker, server := join("controller"), join("controller"), join("broker"), join("server")
	root := admin(server.Address)
	root.CreateTable(idSchema, offlineIDs(1, "balanced"), pushedIDs)
	for i, p := range []*apitest.Process{leader, standby, broker, server} {
		c := admin(p.Address)
		c.Upload("t", idRows(1000*i, 1000*(i+1)))
		c.Post("/ingest/t", idRows(1000*i, 1000*(i+1)))
		c.ExpectRows("SELECT COUNT(*) FROM t_OFFLINE", fmt.Sprintf("[[%d]]", 1000*(i+1)))
		c.With("Authorization", "Bearer r").Expect(403, "DELETE", "/tables/t", "")
		c.AwaitBody("/tables/t/consumingSegmentsInfo", "CONSUMING")
		c.AwaitBody("/tables/t/metadata?columns=id", `"id":{`)
	}
	root.AwaitRows("SELECT COUNT(*) FROM t", "[[4000]]")

	var info struct{ ClusterName string }
	if err := json.Unmarshal([]byte(root.Get("/cluster/info")), &info); err != nil {
		t.Fatal(err)
	}
	peer := root.With("Gamay-Cluster", info.ClusterName).With("Gamay-Protocol", "2")
	peer.Expect(403, "POST", "/node/rejected", `"id"`)
	peer.With("Gamay-Secret", "open").Expect(403, "POST", "/node/rejected", `"id"`)
	peer = peer.With("Gamay-Secret", "open sesame")
	peer.Post("/node/rejected", `"id"`)
	peer.With("Gamay-Cluster", "another").Expect(403, "POST", "/node/rejected", `"id"`)
	if refusal := peer.With("Gamay-Protocol", "1").Expect(400, "POST", "/node/rejected", `"id"`); !strings.Contains(refusal, "upgrade") {
		t.Errorf("a newer version is refused with %s", refusal)
	}

	leader.Stop()
	apitest.Eventually(t, func() error { // until it hears of that, a node forwards to the old leader
		if nodes := root.Get("/instances"); strings.Contains(nodes, strings.ReplaceAll(leader.Address, ":", "_")) {
			return fmt.Errorf("the nodes are still %s", nodes)
		}
		return nil
	})
	root.Upload("t", idRows(4000, 4001))
	root.ExpectRows("SELECT COUNT(*) FROM t_OFFLINE", "[[4001]]")
}

func TestIntegrationAnswersAreWholeOrFlaggedAsServersGo(t *testing.T) {
	join := joiner(t)
	front, servers := join("controller,broker"), []*apitest.Process{join("server"), join("server"), join("server")}
	front.CreateTable(idSchema, offlineIDs(2, "balanced"))
	for i := range 6 {
		front.Upload("t", idRows(100*i, 100*(i+1)))
	}
	const sql, all = "SELECT COUNT(*), DISTINCTCOUNT(id), SUM(version) FROM t", "[[600,600,179700]]"
	stop := apitest.Meanwhile(t, func() error {
		answer, err := front.Ask(patiently + sql)
		if err == nil && (answer.Rows() != all || answer.PartialResult) {
			err = fmt.Errorf("got %s with %v", answer.Rows(), answer.Exceptions)
		}
		return err
	})
	rejoined := func() {
		apitest.Eventually(t, func() error {
			if states := front.Get("/tables/t/externalview"); strings.Count(states, "ONLINE") != 12 {
				return fmt.Errorf("the replicas are %s", states)
			}
			return nil
		})
	}
	servers[0].Stop()
	servers[0].Start()
	rejoined()
	servers[1].Signal(syscall.SIGSTOP)
	front.AwaitBody("/tables/t/health", "not running")
	servers[1].Signal(syscall.SIGCONT)
	rejoined()
	servers[2].Kill()
	stop()

	servers[1].Kill()
	if answer, err := front.Ask(sql); err != nil || !answer.PartialResult || len(answer.Exceptions) == 0 || answer.Rows() == all {
		t.Errorf("with two of three servers down: %s, %v, %v", answer.Rows(), answer.Exceptions, err)
	}
}

func TestIntegrationCountIsExactWhileSegmentsSealAndMove(t *testing.T) {
	join, topic := joiner(t), kafkatest.NewTopic(t, testkit.Kafka(t), 3)
	front, leaving := join("controller,broker"), join("server")
	join("server")
	front.CreateTable(idSchema, kafkaIDs(topic, 40, ""))
	var produced atomic.Int64
	defer apitest.Meanwhile(t, func() error {
		count, err := countOf(front.Client, "SELECT COUNT(*) FROM t")
		if limit := produced.Load(); err == nil && count > limit {
			return fmt.Errorf("counted %d of %d rows", count, limit)
		}
		if err == nil {
			count, err = countOf(front.Client, "SELECT CAST(COUNT(*) - DISTINCTCOUNT(id) AS LONG) FROM t")
		}
		if err == nil && count != 0 {
			return fmt.Errorf("%d rows are doubled", count)
		}
		return err
	})()
	for round := range 40 {
		switch round {
		case 10:
			join("server")
			front.Post("/tables/t/rebalance?type=REALTIME", "")
		case 25:
			front.Expect(200, "PUT", "/instances/Server_"+strings.ReplaceAll(leaving.Address, ":", "_")+"/state?state=drain", "")
			front.Post("/tables/t/rebalance?type=REALTIME", "")
		}
		from := int(produced.Add(50)) - 50
		topic.Produce(round%3, strings.Fields(idRows(from, from+50))...)
		var committed int64
		for _, segment := range apitest.Decode[map[string]map[string]string](t, front.Get("/segments/t/metadata")) {
			var rows int64
			_, _ = fmt.Sscan(segment["segment.total.docs"], &rows) // a consuming segment has none
			committed += rows
		}
		if count, err := countOf(front.Client, "SELECT COUNT(*) FROM t"); err != nil || count < committed {
			t.Fatalf("counted %d, though %d rows are committed: %v", count, committed, err)
		}
	}
	front.AwaitRows("SELECT COUNT(*), DISTINCTCOUNT(id) FROM t", "[[2000,2000]]")
}

func TestIntegrationUpsertCountHoldsBehindALaggingBroker(t *testing.T) {
	const keys, flushRows, rounds = 60, 25, 30
	join, topic := joiner(t), kafkatest.NewTopic(t, testkit.Kafka(t), 2)
	controller, broker := join("controller"), join("broker")
	join("server")
	join("server")
	controller.CreateTable(idSchema, kafkaIDs(topic, flushRows,
		`"upsertConfig":{"mode":"FULL"},"routing":{"instanceSelectorType":"strictReplicaGroup"},`))
	update := func(version int) {
		for partition := range 2 {
			var rows []string
			for id := partition; id < keys; id += 2 {
				rows = append(rows, idRow(id, version))
			}
			topic.Produce(partition, rows...)
		}
	}
	update(0)
	// Each replica must have seen every key, and a commit is how they agree on that.
	broker.AwaitRows("SELECT COUNT(*) FROM t", fmt.Sprintf("[[%d]]", keys))
	update(1)
	broker.AwaitBody("/tables/t/externalview", "t__0__2__")
	broker.AwaitBody("/tables/t/externalview", "t__1__2__")
	defer apitest.Meanwhile(t, func() error {
		// On a slow machine the broker is frozen for long enough to flag its answers, which have to be right all the same.
		count, err := countOf(broker.Client, "SET maxStalenessMs = 600000; SELECT COUNT(*) FROM t")
		if err == nil && count != keys {
			return fmt.Errorf("counted %d keys", count)
		}
		return err
	})()
	for version := 2; version <= rounds; version++ {
		// A broker that thaws has a query waiting, and a route from before the latest commits.
		broker.Signal(syscall.SIGSTOP)
		update(version)
		controller.AwaitBody("/tables/t/externalview", fmt.Sprintf("t__0__%d__", (version+1)*(keys/2)/flushRows))
		broker.Signal(syscall.SIGCONT)
		broker.AwaitRows("SELECT MIN(version) FROM t", fmt.Sprintf("[[%d]]", version))
	}
}
