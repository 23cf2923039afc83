package deletion

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

var three = []row{{1, "ann", 10, epoch}, {2, "bo", 20, epoch + 1}, {3, "ann", 30, epoch + 2}}

const ids = "SELECT id FROM t ORDER BY id"

func TestADeletedKeyIsForgottenWithAllItsVersions(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	partial.create(n.Client, layout{})
	partial.add(n.Client, row{1, "ann", 10, epoch + 5}, row{2, "bo", 1, epoch})
	commit(n.Client)
	partial.add(n.Client, row{1, "ann", 20, epoch + 9}, row{1, "late", 7, epoch + 1})
	n.ExpectRows("DELETE FROM t WHERE amount = 10", "[[0]]") // which only a replaced version has
	n.ExpectRows("DELETE FROM t WHERE amount = 30", "[[1]]")
	n.ExpectRows("SET skipUpsert = true; "+ids, "[[2]]")

	partial.add(n.Client, row{1, "new", 3, epoch + 2})
	for _, lost := range [][]string{nil, {".keys"}} {
		n.AwaitRows("SELECT customer, amount FROM t WHERE id = 1", `[["new",3]]`)
		commit(n.Client)
		n.restart(lost...)
	}
	n.AwaitRows("SELECT customer, amount FROM t WHERE id = 1", `[["new",3]]`)
}

// Each row adds 1 to its key, so every row is either in what a DELETE took or in what is left.
func TestNoRowIsMergedWithOneThatIsBeingDeleted(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	partial.create(n.Client, layout{})
	var pushed atomic.Int64
	stop := apitest.Meanwhile(t, func() error {
		_, err := n.Send("POST", "/ingest/t", lines(row{1, "ann", 1, epoch + pushed.Add(1)}))
		return err
	})
	for deleted := 0; deleted < 5; {
		if n.Query("DELETE FROM t").Rows() == "[[1]]" {
			deleted++
		}
	}
	stop()
	partial.add(n.Client, row{1, "ann", 1, epoch + pushed.Add(1)})
	n.AwaitRows("SELECT ts FROM t", fmt.Sprintf("[[%d]]", epoch+pushed.Load()))
	// The versions that are left count up from 1.
	n.ExpectRows("SET skipUpsert = true; SELECT MIN(amount), MAX(ts) - MIN(ts) + 1 - MAX(amount) FROM t", "[[1,0]]")
}

// A checkpoint waits for the partition that a DELETE holds, and the DELETE for the checkpoint.
func TestADeleteGivesWayToACheckpoint(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	upsert.create(n.Client, layout{})
	defer apitest.Meanwhile(t, func() error {
		_, err := n.Ask("OPTIMIZE TABLE t")
		return err
	})()
	for i := range int64(15) {
		upsert.add(n.Client, row{1, "ann", 1, epoch + i}, row{2, "bob", 1, epoch + i})
		n.ExpectRows("DELETE FROM t WHERE customer = 'ann'", "[[1]]")
	}
}

// checkWholeCustomers returns an error if an answer has only some of the rows that each customer has.
func checkWholeCustomers(c apitest.Client, rows int) error {
	answer, err := c.Ask(fmt.Sprintf("SELECT customer, COUNT(*) FROM t GROUP BY customer HAVING COUNT(*) <> %d", rows))
	if err == nil && (len(answer.Exceptions) > 0 || answer.Rows() != "[]") {
		err = fmt.Errorf("a query sees %s with %v", answer.Rows(), answer.Exceptions)
	}
	return err
}

func TestNoQuerySeesHalfOfADelete(t *testing.T) {
	t.Parallel()
	const customers, segments = 12, 4
	n := startNode(t)
	hybrid.create(n.Client, layout{})
	for day := range 2 * segments {
		var rows []row
		for customer := range customers {
			rows = append(rows, row{len(rows), fmt.Sprint(customer), 1, epoch + int64(day)*24*hour})
		}
		if day < segments {
			uploadAs(n.Client, fmt.Sprint("day_", day), rows...)
		} else {
			hybrid.add(n.Client, rows...)
		}
	}
	n.AwaitRows("SELECT COUNT(*) FROM t", fmt.Sprintf("[[%d]]", 2*segments*customers))
	defer apitest.Meanwhile(t, func() error { return checkWholeCustomers(n.Client, 2*segments) })()
	var deleting sync.WaitGroup
	for customer := range customers {
		deleting.Go(func() {
			answer, err := n.Ask(fmt.Sprintf("DELETE FROM t WHERE customer = '%d'", customer))
			if err != nil || answer.Rows() != fmt.Sprintf("[[%d]]", 2*segments) {
				t.Errorf("deleting customer %d gives %s with %v and %v", customer, answer.Rows(), answer.Exceptions, err)
			}
		})
	}
	deleting.Wait()
	n.ExpectRows("SELECT COUNT(*) FROM t", "[[0]]")
}

func TestAHybridTableCountsTheRowsThatAreLeft(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	hybrid.create(n.Client, layout{})
	hybrid.add(n.Client, three[1], row{4, "bo", 1, epoch + 1})
	uploadAs(n.Client, "first", three...)
	n.AwaitRows(ids, "[[1],[2],[3]]") // the half with more rows answers for the newest period
	n.ExpectRows("DELETE FROM t WHERE customer = 'ann'", "[[2]]")
	n.ExpectRows(ids, "[[2],[4]]")
}

func TestADeleteWaitsForAReplacementOfItsRows(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	offline.create(n.Client, layout{})
	uploadAs(n.Client, "old", three...)
	started := n.Post("/segments/t/startReplaceSegments?type=OFFLINE", `{"segmentsFrom": ["old"], "segmentsTo": ["new"]}`)
	uploadAs(n.Client, "new", three...)
	var deleting sync.WaitGroup
	deleting.Go(func() {
		if answer, err := n.Ask("DELETE FROM t WHERE id = 2"); err != nil || answer.Rows() != "[[1]]" {
			t.Errorf("it gives %s with %v and %v", answer.Rows(), answer.Exceptions, err)
		}
	})
	n.AwaitBody("/metrics", "gamay_") // which gives it a start
	id := apitest.Decode[map[string]string](t, started)["segmentLineageEntryId"]
	n.Post("/segments/t/endReplaceSegments?type=OFFLINE&segmentLineageEntryId="+id, "")
	deleting.Wait()
	n.ExpectRows(ids, "[[1],[3]]")
}

func TestRetentionGoesOnAfterADelete(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	hybrid.create(n.Client, layout{})
	days := []row{{1, "ann", 1, epoch}, {2, "bo", 1, epoch + 48*hour}, {3, "cy", 1, epoch + 48*hour}}
	hybrid.add(n.Client, days...)
	commit(n.Client)
	uploadAs(n.Client, "first", days[0])
	uploadAs(n.Client, "second", days[1:]...)
	uploadAs(n.Client, "later", row{4, "di", 1, epoch + 240*hour})
	n.ExpectRows("DELETE FROM t WHERE id = 3", "[[1]]")
	n.restart()
	expiring := strings.Replace(hybrid.configs(layout{})["t_REALTIME"], `"replication"`,
		`"retentionTimeUnit": "DAYS", "retentionTimeValue": "1", "replication"`, 1)
	n.Expect(200, "PUT", "/tables/t_REALTIME", expiring)
	apitest.Eventually(t, func() error {
		n.Get("/periodictask/run?taskname=RetentionManager")
		if left := n.Query("SELECT id FROM t_REALTIME").Rows(); left != "[]" {
			return fmt.Errorf("the realtime half has %s", left)
		}
		return nil
	})
	n.ExpectRows(ids, "[[1],[2],[4]]")
}

func TestLookUpMissesDeletedRows(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	dimension.create(n.Client, layout{})
	dimension.add(n.Client, three...)
	const names = "SELECT lookUp('t', 'customer', 'id', id - 1) FROM t WHERE id = 2"
	n.ExpectRows(names, `[["ann"]]`)
	n.ExpectRows("DELETE FROM t WHERE id = 1", "[[1]]")
	n.ExpectRows(names, `[[null]]`)
}

func TestStarTreesAreBuiltAgainWithoutDeletedRows(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	offline.create(n.Client, layout{indexes: `"starTreeIndexConfigs": [{"dimensionsSplitOrder": ["customer"],
		"functionColumnPairs": ["COUNT__*", "SUM__amount", "MAX__amount"]}]`})
	offline.add(n.Client, three...)
	n.ExpectRows("DELETE FROM t WHERE id >= 2", "[[2]]")
	const totals = "SELECT customer, COUNT(*), SUM(amount), MAX(amount) FROM t GROUP BY customer"
	apitest.Eventually(t, func() error {
		plan := n.Query("EXPLAIN PLAN FOR " + totals).Rows()
		n.ExpectRows(totals, `[["ann",1,10,10]]`)
		if !strings.Contains(plan, "STARTREE") {
			return errors.New(plan)
		}
		return nil
	})
}

func TestADeletedValueFailsNoQuery(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	offline.create(n.Client, layout{})
	offline.add(n.Client, row{1, "12", 1, epoch}, row{2, "twelve", 1, epoch}, row{3, "12", 1, epoch})
	queries := []string{
		"SELECT SUM(CAST(customer AS INT)) FROM t", "SELECT 12 * COUNT(*) FROM t WHERE CAST(customer AS INT) > 1",
		"SELECT 12 * COUNT(*) FROM t GROUP BY CAST(customer AS INT)",
	}
	expectRefusal(n.Client, queries[0], "twelve")
	n.ExpectRows("DELETE FROM t WHERE id = 2", "[[1]]")
	for _, sql := range queries {
		n.ExpectRows(sql, "[[24]]")
	}
}

func TestDeletedRowsStayOutOfDownloadsAndTheTrash(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	offline.create(n.Client, layout{indexes: `"sortedColumn": ["customer"]`})
	uploadAs(n.Client, "first", three...)
	uploadAs(n.Client, "second", row{4, "cy", 1, epoch}, row{5, "cy", 1, epoch})
	n.ExpectRows("DELETE FROM t WHERE id = 3", "[[1]]")

	file, err := index.FromBytes("download", []byte(n.Get("/segments/t/first")))
	if err != nil {
		t.Fatal(err)
	}
	var downloaded []any
	for cells, err := range file.Rows("id") {
		downloaded = append(downloaded, cells[0], err)
	}
	if fmt.Sprint(downloaded) != "[1 <nil> 2 <nil>]" {
		t.Errorf("the download has %v", downloaded)
	}

	n.Delete("/segments/t_OFFLINE/first")
	n.ExpectRows("DELETE FROM t WHERE id = 5", "[[1]]")
	n.Post("/segments/t_OFFLINE/first/restore?ignoreDeletes=true", "")
	n.ExpectRows(ids, "[[1],[2],[4]]")

	uploadAs(n.Client, "first", three...)
	n.ExpectRows(ids, "[[1],[2],[3],[4]]")
}

func TestAFileThatReleaseOneReloadedIsFetchedAgain(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	offline.create(n.Client, layout{})
	uploadAs(n.Client, "first", three...)
	offline.reload(n.Client, layout{indexes: `"sortedColumn": ["customer"]`})
	n.Stop()

	// Such a file has its rows in another order, and does not say so.
	other := startNode(t)
	offline.create(other.Client, layout{indexes: `"sortedColumn": ["customer"]`})
	uploadAs(other.Client, "first", three...)
	reloaded, _ := filepath.Glob(filepath.Join(n.dir, "server", "tables", "*", "first.*-r*.gamay"))
	if len(reloaded) != 1 {
		t.Fatalf("the reloaded files are %v", reloaded)
	}
	old := filepath.Join(filepath.Dir(reloaded[0]), strings.Replace(filepath.Base(reloaded[0]), "-r", "-", 1))
	if err := errors.Join(os.Remove(reloaded[0]), os.WriteFile(old, []byte(other.Get("/segments/t/first")), 0o600)); err != nil {
		t.Fatal(err)
	}

	n.restart()
	n.AwaitRows("DELETE FROM t WHERE id = 2", "[[1]]")
	n.restart(".gamay")
	n.ExpectRows(ids, "[[1],[3]]")
}

func TestWithoutItsDeletedRowsATableGivesNoSilentAnswer(t *testing.T) {
	for _, k := range []kind{offline, upsert} {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			loseDeletedRows(t, k)
		})
	}
}

func loseDeletedRows(t *testing.T, k kind) {
	n := startNode(t)
	k.create(n.Client, layout{})
	k.add(n.Client, three...)
	n.ExpectRows("DELETE FROM t WHERE id = 2", "[[1]]")
	stored, _ := filepath.Glob(filepath.Join(n.dir, "deep-store", "*", "~deletes.*"))
	if len(stored) != 1 {
		t.Fatalf("the files of deleted rows are %v", stored)
	}
	data, err := os.ReadFile(stored[0])
	if err := errors.Join(err, os.Remove(stored[0])); err != nil {
		t.Fatal(err)
	}
	n.restart(".deletes")
	expectRefusal(n.Client, ids, "the list of deleted rows cannot be read")
	if err := os.WriteFile(stored[0], data, 0o600); err != nil {
		t.Fatal(err)
	}
	n.AwaitRows(ids, "[[1],[3]]")

	// A server's copy mends the deep store.
	if err := os.Remove(stored[0]); err != nil {
		t.Fatal(err)
	}
	n.restart()
	n.ExpectRows("DELETE FROM t WHERE id = 3", "[[1]]")
	n.restart(".deletes")
	n.ExpectRows(ids, "[[1]]")
}

func TestABadStatementDeletesNothing(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	realtime.create(n.Client, layout{})
	realtime.add(n.Client, three...)
	expectRefusal(n.Client, "DELETE FROM nowhere", "nowhere")
	expectRefusal(n.Client, "DELETE FROM t WHERE nothing = 1", "nothing")
	expectRefusal(n.Client, "DELETE FROM t WHERE id = 1 OR CAST(customer AS INT) = 1", "not a number")
	n.Expect(405, "GET", "/query/sql?sql=DELETE+FROM+t", "")
	n.ExpectRows("DELETE FROM t WHERE amount = NULL", "[[0]]")
	n.ExpectRows(ids, "[[1],[2],[3]]")
}

func TestPinotsDialectDeletesMoreThanTenRows(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	offline.create(n.Client, layout{})
	var rows []row
	for id := range 5000 {
		rows = append(rows, row{id, "ann", 1, epoch})
	}
	offline.add(n.Client, rows...)
	n.ExpectRows("SET dialect = 'pinot'; SET maxRows = 5; DELETE FROM T AS x WHERE x.id > 0", "[[4999]]")
	n.ExpectRows(ids, "[[0]]")
}
