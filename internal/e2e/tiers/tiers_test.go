package tiers

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) restart() {
	w.nodes[0].Stop()
	w.nodes[0] = nodetest.Start(w.t, w.options[0], httpapi.Options{})
}

func (w *world) awaitFiles(pattern string, n int) {
	w.t.Helper()
	apitest.Eventually(w.t, func() error {
		if files := w.files(pattern); len(files) != n {
			return fmt.Errorf("%s matches %v, want %d files", pattern, files, n)
		}
		return nil
	})
}

func TestColdSegmentsAnswerAsLocalOnesDo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cluster.Options{}, 1)
	w.checkPruning()
	w.checkAnswers()
	w.restart()
	w.awaitFiles("cold/*.gamay", 0)
	w.checkPruning()
	if plan := w.nodes[0].Query("EXPLAIN PLAN FOR " + total).Rows(); w.fetches() > 0 || plan == "" {
		t.Errorf("after %d fetches, the plan is %s", w.fetches(), plan)
	}
	w.compare("SELECT id FROM events ORDER BY ts LIMIT 3")
	if w.fetches() != 1 {
		t.Errorf("the oldest rows took %d fetches", w.fetches())
	}

	for _, outline := range w.files("cold/*.outline") {
		must(t, os.WriteFile(outline, []byte("damaged"), 0o600))
	}
	w.restart()
	w.compare(narrowQueries...)
	w.compare(total)
	w.restart()
	w.checkPruning()
}

func TestAFileThatCannotBeFetchedGivesAnException(t *testing.T) {
	t.Parallel()
	deep := t.TempDir()
	w := newWorld(t, cluster.Options{DeepStore: deep}, 1)
	stored, _ := filepath.Glob(filepath.Join(deep, "*", "day7.*"))
	aside := filepath.Join(t.TempDir(), "file")
	must(t, os.Rename(stored[0], aside))
	for _, query := range []string{total, "SELECT token FROM events", "SELECT COUNT(*) FROM events a JOIN events b USING (token)"} {
		w.expectException(query, "cold segment day7 cannot be fetched")
	}
	w.checkPruning()
	w.nodes[0].Get("/periodictask/run?taskname=SegmentStatusChecker")
	w.nodes[0].AwaitBody("/alerts", "coldFilesMissing")

	must(t, os.Rename(aside, stored[0]))
	w.nodes[0].Get("/periodictask/run?taskname=SegmentStatusChecker")
	w.compare(total)
}

func TestColdSegmentsFollowChangesToTheTable(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cluster.Options{}, 1)
	const oneDay = "SELECT SUM(price) FROM events WHERE id BETWEEN 1500 AND 1999"
	w.compare(oneDay)
	w.upload(3, 1)
	w.compare(oneDay)
	w.awaitCold(days - hotDays)
	w.awaitFiles("cold/day3.*.outline", 1)
	w.compare(oneDay)
	for _, node := range w.both() {
		node.Delete("/segments/events_OFFLINE/day3")
	}
	w.awaitFiles("cold/day3.*", 0)

	const doubling = `"ingestionConfig": {"transformConfigs": [{"columnName": "doubled", "transformFunction": "price * 2"}]}`
	const doubled = "SELECT COUNT(doubled), MAX(doubled), SUM(doubled) FROM events WHERE doubled IS NOT NULL"
	for i, node := range w.both() {
		node.Expect(http.StatusOK, http.MethodPut, "/schemas/events", schema(`, {"name": "doubled", "dataType": "LONG"}`))
		node.Expect(http.StatusOK, http.MethodPut, "/tables/events", config(1, []string{doubling + "," + coldTier, doubling}[i]))
		node.Post("/segments/events/reload", "")
	}
	want := w.plain.Query("SELECT COUNT(price), MAX(price * 2), SUM(price * 2) FROM events").Rows()
	for _, node := range w.both() {
		node.AwaitRows(doubled, want)
	}
	w.checkPruning()

	stop := apitest.Meanwhile(t, func() error { return w.differs(w.nodes[0], total) })
	w.put("/tables/events", config(1, doubling))
	w.awaitCold(0)
	w.awaitFiles("cold/*", 0)
	w.put("/tables/events", config(1, doubling+","+coldTier))
	w.awaitCold(days - hotDays - 1)
	stop()
	w.compare(doubled)
	w.nodes[0].Delete("/tables/events")
	w.awaitFiles("cold", 0)
}

// checkErasure deletes the largest token of a cold segment, which its outline holds too, and looks for it on the disks.
func (w *world) checkErasure() {
	const doomed = "SELECT MAX(token) FROM events WHERE id BETWEEN 1000 AND 1499"
	marker := apitest.Decode[[][]string](w.t, w.nodes[0].Query(doomed).Rows())[0][0]
	holders := func() []string {
		return slices.DeleteFunc(w.files("cold/*"), func(path string) bool {
			content, _ := os.ReadFile(path)
			return !bytes.Contains(content, []byte(marker))
		})
	}
	if len(holders()) == 0 {
		w.t.Fatal("no file has the marker to begin with")
	}
	w.execute("DELETE FROM events WHERE token = '" + marker + "' OR price = 77 AND id < 2000 OR id = 0")
	counts := []string{doomed, "SELECT COUNT(*), MIN(id) FROM events", "SELECT id FROM events ORDER BY id LIMIT 2", total}
	w.compare(counts...)
	w.execute("OPTIMIZE TABLE events PURGE")
	if left := holders(); len(left) > 0 {
		w.t.Errorf("the marker is still in %v", left)
	}
	w.awaitCold(days - hotDays)
	w.compare(counts...)
}

// execute runs a statement with and without tiers, and compares what it says.
func (w *world) execute(statement string) {
	w.t.Helper()
	got, want := w.nodes[0].Query(statement).Rows(), w.plain.Query(statement).Rows()
	if strings.HasPrefix(statement, "DELETE") && got != want {
		w.t.Errorf("%s gives %s, want %s", statement, got, want)
	}
}

func TestColdRowsCanBeDeletedAndPurged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cluster.Options{}, 1)
	w.checkErasure()
	w.execute("DELETE FROM events WHERE city = 'city3'")
	w.restart()
	w.checkAnswers()
}

func TestAColdOfflineHalfSharesItsTimesWithAStream(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cluster.Options{}, 1)
	w.put("/tables/events", config(1, strings.Replace(coldTier, "30d", "1h", 1)))
	w.awaitCold(days)
	const rows = (days + 1) * rowsPerDay
	w.nodes[0].Post("/tables", `{"tableName": "events_REALTIME", "segmentsConfig": {"timeColumnName": "ts"},
		"tableIndexConfig": {"streamConfigs": {"streamType": "push"}}}`)
	w.nodes[0].Post("/ingest/events", rowsOf(days-2, 0)+rowsOf(days-1, 0)+rowsOf(days, 0))
	w.nodes[0].AwaitRows("SELECT COUNT(*), SUM(id) FROM events", fmt.Sprintf("[[%d,%d]]", rows, rows*(rows-1)/2))
	w.nodes[0].ExpectRows("SELECT COUNT(*) FROM events", fmt.Sprintf("[[%d]]", rows))
}

func TestARowFilterHoldsOnColdSegments(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cluster.Options{}, 1)
	w.execute("DELETE FROM events WHERE id = 600")
	w.nodes[0].Stop()
	users := filepath.Join(t.TempDir(), "users.yaml")
	const entry = `users: [{name: reader, token: reader, tables: {events: {role: read, filter: "id >= 500 AND id < 1700"}}}]`
	must(t, os.WriteFile(users, []byte(entry), 0o600))
	reader := nodetest.Start(t, w.options[0], httpapi.Options{UsersFile: users}).With("Authorization", "Bearer reader")
	for _, query := range []string{"SELECT COUNT(*) FROM events", "SELECT MIN(id), MAX(id), SUM(price) FROM events"} {
		reader.ExpectRows(query, w.plain.Query(query+" WHERE id >= 500 AND id < 1700").Rows())
	}
}

func TestAStreamsOldSegmentsGoCold(t *testing.T) {
	t.Parallel()
	options := cluster.Options{DataDir: t.TempDir(), ColdCache: cacheBytes}
	w := &world{t: t, replicas: 1, options: []cluster.Options{options}, nodes: []nodetest.Node{nodetest.Start(t, options, httpapi.Options{})}}
	w.nodes[0].CreateTable(schema(""), fmt.Sprintf(`{"tableName": "events", "tableType": "REALTIME", %s,
		"segmentsConfig": {"timeColumnName": "ts"},
		"tableIndexConfig": {"streamConfigs": {"streamType": "push", "realtime.segment.flush.threshold.rows": "%d"}}}`, coldTier, rowsPerDay))
	push := func(n int) {
		w.nodes[0].Post("/ingest/events", rowsOf(n, 0))
		rows := (n + 1) * rowsPerDay
		w.nodes[0].AwaitRows("SELECT COUNT(*), SUM(id) FROM events", fmt.Sprintf("[[%d,%d]]", rows, rows*(rows-1)/2))
	}
	push(0)
	push(1)
	apitest.Eventually(t, func() error {
		w.nodes[0].Get("/periodictask/run?taskname=SegmentRelocator")
		tiers := w.nodes[0].Get("/tables/events/tiers")
		if !strings.Contains(tiers, fmt.Sprintf(`"rows":%d,`, 2*rowsPerDay)) || len(w.files("*.gamay")) > 0 {
			return fmt.Errorf("the tiers are %s, and the server has %v", tiers, w.files("*.gamay"))
		}
		return nil
	})
	w.restart()
	push(2)
}
