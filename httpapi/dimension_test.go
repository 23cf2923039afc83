//go:build integration

package httpapi_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

func TestIntegrationLookUpInAClusterThatGrowsWhileTheTableChanges(t *testing.T) {
	zooKeeper := testkit.ZooKeeper(t) + "/" + rand.Text()
	start := func(roles ...string) nodetest.Node {
		return nodetest.Start(t, cluster.Options{ZooKeeper: zooKeeper, Roles: roles}, httpapi.Options{})
	}
	broker, servers := start("controller", "broker"), []nodetest.Node{start("server"), start("server", "broker")}
	for _, server := range servers { // segments go only to servers that the controller has enrolled
		broker.AwaitBody("/instances/"+server.Node.ID(), `"replicaGroup"`)
	}
	table := func(name, more string) string {
		return fmt.Sprintf(`{%s "tableName": %q, "tableType": "OFFLINE", "segmentsConfig": {"replication": 1}}`, more, name)
	}
	broker.CreateTable(`{"schemaName": "plans", "primaryKeyColumns": ["id"],
		"dimensionFieldSpecs": [{"name": "id", "dataType": "INT"}, {"name": "price", "dataType": "INT"}]}`, table("plans", `"isDimTable": true,`))
	broker.CreateTable(`{"schemaName": "calls", "dimensionFieldSpecs": [{"name": "plan", "dataType": "INT"}]}`, table("calls", ""))
	putPlan := func(segment string, id, price int) {
		settings := `{"inputFormat": "json", "segmentNameGenerator.type": "fixed", "segmentNameGenerator.configs.segment.name": "` + segment + `"}`
		broker.Post(apitest.IngestPath("plans", settings), fmt.Sprintf(`{"id": %d, "price": %d}`, id, price))
	}
	putPlan("z", 1, 1000)
	putPlan("one", 1, 1) // the later upload wins
	putPlan("two", 2, 7)
	for range 6 {
		broker.Upload("calls", `{"plan": 1}`+"\n"+`{"plan": 2}`)
	}
	const price = "lookUp('plans', 'price', 'id', plan)"
	broker.ExpectRows("SELECT COUNT(*) FROM plans", "[[3]]")
	broker.ExpectRows("SELECT SUM("+price+") FROM calls", "[[48]]")

	// The servers, and the broker after them, must all see one price for the plan that changes.
	const agreed = "SELECT COUNT(*), MIN(" + price + ") = MAX(" + price + "), MIN(" + price + ") = lookUp('plans', 'price', 'id', MAX(plan)) " +
		"FROM calls WHERE plan = 1"
	stop := apitest.Meanwhile(t, func() error {
		for _, node := range []nodetest.Node{broker, servers[1]} {
			if answer, err := node.Ask(agreed); err != nil || answer.Rows() != "[[6,true,true]]" || len(answer.Exceptions) > 0 {
				return fmt.Errorf("got %s with %v, %w", answer.Rows(), answer.Exceptions, err)
			}
		}
		return nil
	})
	late := start("server")
	broker.AwaitBody("/tables/plans/externalview", late.Node.ID())
	broker.Post("/tables/calls/rebalance?type=OFFLINE", "")
	for price := 2; price <= 10; price++ {
		putPlan("one", 1, price)
	}
	broker.AwaitBody("/tables/calls/externalview", late.Node.ID())
	stop()
	broker.ExpectRows("SELECT "+price+", COUNT(*) FROM calls GROUP BY plan ORDER BY plan", "[[10,6],[7,6]]")
	broker.ExpectRows("SELECT COUNT(*) FROM plans", "[[3]]")
	apitest.Eventually(t, func() error {
		if answer := broker.ExpectRows("SELECT SUM("+price+") FROM calls", "[[102]]"); answer.NumServersQueried != 3 {
			return fmt.Errorf("%d servers were asked", answer.NumServersQueried)
		}
		return nil
	})
	if metrics := late.Get("/metrics"); !strings.Contains(metrics, "\ngamay_dimensionTableBytes ") || strings.Contains(metrics, "TableBytes 0\n") {
		t.Error("the late server keeps nothing")
	}

	broker.Expect(http.StatusOK, http.MethodDelete, "/segments/plans_OFFLINE/one", "")
	broker.ExpectRows("SELECT SUM("+price+") FROM calls", "[[6042]]")
	servers[0].Stop()
	broker.ExpectRows("SELECT lookUp('plans', 'id', 'id', 2), SUM(price) FROM plans", "[[2,1007]]")
}
