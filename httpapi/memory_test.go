package httpapi_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// startWithin starts a node with the hybrid table t.
func startWithin(t *testing.T, limit int64) (apitest.Client, *budget.Pool) {
	t.Parallel()
	node := nodetest.Start(t, cluster.Options{MemoryLimit: limit}, httpapi.Options{})
	node.CreateTable(schema("t", millisColumn), offline("t", "DAILY"), pushed("t"))
	return node.Client, node.Node.Parts().Engine.Budget()
}

func distinctRows(n, cityBytes int) string {
	var lines strings.Builder
	for id := range n {
		fmt.Fprintf(&lines, `{"id":%d,"city":"%0*d","ts":1672531200000}`+"\n", id, cityBytes, id)
	}
	return lines.String()
}

func await(c apitest.Client, what string, holds func() bool) {
	c.T.Helper()
	apitest.Eventually(c.T, func() error {
		if holds() {
			return nil
		}
		return fmt.Errorf("it is not so that %s", what)
	})
}

func spooled(c apitest.Client) (bytes float64) {
	_, text, _ := strings.Cut(c.Get("/metrics"), "\ngamay_http_spooled_bytes ")
	if _, err := fmt.Sscan(text, &bytes); err != nil {
		c.T.Fatal(err)
	}
	return bytes
}

func awaitNothingHeld(c apitest.Client, pool *budget.Pool) {
	c.T.Helper()
	await(c, "requests have given all back", func() bool {
		var held int64
		pool.Each(func(_ budget.Use, bytes int64) { held += bytes })
		return held == pool.Used(budget.Rows) && spooled(c) == 0
	})
}

func TestLargeRequestsWaitForMemoryWhileSmallOnesPass(t *testing.T) {
	c, pool := startWithin(t, 32<<20)
	rows := distinctRows(30_000, 40)
	for _, request := range []struct {
		use        budget.Use
		path, body string
	}{
		{budget.Requests, "/ingest/t", rows},
		{budget.Loads, ingestJSON, twoRows},
		{budget.Statements, "/query/sql", `{"sql": "SELECT 1` + strings.Repeat(" ", 100_000) + `"}`},
		{budget.Requests, "/schemas", schema("u", millisColumn) + strings.Repeat(" ", 100_000)},
	} {
		others, err := pool.Reserve(t.Context(), request.use, pool.Share(request.use))
		if err != nil {
			t.Fatal(err)
		}
		var clients sync.WaitGroup
		for range 2 {
			clients.Go(func() {
				if response, err := c.Send("POST", request.path, request.body); err != nil || response.Status != 200 {
					t.Errorf("%s gives %v, %v", request.path, response, err)
				}
			})
		}
		await(c, "both wait at "+request.path, func() bool { return pool.Waiting() >= 2 })
		if pool.Used(budget.Buffers) > pool.Share(budget.Buffers) || request.body == rows && spooled(c) < float64(len(rows)) {
			t.Errorf("waiting bodies hold %d bytes of memory", pool.Used(budget.Buffers))
		}
		c.Post("/ingest/t", twoRows)
		c.Query("SELECT COUNT(*) FROM t_REALTIME")
		others.Release()
		clients.Wait()
	}
	c.AwaitRows("SELECT COUNT(*), city FROM t_REALTIME WHERE id = 29999 GROUP BY city LIMIT 5", fmt.Sprintf(`[[2,"%040d"]]`, 29_999))
	c.AwaitRows("SELECT COUNT(*) FROM t_REALTIME", "[[60008]]")
	c.ExpectRows("SELECT COUNT(*) FROM t_OFFLINE", "[[4]]")
	awaitNothingHeld(c, pool)
}

func TestWhatCanNeverFitIsRefusedAtOnce(t *testing.T) {
	c, pool := startWithin(t, 8<<20)
	rows := distinctRows(20_000, 40)
	array := "[" + strings.ReplaceAll(strings.TrimSpace(rows), "\n", ",\n") + "]"
	for _, request := range [][2]string{
		{"/ingest/t", array},
		{"/ingest/t?maxErrors=-1", rows + rows},
		{"/ingest/t", distinctRows(1, 900_000)},
		{"/query/sql", `{"sql": "SELECT 1` + strings.Repeat(" ", 1<<20) + `"}`},
		{"/schemas", schema("u", millisColumn) + strings.Repeat(" ", 1<<20)},
	} {
		holds(t, c.Expect(413, "POST", request[0], request[1]), "--memory-limit")
	}
	const wideWindow = "\x28\xb5\x2f\xfd\x00\x88"
	holds(t, c.With("Content-Encoding", "zstd").Expect(413, "POST", "/ingest/t", wideWindow+strings.Repeat("\x00", 30)), "window", "128 MiB")
	holds(t, c.Post("/query/sql", `{"sql": "SELECT 1 FROM t WHERE id IN (`+strings.Repeat("1,", 50_000)+`1)"}`), "245", "parsing its text")
	holds(t, c.Expect(413, "POST", ingestJSON, wideWindow+strings.Repeat("\x00", 30)), "window", "--memory-limit")
	openQuote := "id,city,ts\n1,a,1672531200000\n2,\"" + strings.Repeat("b,1672531200000\n", 600_000)
	holds(t, c.Expect(413, "POST", apitest.IngestPath("t", `{"inputFormat":"csv"}`), openQuote), "a quote", "--memory-limit")

	c.Post("/ingest/t", rows) // as lines, the same rows take no room
	c.AwaitRows("SELECT COUNT(*) FROM t_REALTIME", "[[20000]]")
	awaitNothingHeld(c, pool)
}

func TestAnUploadIsCutIntoSegmentsThatFitTheLimit(t *testing.T) {
	c, pool := startWithin(t, 8<<20)
	reply := apitest.Decode[struct{ Segments []string }](t, c.Post(ingestJSON, distinctRows(40_000, 40)))
	if len(reply.Segments) < 2 {
		t.Errorf("the file became %v", reply.Segments)
	}
	c.ExpectRows("SELECT COUNT(*), DISTINCTCOUNT(id) FROM t_OFFLINE", "[[40000,40000]]")
	awaitNothingHeld(c, pool)
}

func TestSlowClientsHoldNoMemoryThatOthersNeed(t *testing.T) {
	c, pool := startWithin(t, 64<<20)
	const rows, clients = 8000, 8
	c.Post(ingestJSON, distinctRows(rows, 250))
	var readers []net.Conn
	query := fmt.Sprintf(`{"sql": "SELECT id, city FROM t_OFFLINE ORDER BY id LIMIT %d"}`, rows)
	for range clients {
		conn := dial(c)
		fmt.Fprint(conn, post("/query/sql", query, len(query)))
		readers = append(readers, conn)
	}
	sender := dial(c)
	fmt.Fprint(sender, post("/ingest/t", strings.Repeat(twoRows, 1000), 60<<20))
	uploader := dial(c)
	fmt.Fprint(uploader, post(ingestJSON, strings.Repeat(twoRows, 1000), 60<<20))
	await(c, "the replies lie on disk", func() bool { return spooled(c) > clients/2*rows*250 && pool.Used(budget.Queries) == 0 })
	if held := pool.Used(budget.Buffers); held > pool.Share(budget.Buffers) || pool.Used(budget.Requests)+pool.Used(budget.Loads) > 0 {
		t.Errorf("buffers hold %d bytes, and requests %d", held, pool.Used(budget.Requests))
	}
	c.Post("/ingest/t", strings.Repeat(twoRows, 1000))
	c.Post(ingestJSON, twoRows)

	for _, conn := range readers[:clients/2] {
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := io.ReadAll(response.Body)
		response.Body.Close()
		got := apitest.Decode[apitest.Answer](t, string(text)).Rows()
		if strings.Count(got, "],[") != rows-1 || !strings.HasSuffix(got, fmt.Sprintf(`[%d,"%0250d"]]`, rows-1, rows-1)) {
			t.Errorf("the reply has %d bytes, and starts with %.300s", len(text), text)
		}
	}
	for _, conn := range append(readers[clients/2:], sender, uploader) {
		conn.Close()
	}
	awaitNothingHeld(c, pool)
}
