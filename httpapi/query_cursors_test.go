package httpapi_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

type page struct {
	ResultTable                       *struct{ Rows [][]any }
	RequestID, BrokerHost             string
	Offset, NumRows, NumRowsResultSet int
	BrokerPort                        int
}

func askForCursor(c apitest.Client, arguments, sql string) page {
	return apitest.Decode[page](c.T, c.Post("/query/sql?getCursor=true"+arguments, fmt.Sprintf(`{"sql": %q}`, sql)))
}

func TestACursorGivesEveryRowOnceInPages(t *testing.T) {
	node := startWide(t, cluster.Options{}, httpapi.Options{})
	const size = 3001
	p := askForCursor(node.Client, fmt.Sprint("&numRows=", size), allRows)
	if p.NumRowsResultSet != wideRows || node.URL != fmt.Sprintf("http://%s:%d", p.BrokerHost, p.BrokerPort) {
		t.Fatalf("%d rows are at %s:%d", p.NumRowsResultSet, p.BrokerHost, p.BrokerPort)
	}
	node.Delete("/segments/t_OFFLINE/s")
	path := "/responseStore/" + p.RequestID
	for offset := 0; offset < wideRows; offset += size {
		if offset > 0 {
			p = apitest.Decode[page](t, node.Get(fmt.Sprintf("%s/results?offset=%d&numRows=%d", path, offset, size)))
		}
		if p.Offset != offset || p.NumRows != min(size, wideRows-offset) || len(p.ResultTable.Rows) != p.NumRows {
			t.Fatalf("the page at %d has %d rows from %d", offset, p.NumRows, p.Offset)
		}
		for i, row := range p.ResultTable.Rows {
			if fmt.Sprint(row) != fmt.Sprintf("[%d %0400[1]d]", offset+i) {
				t.Fatalf("row %d is %v", offset+i, row)
			}
		}
	}
	holds(t, node.Expect(400, "GET", path+"/results?offset=20000", ""), "past the answer's 20000 rows")
	node.Expect(400, "GET", path+"/results?numRows=-1", "")
	if p := apitest.Decode[page](t, node.Get(path+"/")); p.ResultTable != nil || p.NumRowsResultSet != wideRows {
		t.Errorf("the cursor is described as %+v", p)
	}
	holds(t, node.Delete(path), "Query Results for "+p.RequestID+" deleted.")
	node.Expect(404, "GET", path+"/results", "")
	if used := node.Node.Parts().Engine.Disk().Used(); used != 0 {
		t.Errorf("%d bytes are left on disk", used)
	}
}

func TestACursorIsOnlyForItsUser(t *testing.T) {
	c := guarded(t, httpapi.Options{})
	reader, root := as(c, "reader"), as(c, "root")
	path := "/responseStore/" + askForCursor(reader, "&numRows=1", "SELECT id FROM payroll_OFFLINE ORDER BY id").RequestID
	for _, other := range []apitest.Client{as(c, "owner"), root} {
		other.Expect(404, "GET", path, "")
		other.Expect(404, "GET", path+"/results", "")
		other.Expect(404, "DELETE", path, "")
		if list := other.Get("/responseStore"); list != "[]" {
			t.Errorf("another user is shown %s", list)
		}
	}
	holds(t, reader.Get(path+"/results?offset=1"), `"rows":[[1]]`)
	if empty := askForCursor(reader, "", "SELECT id FROM t_OFFLINE WHERE id < 0"); empty.ResultTable != nil || empty.BrokerPort == 0 {
		t.Errorf("an empty answer is %+v", empty)
	}
	holds(t, reader.Post("/query/sql", `{"sql": "SET getCursor = true; SET cursorNumRows = 1; SELECT id FROM t_OFFLINE"}`), `"numRows":1,`)
	if list := apitest.Decode[[]page](t, reader.Get("/responseStore")); len(list) != 3 {
		t.Errorf("the user's cursors are %+v", list)
	}
}

func TestCursorsKeepToTheirQuotaAndExpire(t *testing.T) {
	node := startWide(t, cluster.Options{Queries: engine.Options{SpillQuota: 4 << 20}}, httpapi.Options{CursorExpiry: 100 * time.Millisecond})
	reply := node.Get(queryPath("json", allRows) + "&getCursor=true")
	holds(t, reply, `"errorCode":245`, "cursors hold all of their 2 MiB")
	if strings.Contains(reply, "resultTable") {
		t.Errorf("a query that failed gave %.200s", reply)
	}
	holds(t, node.Expect(400, "GET", queryPath("csv", allRows)+"&getCursor=true", ""), "are JSON")
	p := askForCursor(node.Client, "", allRows+" LIMIT 10")
	awaitNoCursor(node)
	node.Expect(404, "GET", "/responseStore/"+p.RequestID, "")
}

func awaitNoCursor(node nodetest.Node) {
	await(node.Client, "no cursor is left", func() bool {
		return node.Node.Parts().Engine.Disk().Used() == 0 && node.Get("/responseStore") == "[]"
	})
}
