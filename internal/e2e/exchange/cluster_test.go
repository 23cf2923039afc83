//go:build integration

package exchange

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/linktest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// world is three servers with two replicas, a node that only leads and brokers, and a node by itself to compare with.
type world struct {
	t       *testing.T
	front   nodetest.Node
	servers []nodetest.Node // the first is a broker too
	links   []*linktest.Link
	alone   nodetest.Node
}

func newWorld(t *testing.T, limits engine.Options) *world {
	options := cluster.Options{ZooKeeper: testkit.ZooKeeper(t) + "/" + rand.Text(), Secret: rand.Text(), Queries: limits}
	options.Queries.Timeout = time.Minute
	w := &world{t: t, alone: nodetest.Start(t, cluster.Options{Queries: engine.Options{Timeout: time.Minute}}, httpapi.Options{})}
	options.Roles = []string{"controller", "broker"}
	w.front = nodetest.Start(t, options, httpapi.Options{})
	for _, options.Roles = range [][]string{{"server", "broker"}, {"server"}, {"server"}} {
		node, link := nodetest.StartBehindLink(t, options, httpapi.Options{})
		w.servers, w.links = append(w.servers, node), append(w.links, link)
	}
	return w
}

const partitions = 6

// load makes a table in the cluster and on the single node. A segment holds the rows whose k is in one partition.
// Under byPartition, the replicas of a partition are the same in every table.
func (w *world) load(table string, rows, keys int, byPartition bool) {
	schema := fmt.Sprintf(`{"schemaName":%q,"dimensionFieldSpecs":[{"name":"id","dataType":"INT"},{"name":"k","dataType":"LONG"},
		{"name":"n","dataType":"INT"},{"name":"s","dataType":"STRING"},{"name":"d","dataType":"DOUBLE"},
		{"name":"tags","dataType":"STRING","singleValueField":false}]}`, table)
	placement, partitioning := "", ""
	if byPartition {
		placement = `,"replicaGroupStrategyConfig":{"partitionColumn":"k"}`
		partitioning = fmt.Sprintf(`"segmentPartitionConfig":{"columnPartitionMap":{"k":{"functionName":"Modulo","numPartitions":%d}}}`, partitions)
	}
	var segments [partitions]strings.Builder
	for id := range rows {
		k, n := id*7%keys, fmt.Sprint(id%53)
		if id%11 == 0 {
			n = "null"
		}
		fmt.Fprintf(&segments[k%partitions], `{"id":%d,"k":%d,"n":%s,"s":"s%d","d":%d.5,"tags":["t%d","u%d"]}`+"\n", id, k, n, id%97, id%13, id%3, id%5)
	}
	for node, replicas := range map[*nodetest.Node]int{&w.front: 2, &w.alone: 1} {
		node.CreateTable(schema, fmt.Sprintf(`{"tableName":%q,"tableType":"OFFLINE","segmentsConfig":{"replication":%d%s},"tableIndexConfig":{%s}}`,
			table, replicas, placement, partitioning))
		for i := range segments {
			node.Upload(table, segments[i].String())
		}
		apitest.Eventually(w.t, func() error {
			view := node.Get("/tables/" + table + "/externalview")
			if strings.Count(view, "ONLINE") != replicas*partitions {
				return fmt.Errorf("the replicas are %s", view)
			}
			return nil
		})
	}
	w.servers[0].AwaitRows("SELECT COUNT(*) FROM "+table, fmt.Sprintf("[[%d]]", rows))
}

// compare checks that both brokers answer as the single node does.
func (w *world) compare(options, query string) {
	w.t.Helper()
	want := w.alone.Query(options + query).Rows()
	for _, broker := range []nodetest.Node{w.front, w.servers[0]} {
		answer, err := broker.Ask(options + query)
		if err != nil || len(answer.Exceptions) > 0 || answer.Rows() != want {
			w.t.Errorf("%s%s\ngives %.300s with %v %v\nwant  %.300s", options, query, answer.Rows(), answer.Exceptions, err, want)
		}
	}
}

// expectPlan checks that the plan of a query has some operators in order, from the top.
func (w *world) expectPlan(options, query string, operators ...string) {
	w.t.Helper()
	plan := w.front.Query(options + "EXPLAIN PLAN FOR " + query).Rows()
	rest := plan
	for _, operator := range operators {
		var found bool
		_, rest, found = strings.Cut(rest, operator)
		if !found {
			w.t.Errorf("%s%s\nlacks %s in %s", options, query, operator, plan)
			return
		}
	}
}

func (w *world) awaitIdle() {
	w.t.Helper()
	awaitIdle(w.t, w.front)
	awaitIdle(w.t, w.servers...)
}

func forced(distribution string) string { return "SET distribution = '" + distribution + "'; " }
