package tiers

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// The table has a segment for each of its days, of which all but the last two are cold.
const (
	days, hotDays = 20, 2
	rowsPerDay    = 500
	day           = int64(24 * time.Hour / time.Millisecond)
	// cacheBytes holds about three segments.
	cacheBytes = 40 << 10
	coldTier   = `"tierConfigs": [{"name": "archive", "segmentSelectorType": "time", "segmentAge": "30d", "storageType": "pinot_server"}]`
)

// startOf returns the first time of a day. The cold days ended two months ago.
func startOf(n int) int64 {
	today := began / day
	if n < days-hotDays {
		today -= 60
	}
	return (today - days + int64(n)) * day
}

var began = time.Now().UnixMilli()

// world holds the table events, and a node without tiers that holds the same rows.
type world struct {
	t        *testing.T
	nodes    []nodetest.Node
	options  []cluster.Options
	plain    nodetest.Node
	replicas int
}

func newWorld(t *testing.T, options cluster.Options, nodes int) *world {
	w := &world{t: t, replicas: min(2, nodes)}
	options.Queries.Timeout = time.Minute
	w.plain = nodetest.Start(t, cluster.Options{Queries: options.Queries}, httpapi.Options{})
	for range nodes {
		options.DataDir, options.ColdCache = t.TempDir(), cacheBytes
		w.options, w.nodes = append(w.options, options), append(w.nodes, nodetest.Start(t, options, httpapi.Options{}))
	}
	w.plain.CreateTable(schema(""), config(1, `"metadata": {}`))
	w.nodes[0].CreateTable(schema(""), config(w.replicas, coldTier))
	for n := range days {
		w.upload(n, 0)
	}
	w.awaitCold(days - hotDays)
	return w
}

func schema(moreColumns string) string {
	return `{"schemaName": "events", "dimensionFieldSpecs": [{"name": "id", "dataType": "LONG"}, {"name": "city", "dataType": "STRING"},
		{"name": "token", "dataType": "STRING"}, {"name": "price", "dataType": "INT"}` + moreColumns + `],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "EPOCH"}]}`
}

func config(replicas int, sections string) string {
	return fmt.Sprintf(`{"tableName": "events", "tableType": "OFFLINE", "tableIndexConfig": {"sortedColumn": ["city"]},
		"segmentsConfig": {"timeColumnName": "ts", "replication": %d}, %s}`, replicas, sections)
}

func rowsOf(n, revision int) string {
	var lines strings.Builder
	for i := range rowsPerDay {
		id := n*rowsPerDay + i
		price := strconv.Itoa(id*31%1000 + revision)
		if id%13 == 0 {
			price = "null"
		}
		fmt.Fprintf(&lines, `{"id": %d, "city": "city%d", "token": "%x", "price": %s, "ts": %d}`+"\n",
			id, id*7%23, uint64(id+1)*0x9e3779b97f4a7c15, price, startOf(n)+int64(i)*60_000)
	}
	return lines.String()
}

// both returns a node of the cluster and the node without tiers.
func (w *world) both() []nodetest.Node { return []nodetest.Node{w.nodes[0], w.plain} }

func (w *world) upload(n, revision int) {
	settings := fmt.Sprintf(`{"inputFormat": "json", "segmentNameGenerator.type": "fixed", "segmentNameGenerator.configs.segment.name": "day%d"}`, n)
	for _, node := range w.both() {
		node.Post(apitest.IngestPath("events", settings), rowsOf(n, revision))
	}
}

// awaitCold waits until so many segments are cold, and the servers have the files of just the others.
func (w *world) awaitCold(segments int) {
	w.t.Helper()
	w.nodes[0].Get("/periodictask/run?taskname=SegmentRelocator")
	apitest.Eventually(w.t, func() error {
		type usage struct{ Segments int }
		half := apitest.Decode[struct{ Tables []struct{ Hot, Cold usage } }](w.t, w.nodes[0].Get("/tables/events/tiers")).Tables[0]
		files := w.files("*.gamay")
		if half.Cold.Segments != segments || len(files) != w.replicas*half.Hot.Segments {
			return fmt.Errorf("the tiers hold %+v, and the servers have %v", half, files)
		}
		return nil
	})
}

// files returns those that match a pattern in the table's folder, on all servers.
func (w *world) files(pattern string) (paths []string) {
	for _, options := range w.options {
		found, _ := filepath.Glob(filepath.Join(options.DataDir, "server", "tables", "*", pattern))
		paths = append(paths, found...)
	}
	return paths
}

// checkCaches fails if the fetched files on some server, whole or partial, take more than the cache's size.
func (w *world) checkCaches() error {
	for _, folder := range w.files("cold") {
		entries, _ := os.ReadDir(folder)
		var total int64
		for _, entry := range entries {
			info, _ := entry.Info() // it may have been evicted
			if info != nil && filepath.Ext(info.Name()) != ".outline" {
				total += info.Size()
			}
		}
		if total > cacheBytes {
			return fmt.Errorf("%s holds %d bytes, in a cache of %d", folder, total, cacheBytes)
		}
	}
	time.Sleep(time.Millisecond) // which leaves the cores to the queries
	return nil
}

var fetchCount = regexp.MustCompile(`(?m)^\w*coldFetches\w*\{.*\} (\d+)$`)

func (w *world) fetches() (total int) {
	for _, node := range w.nodes {
		for _, match := range fetchCount.FindAllStringSubmatch(node.Get("/metrics"), -1) {
			n, _ := strconv.Atoi(match[1])
			total += n
		}
	}
	return total
}

// differs returns an error unless a node answers a query as the one without tiers does.
func (w *world) differs(node nodetest.Node, query string) error {
	want, err := w.plain.Ask(query)
	if err != nil || len(want.Exceptions) > 0 {
		return fmt.Errorf("%s fails without tiers: %v", query, []any{err, want.Exceptions})
	}
	got, err := node.Ask(query)
	if err != nil || len(got.Exceptions) > 0 || got.Rows() != want.Rows() {
		return fmt.Errorf("%s\ngives %.300s with %v\nwant  %.300s", query, got.Rows(), []any{err, got.Exceptions}, want.Rows())
	}
	return nil
}

func (w *world) compare(queries ...string) {
	w.t.Helper()
	for i, query := range queries {
		if err := w.differs(w.nodes[i%len(w.nodes)], query); err != nil {
			w.t.Error(err)
		}
	}
}

func (w *world) put(path, body string) { w.nodes[0].Expect(http.StatusOK, http.MethodPut, path, body) }

const total = "SELECT COUNT(*), SUM(price), SUM(id) FROM events"

// wideQueries read more than the cache holds, in each way that a scan can give its result.
var wideQueries = []string{
	total,
	"SELECT city, COUNT(price), AVG(price), COUNT(DISTINCT token), percentile(price, 90) FROM events GROUP BY city ORDER BY city",
	"SELECT token, COUNT(*) FROM events GROUP BY token ORDER BY token LIMIT 5",
	"SELECT id, token, price FROM events ORDER BY price DESC NULLS LAST, id LIMIT 7 OFFSET 300",
	"SELECT id, price FROM events ORDER BY price NULLS FIRST, id DESC LIMIT 900",
	"SELECT id, ts FROM events ORDER BY ts DESC LIMIT 1200",
	"SELECT id FROM events WHERE price = 77 ORDER BY token",
	"SELECT COUNT(*) FROM (SELECT DISTINCT price FROM events LIMIT 800)",
	"SELECT COUNT(*) FROM (SELECT id FROM events WHERE city = 'city3' LIMIT 200)",
	"SELECT COUNT(*), SUM(b.price) FROM events a JOIN events b ON a.id = b.id + 700 WHERE a.city = 'city1'",
	"SELECT SUM(gap) FROM (SELECT ts - LAG(ts) OVER (PARTITION BY city ORDER BY ts) AS gap FROM events)",
	"SELECT $segmentName, MAX($rowId) FROM events GROUP BY 1 ORDER BY 1",
}

// narrowQueries need no cold file.
var narrowQueries = []string{
	fmt.Sprintf("SELECT city, SUM(price) FROM events WHERE ts >= %d GROUP BY city ORDER BY city", startOf(days-hotDays)),
	"SELECT id, token FROM events ORDER BY ts DESC LIMIT 600",
	"SELECT COUNT(*), MIN(ts), MAX(id) FROM events",
	fmt.Sprintf("SELECT COUNT(*) FROM events WHERE ts >= %d", startOf(5)),
	fmt.Sprintf("SELECT token FROM events WHERE id = %d", days*rowsPerDay-1),
	"SELECT COUNT(*) FROM (SELECT token FROM events LIMIT 10)",
}

// checkAnswers runs the wide queries all at once, and watches the disks meanwhile.
func (w *world) checkAnswers() {
	defer apitest.Meanwhile(w.t, w.checkCaches)()
	failures := make(chan error, len(wideQueries))
	for i, query := range wideQueries {
		go func() { failures <- w.differs(w.nodes[i%len(w.nodes)], query) }()
	}
	for range wideQueries {
		if err := <-failures; err != nil {
			w.t.Error(err)
		}
	}
	if w.fetches() < days-hotDays {
		w.t.Errorf("only %d files were fetched", w.fetches())
	}
}

func (w *world) checkPruning() {
	w.t.Helper()
	for _, query := range narrowQueries {
		before := w.fetches()
		w.compare(query)
		if fetched := w.fetches() - before; fetched > 0 {
			w.t.Errorf("%s fetched %d files", query, fetched)
		}
	}
}

func (w *world) expectException(query, text string) {
	w.t.Helper()
	answer, err := w.nodes[0].Ask(query)
	if err != nil || len(answer.Exceptions) == 0 || !strings.Contains(fmt.Sprint(answer.Exceptions), text) {
		w.t.Errorf("%s gives %s with %v, want an exception with %q", query, answer.Rows(), []any{err, answer.Exceptions}, text)
	}
}
