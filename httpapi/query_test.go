package httpapi_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

func TestQueryRoutes(t *testing.T) {
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	holds(t, c.Post("/query/sql", `{"sql":"SELECT COUNT(*) FROM t"}`), `"rows":[[0]]`, `"numServersQueried":0`)
	c.Upload("t", twoRows)
	for _, path := range []string{"/query/sql", "/sql"} {
		holds(t, c.Get(path+"?sql="+url.QueryEscape("SELECT MAX(id) FROM T")), `"rows":[[1]]`, `"numServersResponded":1`)
		holds(t, c.Post(path, `{"sql":"SELECT\n'\u00e9\"'","trace":"true","queryOptions":null}`), `"rows":[["é\""]]`)
		holds(t, c.Post(path, `{"sql":"SELECT MAX(id) FROM t WHERE id < 0","queryOptions":";enableNullHandling=true"}`), `[[null]]`)
	}
	holds(t, c.Post("/query", `{"sql":"SELECT 1"}`), `"rows":[[1]]`)
	holds(t, c.Post("/query", `{"sql":"SELECT 7 / 2","queryOptions":"dialect=pinot"}`), `["EXPR$0"]`, `"rows":[[3]]`, `"stageStats"`)
	holds(t, c.Post("/validateMultiStageQuery", `{"sql":"SELECT id FROM t"}`), `"compiledSuccessfully":true`, `"errorCode":null`)
	holds(t, c.Post("/validateMultiStageQuery", `{"sql":"SELECT f(id) FROM t"}`), `"compiledSuccessfully":false`, `"QUERY_VALIDATION"`)
	holds(t, c.Expect(400, "POST", "/query/sql", `SELECT 1`), "must be JSON")
	holds(t, c.Expect(400, "POST", "/query/sql", `{"query":"SELECT 1"}`), "sql")
	holds(t, c.Expect(400, "POST", "/query/sql", `{"sql":"SELECT 1","queryOptions":{"timeoutMs":1}}`), "queryOptions")
	holds(t, c.Expect(400, "GET", "/query/sql", ""), "sql is required")
	holds(t, c.Post("/sql", `SELECT 1`), `"errorCode":100`)

	// The server closes with bytes unread, and net/http may report its failed write in place of the reply.
	conn := dial(c)
	fmt.Fprintf(conn, "GET /query/sql?sql=%s HTTP/1.1\r\nHost: localhost\r\n\r\n", strings.Repeat("x", 33<<10))
	holds(t, readResponse(t, conn), "431 Request Header Fields Too Large", "with POST")
}

func TestErrorCodeIsInAHeaderAndOnRequestInTheStatus(t *testing.T) {
	c := start(t)
	for _, want := range []struct {
		client apitest.Client
		sql    string
		code   string
		status int
	}{
		{c, "SELECT 1", "-1", 200},
		{c, "SELECT * FROM nowhere", "190", 200},
		{c.With("Pinot-Use-Http-Status-For-Errors", "true"), "SELECT * FROM nowhere", "190", 404},
	} {
		got, err := want.client.Send("POST", "/query/sql", fmt.Sprintf(`{"sql":%q}`, want.sql))
		if err != nil || got.Status != want.status || got.Header.Get("X-Pinot-Error-Code") != want.code {
			t.Errorf("%s gives %v, %v", want.sql, got, err)
		}
	}
}

// dial opens a bare connection, for what an HTTP client would not do.
func dial(c apitest.Client) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
	if err != nil {
		c.T.Fatal(err)
	}
	c.T.Cleanup(func() { conn.Close() })
	return conn
}

func post(path, body string, length int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", path, length, body)
}

func readResponse(t testing.TB, conn net.Conn) string {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(body)
}

// startEndless sends a query that would take minutes, and waits until it runs.
func startEndless(t *testing.T) (apitest.Client, net.Conn) {
	c := nodetest.Start(t, cluster.Options{Queries: engine.Options{SlowQuery: time.Nanosecond}}, httpapi.Options{}).Client
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	var rows strings.Builder
	for id := range 20_000 {
		fmt.Fprintf(&rows, `{"id":%d,"ts":%d}`+"\n", id, 1672531200000+id)
	}
	c.Upload("t", rows.String())
	branch := "SELECT COUNT(*) FROM t WHERE SHA256(TOUTF8(LPAD(CAST(id + ts AS STRING), 4000, 'x'))) = ''"
	query := fmt.Sprintf(`{"sql":"%s%s","queryOptions":"clientQueryId=mine;timeoutMs=600000"}`,
		strings.Repeat(branch+" UNION ALL ", 500), branch)
	conn := dial(c)
	fmt.Fprint(conn, post("/query/sql", query, len(query)))
	c.AwaitBody("/queries?verbose=true", `"clientRequestId":"mine"`)
	return c, conn
}

func TestHangingUpCancelsTheQuery(t *testing.T) {
	c, conn := startEndless(t)
	conn.Close()
	c.AwaitBody("/metrics", `gamay_query_failures_total{code="503"} 1`)
	holds(t, c.Get("/queries"), "{}")
	holds(t, c.Get("/queries/slow"), `"caller":"127.0.0.1:`, "SHA256")
}

func TestRunningQueryCanBeCancelled(t *testing.T) {
	c, conn := startEndless(t)
	c.Expect(404, "DELETE", "/clientQuery/yours", "")
	for id := range apitest.Decode[map[string]string](t, c.Get("/queries")) {
		c.Delete("/query/" + id)
	}
	holds(t, readResponse(t, conn), `"errorCode":503`)
}

// BenchmarkPointQuery measures a small query from a client's write to its read, on a kept-alive connection.
func BenchmarkPointQuery(b *testing.B) {
	c := start(b)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	for range 20 {
		c.Upload("t", twoRows)
	}
	const query = `{"sql":"SELECT COUNT(*) FROM t WHERE id = 1"}`
	conn, request, reply := dial(c), []byte(post("/query/sql", query, len(query))), make([]byte, 16<<10)
	b.ReportAllocs()
	for b.Loop() {
		_, err := conn.Write(request)
		if err == nil {
			_, err = conn.Read(reply)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	holds(b, string(reply), `"rows":[[20]]`)
}

func TestADecimalIsANumberUnlessAClientWouldRoundIt(t *testing.T) {
	t.Parallel()
	c := start(t)
	holds(t, c.Post("/query/sql", `{"sql":"SELECT 0.5"}`), `"columnDataTypes":["DOUBLE"]`)
	c.ExpectRows("SELECT 0.1 + 0.2, 12345678901.2345000, 12345678901.234567", `[[0.3,12345678901.2345000,"12345678901.234567"]]`)
}
