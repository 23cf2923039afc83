package writes

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// A statement has more rows than a chunk, a read of the log or a segment. Each round inserts the same keys again.
const (
	statementRows = 5000
	insertRound   = "INSERT INTO t SELECT i, %d FROM numbers"
	countAndSum   = "SELECT COUNT(*), COALESCE(SUM(n), 0) FROM t"
)

// pushTables give, for the rounds from 1 to r, how many rows and how much of n there is for each key.
var pushTables = map[string]struct {
	definition string
	after      func(r int) (rows, sum int)
}{
	"plain":  {"(id INT, n INT) WITH (", func(r int) (int, int) { return r, r * (r + 1) / 2 }},
	"upsert": {"(id INT PRIMARY KEY, n INT) ORDER BY n WITH (", func(r int) (int, int) { return min(r, 1), r }},
	"merge":  {"(id INT PRIMARY KEY, n INT) WITH (on_duplicate = 'merge', ", func(r int) (int, int) { return min(r, 1), r }},
	"dedup":  {"(id INT PRIMARY KEY, n INT) WITH (on_duplicate = 'ignore', ", func(r int) (int, int) { return min(r, 1), min(r, 1) }},
}

func states(rounds int, after func(int) (int, int)) (answers []string) {
	for r := range rounds + 1 {
		rows, sum := after(r)
		answers = append(answers, fmt.Sprintf("[[%d,%d]]", rows*statementRows, sum*statementRows))
	}
	return answers
}

func TestNoQueryOrSegmentHasAPartOfAnInsert(t *testing.T) {
	t.Parallel()
	const rounds = 12
	for kind, table := range pushTables {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			n, want := start(t), states(rounds, table.after)
			n.addNumbers(statementRows)
			n.Query("CREATE TABLE t " + table.definition + smallSegments + ")")
			stop := n.watch(countAndSum, want...)
			stopCommits := apitest.Meanwhile(t, func() error {
				_, err := n.Send(http.MethodPost, "/tables/t/forceCommit", "")
				return err
			})
			for r := 1; r <= rounds; r++ {
				n.Query(fmt.Sprintf(insertRound, r))
				n.settled(countAndSum, want[r])
			}
			stopCommits()
			stop()
			for s := range n.Node.Node.Parts().View().Table("t_REALTIME").Segments() {
				if s.Rows%statementRows != 0 {
					t.Errorf("segment %s has %d rows", s.Name, s.Rows)
				}
			}
		})
	}
}

func TestACrashLeavesAllOfAnInsertOrNone(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"plain", "upsert"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			table := pushTables[kind]
			want := states(2, table.after)[1:]
			crashes(t, func(n node) {
				n.addNumbers(statementRows)
				n.Query("CREATE TABLE t " + table.definition + smallSegments + ")")
				n.Query(fmt.Sprintf(insertRound, 1))
				n.Post("/backup", "") // which commits every row
			}, func(n node) {
				n.Query(fmt.Sprintf(insertRound, 2))
				n.Post("/backup", "")
			}, func(n node) {
				n.settled(countAndSum, want...)
			})
		})
	}
}

func TestAnInsertThatNoSegmentCouldHoldIsRefused(t *testing.T) {
	t.Parallel()
	n := node{Node: nodetest.Start(t, cluster.Options{IngestMemory: 1 << 20}, httpapi.Options{})}
	n.addNumbers(50_000)
	n.Query("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
	n.expectError(fmt.Sprintf(insertRound, 1), "--memory-limit")
	n.ExpectRows(countAndSum, "[[0,0]]")
	n.Query("CREATE TABLE whole PRIMARY KEY (i) AS SELECT * FROM numbers")
	n.ExpectRows("SELECT COUNT(*) FROM whole", "[[50000]]")
}

func TestATableIsCreatedWithAllOfItsRowsOrNotAtAll(t *testing.T) {
	t.Parallel()
	const whole = "[[2500,2500]]"
	for kind, clauses := range map[string]string{"offline": "", "keyed": "PRIMARY KEY (i) WITH (" + smallSegments + ")"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			create := "CREATE TABLE IF NOT EXISTS t " + clauses + " AS SELECT i, 1 AS n FROM numbers"
			crashes(t, func(n node) { n.addNumbers(2500) }, func(n node) {
				defer n.watch(countAndSum, noTable, whole)()
				n.Query(create)
				n.ExpectRows(countAndSum, whole)
			}, func(n node) {
				if n.settled(countAndSum, noTable, whole) == noTable && strings.Contains(n.Get("/schemas"), `"t"`) {
					n.T.Error("the schema is left")
				}
				n.Query(create)
				n.settled(countAndSum, whole)
			})
		})
	}
}
