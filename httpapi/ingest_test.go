package httpapi_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

func TestPushWithABadRowStoresNothingUnlessAskedToGoOn(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), pushed("t"))
	const body = `{"id":1}` + "\n" + `{"id":"many"}` + "\n{\n" + `"id":3}` + "\n" + `{"id":4,"ts":1709141609}`
	holds(t, c.Expect(http.StatusBadRequest, http.MethodPost, "/ingest/t", body), "line 2", "column id", "many")
	holds(t, c.Expect(http.StatusBadRequest, http.MethodPost, "/ingest/t?maxErrors=1", body), "line 5", "column ts", "1709141609")
	c.Expect(http.StatusBadRequest, http.MethodPost, "/ingest/t?maxErrors=some", body)
	for _, duplicate := range []string{"<nil>", "true"} {
		reply := c.With("Idempotency-Key", "k").Post("/ingest/t?maxErrors=-1", body)
		holds(t, reply, `"rows":2`, `"rejectedRows":2`, `{"line":2,"row":2,"column":"id","value":"many","reason":`, `{"line":5,"row":4,`)
		if field(t, reply, "duplicate") != duplicate {
			t.Errorf("the reply is %s", reply)
		}
	}
	c.AwaitRows("SELECT id FROM t ORDER BY id LIMIT 10", "[[1],[3]]")
}

func TestValuePushedJustAfterItsColumnWasAddedIsKept(t *testing.T) {
	t.Parallel()
	c := start(t)
	columns := schema("t", millisColumn)
	c.CreateTable(columns, pushed("t"))
	for i := range 10 {
		columns = strings.Replace(columns, `{"name":"city"`, fmt.Sprintf(`{"name":"c%d","dataType":"INT"},{"name":"city"`, i), 1)
		c.Expect(http.StatusOK, http.MethodPut, "/schemas/t", columns)
		c.Post("/ingest/t", fmt.Sprintf(`{"id":%d,"c%d":7}`, i, i))
		c.AwaitRows("SELECT COUNT(*) FROM t", fmt.Sprintf("[[%d]]", i+1))
		c.ExpectRows(fmt.Sprintf("SELECT COUNT(*) FROM t WHERE c%d = 7", i), "[[1]]")
	}
}

func TestPushLogLostBeforeTheFirstCommitIsReportedUntilAccepted(t *testing.T) {
	t.Parallel()
	for _, paused := range []bool{false, true} {
		options := cluster.Options{DataDir: t.TempDir()}
		n := nodetest.Start(t, options, httpapi.Options{})
		n.CreateTable(schema("t", millisColumn), pushed("t"))
		n.CreateTable(schema("unused", millisColumn), pushed("unused"))
		if paused {
			n.Post("/tables/t/pauseConsumption", "")
			n.AwaitBody("/tables/t/pauseStatus", `"consumingSegments":[]`)
		}
		n.Post("/ingest/t", twoRows)
		n.Stop()
		logs, _ := filepath.Glob(filepath.Join(options.DataDir, "server", "tables", "*", "push"))
		for _, log := range logs {
			if err := os.RemoveAll(log); err != nil {
				t.Fatal(err)
			}
		}
		n = nodetest.Start(t, options, httpapi.Options{})
		n.Post("/tables/t/resumeConsumption", "")
		n.AwaitBody("/alerts", "the push log was lost")
		n.Post("/ingest/t", `{"id":9}`)
		apitest.Eventually(t, func() error {
			answer, err := n.Ask("SELECT id FROM t LIMIT 10")
			if err == nil && (answer.Rows() != "[[9]]" || !strings.Contains(fmt.Sprint(answer.Exceptions), "the push log was lost")) {
				err = fmt.Errorf("the answer is %s with the exceptions %v", answer.Rows(), answer.Exceptions)
			}
			return err
		})
		n.ExpectRows("SELECT COUNT(*) FROM unused", "[[0]]")

		holds(t, n.Delete("/tables/t/losses"), `"chosen":true`)
		n.AwaitRows("SELECT id FROM t LIMIT 10", "[[9]]")
		if alerts := n.Get("/alerts"); strings.Contains(alerts, "streamDataLoss") {
			t.Errorf("the alerts are %s", alerts)
		}
	}
}

func TestPausedPushTableIsBackedUpWithAllItsRows(t *testing.T) {
	t.Parallel()
	c, other := start(t), start(t)
	c.CreateTable(schema("t", millisColumn), streaming("t", `"streamType":"push","realtime.segment.flush.threshold.segment.rows":"3"`))
	c.Post("/tables/t/pauseConsumption", "")
	c.AwaitBody("/tables/t/pauseStatus", `"consumingSegments":[]`)
	c.Post("/ingest/t", strings.Repeat(twoRows, 4))
	other.Post("/restore", c.Post("/backup", ""))
	other.AwaitRows("SELECT COUNT(*) FROM t", "[[8]]")
	holds(t, c.Get("/tables/t/pauseStatus"), `"pauseFlag":true`, `"consumingSegments":[]`)
}
