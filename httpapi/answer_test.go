package httpapi_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// The table t has wideRows rows, which take more than is held back of an answer. pairs has far more.
const (
	wideRows = 20_000
	allRows  = "SELECT id, city FROM t_OFFLINE ORDER BY id"
	pairs    = "SELECT a.id, b.city FROM t_OFFLINE a, t_OFFLINE b"
)

func startWide(t *testing.T, options cluster.Options, api httpapi.Options) nodetest.Node {
	t.Parallel()
	node := nodetest.Start(t, options, api)
	node.CreateTable(schema("t", millisColumn), offline("t", "DAILY"), pushed("t"))
	uploadAs(node.Client, "t", "s", distinctRows(wideRows, 400))
	return node
}

func queryPath(format, sql string) string {
	return "/query/sql?format=" + format + "&sql=" + url.QueryEscape(sql)
}

// open returns a response of which nothing has been read. Headers come as names and values.
func open(c apitest.Client, path string, headers ...string) *http.Response {
	c.T.Helper()
	request, _ := http.NewRequestWithContext(c.T.Context(), http.MethodGet, c.URL+path, nil)
	request.Header.Set("Accept-Encoding", "identity")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.T.Fatal(err)
	}
	return response
}

// fetch returns a response with as much of its body as came, decompressed.
func fetch(c apitest.Client, path string, headers ...string) (_ apitest.Response, err error) {
	response := open(c, path, headers...)
	defer response.Body.Close()
	var body io.Reader = response.Body
	switch response.Header.Get("Content-Encoding") {
	case "gzip":
		body, err = gzip.NewReader(body)
	case "zstd":
		body, err = zstd.NewReader(body, zstd.WithDecoderConcurrency(1))
	}
	if err != nil {
		c.T.Fatal(err)
	}
	text, err := io.ReadAll(body)
	return apitest.Response{Status: response.StatusCode, Header: response.Header, Body: string(text)}, err
}

func TestALongAnswerComesWholeInEachFormatAndCoding(t *testing.T) {
	c := startWide(t, cluster.Options{}, httpapi.Options{}).Client
	var asJSON, asCSV, asLines strings.Builder
	for id := range wideRows {
		fmt.Fprintf(&asJSON, `,[%d,"%0400d"]`, id, id)
		fmt.Fprintf(&asCSV, "%d,%0400d\n", id, id)
		fmt.Fprintf(&asLines, `{"id":%d,"city":"%0400d"}`+"\n", id, id)
	}
	for _, test := range []struct{ accept, codings, coding, want string }{
		{"application/json", "identity", "", `"rows":[` + asJSON.String()[1:] + `]},"exceptions":[],"partialResult":false,"numRowsResultSet":20000,`},
		{"text/csv", "gzip, zstd;q=0", "gzip", "id,city\n" + asCSV.String()},
		{"text/csv;q=0.5, application/x-ndjson", "gzip, zstd", "zstd", asLines.String()},
	} {
		got, err := fetch(c, queryPath("", allRows), "Accept", test.accept, "Accept-Encoding", test.codings)
		whole := got.Body == test.want || json.Valid([]byte(got.Body)) && strings.Contains(got.Body, test.want)
		if err != nil || !whole || got.Header.Get("Content-Encoding") != test.coding || got.Header.Get("Content-Length") != "" {
			t.Errorf("%s gives %v, %v and %d bytes: %.200s", test.accept, err, got.Header, len(got.Body), got.Body)
		}
	}
	short, _ := fetch(c, queryPath("json", allRows+" LIMIT 100"), "Accept-Encoding", "gzip")
	if short.Header.Get("Content-Length") == "" || short.Header.Get("X-Pinot-Error-Code") != "-1" {
		t.Errorf("a short answer has the headers %v", short.Header)
	}
	holds(t, c.Expect(400, "GET", queryPath("xml", allRows), ""), "json, csv, jsonl or arrow")
}

func TestCSVIsGuardedOnlyForABrowser(t *testing.T) {
	c := start(t)
	path := queryPath("csv", `SELECT '=1+1' AS "@a", -1 AS n, '' AS e, NULL AS z, ' x,"y"' AS q`)
	const raw, guarded = "@a,n,e,z,q\n=1+1,-1,\"\",,\" x,\"\"y\"\"\"\n", "'@a,n,e,z,q\n'=1+1,-1,\"\",,\" x,\"\"y\"\"\"\n"
	browser := c.With("Sec-Fetch-Mode", "navigate")
	got := [...]string{c.Get(path), c.Get(path + "&rawCsv=false"), browser.Get(path), browser.Get(path + "&rawCsv=true")}
	if got != [...]string{raw, guarded, guarded, raw} {
		t.Errorf("got %q", got)
	}
}

// failsAt is a query that fails once it has given about so many rows.
func failsAt(id int) string {
	return fmt.Sprintf("SELECT city, CAST(CASE WHEN id < %d THEN '1' ELSE 'a,\"b' END AS INT) FROM (%s LIMIT 1000000) v", id, allRows)
}

func TestAFailureNeverLooksLikeAWholeAnswer(t *testing.T) {
	c := startWide(t, cluster.Options{}, httpapi.Options{}).Client
	for _, format := range []string{"json", "csv", "jsonl", "arrow"} {
		early, err := fetch(c, queryPath(format, failsAt(5000)))
		if err != nil || (early.Status == 200) != (format == "json") || !strings.HasPrefix(early.Body, `{"exceptions":[{"errorCode":200`) {
			t.Errorf("%s: an early failure gives %v, %d and %.200s", format, err, early.Status, early.Body)
		}
		for _, coding := range []string{"identity", "gzip", "zstd"} {
			late, err := fetch(c, queryPath(format, failsAt(wideRows-1)), "Accept-Encoding", coding)
			end := late.Body[max(0, len(late.Body)-2500):]
			if (err == nil) != (format == "json") || len(late.Body) < 4<<20 || !strings.Contains(end, "as INT requires") {
				t.Fatalf("%s in %s: a late failure gives %v and ends in %s", format, coding, err, end)
			}
			if looksWhole(format, late.Body) {
				t.Errorf("%s: a saved copy looks whole, and ends in %s", format, end)
			}
		}
	}
	if _, err := fetch(c, queryPath("json", failsAt(wideRows-1)), "Pinot-Use-Http-Status-For-Errors", "true"); err == nil {
		t.Error("a client that goes by the status sees no failure")
	}
}

func looksWhole(format, body string) bool {
	switch format {
	case "csv":
		_, err := csv.NewReader(strings.NewReader(body)).ReadAll()
		return err == nil
	case "jsonl":
		return json.Valid([]byte(body[strings.LastIndexByte(body[:len(body)-1], '\n'):]))
	case "arrow":
		return strings.HasSuffix(body, "\xff\xff\xff\xff\x00\x00\x00\x00")
	}
	var answer apitest.Answer
	return json.Unmarshal([]byte(body), &answer) != nil || !answer.PartialResult || len(answer.Exceptions) == 0
}

func TestAnOverflowIsRetriedOrElseMendedByTheNextRun(t *testing.T) {
	c := startWide(t, cluster.Options{}, httpapi.Options{}).Client
	overflowsAt := func(id int) string {
		return queryPath("csv", fmt.Sprintf(
			"SELECT city, CAST(CASE WHEN id = %d THEN 900000000000 ELSE 1 END AS DECIMAL(14,2)) * 1000000.5 FROM (%s LIMIT 1000000) v", id, allRows))
	}
	expectWhole := func(path string) {
		t.Helper()
		got, err := fetch(c, path)
		if err != nil || strings.Count(got.Body, "\n") != wideRows+1 || strings.Count(got.Body, ",900000450000000000") != 1 {
			t.Errorf("got %v and %d lines", err, strings.Count(got.Body, "\n"))
		}
	}
	expectWhole(overflowsAt(5000))
	expectWhole(overflowsAt(wideRows-2) + "&queryOptions=wideNumbers=true")
	if got, err := fetch(c, overflowsAt(wideRows-1)); err == nil || !strings.Contains(got.Body, "run the query again") {
		t.Errorf("got %v, and an answer that ends in %s", err, got.Body[max(0, len(got.Body)-400):])
	}
	expectWhole(overflowsAt(wideRows - 1))
}

func TestAStalledReaderBlocksNothingAndOutlastsTheTimeout(t *testing.T) {
	const timeout = 2 * time.Second
	node := startWide(t, cluster.Options{Queries: engine.Options{Timeout: timeout}}, httpapi.Options{})
	c, queries := node.Client, node.Node.Parts().Engine
	c.Post("/ingest/t", distinctRows(100, 400))
	const patient = "SET timeoutMs = 60000; "
	c.AwaitRows(patient+"SELECT COUNT(*) FROM t_REALTIME", "[[100]]")
	const joined = "SELECT a.city FROM t_OFFLINE a, t_REALTIME b WHERE b.id < 5"
	var stalled []*http.Response
	for range 3 {
		stalled = append(stalled, open(c, queryPath("csv", joined))) //nolint:bodyclose // below
	}
	started := time.Now()

	c.Post("/ingest/t", twoRows)
	c.Post("/tables/t/forceCommit", "")
	c.Delete("/segments/t_OFFLINE/s")
	c.AwaitRows(patient+"SELECT COUNT(*) FROM t_REALTIME", "[[102]]")
	c.AwaitRows(patient+"SELECT COUNT(*) FROM t_OFFLINE", "[[0]]")
	c.Delete("/tables/t?retention=0d")
	await(c, "the timeout has passed", func() bool { return time.Since(started) > timeout })
	if held := queries.Budget().Used(budget.Buffers); len(queries.Running()) != len(stalled) || held > 48<<20 {
		t.Errorf("%d queries are running, with buffers of %d bytes", len(queries.Running()), held)
	}

	text, err := io.ReadAll(stalled[0].Body)
	if err != nil || bytes.Count(text, []byte("\n")) != 5*wideRows+1 || bytes.Count(text, fmt.Appendf(nil, "\n%0400d", wideRows-1)) != 5 {
		t.Errorf("the reader got %v and %d bytes", err, len(text))
	}
	for _, response := range stalled {
		response.Body.Close()
	}
	awaitNothingHeld(c, queries.Budget())
}

func TestAStalledReaderIsCutOff(t *testing.T) {
	node := startWide(t, cluster.Options{Queries: engine.Options{SlowQuery: time.Millisecond}}, httpapi.WithWriteStall(time.Second))
	response := open(node.Client, queryPath("json", pairs))
	defer response.Body.Close()
	awaitNothingHeld(node.Client, node.Node.Parts().Engine.Budget())
	if _, err := io.Copy(io.Discard, response.Body); err == nil {
		t.Error("the answer looks whole")
	}
	apitest.Eventually(t, func() error {
		slow := apitest.Decode[[]struct {
			Error          string
			NumDocsScanned int
		}](t, node.Get("/queries/slow"))
		if len(slow) != 1 || !strings.Contains(slow[0].Error, "cancelled") || slow[0].NumDocsScanned <= wideRows {
			return fmt.Errorf("the slow queries are %v", slow)
		}
		return nil
	})
}

func TestAQuerysOwnTimeoutEndsItsStream(t *testing.T) {
	c := startWide(t, cluster.Options{}, httpapi.Options{}).Client
	response := open(c, queryPath("jsonl", "SET timeoutMs = 500; "+pairs))
	defer response.Body.Close()
	_, err := io.Copy(io.Discard, response.Body)
	if err == nil && response.StatusCode == 200 {
		t.Error("the answer looks whole")
	}
	holds(t, c.Get("/metrics"), `gamay_query_failures_total{code="250"} 1`)
}

func TestASortFreesItsMemoryBeforeASlowReaderHasItsRows(t *testing.T) {
	node := startWide(t, cluster.Options{}, httpapi.Options{})
	queries := node.Node.Parts().Engine
	response := open(node.Client, queryPath("csv", "SELECT a.city, b.id FROM t_OFFLINE a, t_OFFLINE b WHERE b.id < 3 ORDER BY 1, 2"))
	defer response.Body.Close()
	await(node.Client, "the query has ended", func() bool { return len(queries.Running()) == 0 && queries.Budget().Used(budget.Queries) == 0 })
	text, err := io.ReadAll(response.Body)
	if err != nil || bytes.Count(text, []byte("\n")) != 3*wideRows+1 || !bytes.HasSuffix(text, []byte("019999,2\n")) {
		t.Errorf("got %v and %d bytes", err, len(text))
	}
}

func BenchmarkPointQueryOverHTTP(b *testing.B) {
	c := start(b)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	c.Upload("t", distinctRows(10_000, 10))
	b.ReportAllocs()
	for b.Loop() {
		c.Post("/query/sql", `{"sql": "SELECT id, city FROM t WHERE id = 77"}`)
	}
}
