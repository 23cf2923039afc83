//go:build integration

package httpapi_test

import (
	"crypto/rand"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

func TestIntegrationStatementsWorkOnNodesOfOneRole(t *testing.T) {
	zooKeeper := testkit.ZooKeeper(t) + "/" + rand.Text()
	node := func(role string) apitest.Client {
		return nodetest.Start(t, cluster.Options{ZooKeeper: zooKeeper, Roles: []string{role}}, httpapi.Options{}).Client
	}
	controller, server, broker := node("controller"), node("server"), node("broker")
	for _, c := range []apitest.Client{broker, controller, server} {
		script(c,
			"CREATE TABLE plain (a INT, b TEXT)", "",
			"INSERT INTO plain VALUES (1, 'one'), (2, NULL)", `[[2]]`,
			"CREATE TABLE keyed PRIMARY KEY (a) AS SELECT * FROM plain", `[[2]]`,
			"INSERT INTO keyed SELECT a + 1, 'new' FROM plain", `[[2]]`,
			"CREATE VIEW pairs AS SELECT a, keyed.b, plain.b AS was FROM keyed LEFT JOIN plain USING (a)", "",
			"SELECT * FROM pairs ORDER BY a", `[[1,"one","one"],[2,"new",null],[3,"new",null]]`,
			"SELECT COUNT(*) FROM plain, information_schema.tables", `[[6]]`,
			"DROP VIEW pairs", "", "DROP TABLE plain", "", "DROP TABLE keyed", "",
			"SHOW TABLES", `[]`,
		)
	}
	goFromATopicToAChart(broker, kafkatest.NewTopic(t, testkit.Kafka(t), 2))
}
