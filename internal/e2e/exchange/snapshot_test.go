package exchange

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

func TestAQuerySeesOneSnapshot(t *testing.T) {
	node := nodetest.Start(t, cluster.Options{}, httpapi.Options{})
	checkSnapshots(t, node, "")
	awaitIdle(t, node)
}

// alwaysZero compare several scans of a table, and give 0 if they all see the same rows.
var alwaysZero = []string{
	`SELECT (SELECT COUNT(*) FROM %[1]s) - (SELECT COUNT(*) FROM %[1]s)`,
	`SELECT (SELECT SUM(version) FROM %[1]s) - (SELECT SUM(version) FROM %[1]s_REALTIME)`,
	`SELECT COUNT(*) FROM %[1]s WHERE version > (SELECT MAX(version) FROM %[1]s)`,
	`SELECT COUNT(*) FROM %[1]s a FULL JOIN %[1]s b ON a.id = b.id AND a.version = b.version WHERE a.id IS NULL OR b.id IS NULL`,
	`SELECT SUM(v) FROM (SELECT version v FROM %[1]s UNION ALL SELECT -version FROM %[1]s) u`,
}

// checkSnapshots asks while rows are appended to one table, replaced in another, and committed in both.
func checkSnapshots(t *testing.T, node nodetest.Node, options ...string) {
	for table, extra := range map[string]string{"appended": "", "replaced": `"upsertConfig":{"mode":"FULL"},"routing":{"instanceSelectorType":"strictReplicaGroup"},`} {
		node.CreateTable(fmt.Sprintf(`{"schemaName":%q,"primaryKeyColumns":["id"],
			"dimensionFieldSpecs":[{"name":"id","dataType":"INT"},{"name":"version","dataType":"INT"}],
			"dateTimeFieldSpecs":[{"name":"ts","dataType":"LONG","format":"1:MILLISECONDS:EPOCH"}]}`, table),
			fmt.Sprintf(`{"tableName":%q,"tableType":"REALTIME",%s"segmentsConfig":{"timeColumnName":"ts"},
			"tableIndexConfig":{"streamConfigs":{"streamType":"push","realtime.segment.flush.threshold.rows":"2000"}}}`, table, extra))
		version := 0
		push := func() error {
			var lines strings.Builder
			for range 20 {
				version++
				fmt.Fprintf(&lines, `{"id":%d,"version":%d,"ts":%d}`+"\n", version%301, version, 1_700_000_000_000+version)
			}
			response, err := node.Send("POST", "/ingest/"+table, lines.String())
			if err == nil && response.Status != 200 {
				err = fmt.Errorf("the push gives %d %s", response.Status, response.Body)
			}
			return err
		}
		apitest.Eventually(t, push)
		node.AwaitRows("SELECT COUNT(*) FROM "+table, "[[20]]")
		stop := apitest.Meanwhile(t, push)
		newest := map[string]bool{}
		for len(newest) < 40 { // which shows that rows did arrive meanwhile
			for _, query := range alwaysZero {
				node.ExpectRows(options[len(newest)%len(options)]+fmt.Sprintf(query, table), "[[0]]")
			}
			newest[node.Query("SELECT MAX(version) FROM "+table).Rows()] = true
		}
		stop()
	}
}

// awaitIdle waits until nodes hold nothing for any query.
func awaitIdle(t *testing.T, nodes ...nodetest.Node) {
	t.Helper()
	for _, node := range nodes {
		apitest.Eventually(t, func() error {
			e := node.Node.Parts().Engine
			if sessions := e.Sessions(); len(sessions) > 0 {
				return fmt.Errorf("%s still has the sessions %v", node.URL, sessions)
			}
			if held := e.Budget().Used(budget.Queries) - int64(e.DimensionBytes()); held != 0 {
				return fmt.Errorf("the queries of %s still hold %d bytes", node.URL, held)
			}
			return nil
		})
	}
}
