package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

const (
	tripsQuery = "SELECT lookUp('cities', 'country', 'city', city), class, SUM(fare) FROM trips GROUP BY 1, 2 ORDER BY 1"
	// Only the segment's record says which partitions and times it has.
	prunedQuery = "SELECT SUM(fare) FROM trips_OFFLINE WHERE city = 'Lima' AND ts = 1577923200000"
	ordersQuery = "SELECT id, paid FROM orders ORDER BY id"
	visitsQuery = "SELECT id, paid FROM visits ORDER BY id"
)

// The answers follow from the rows in writeNodeAndBackup.
var (
	atBackup = map[string]string{
		tripsQuery: `[["Norway","plain",9.0],["Peru","plain",18.0]]`, prunedQuery: `[[2.0]]`,
		ordersQuery: `[["a",10],["b",20]]`, visitsQuery: `[["a",1],["b",2]]`,
	}
	atKill = map[string]string{
		tripsQuery: `[["Norway","plain",41.0],["Peru","plain",18.0]]`, prunedQuery: `[[2.0]]`,
		ordersQuery: `[["a",42],["b",20]]`, visitsQuery: `[["a",1],["b",2],["c",4]]`,
	}
)

// expectAnswers asks in the dialect of release 1.
func expectAnswers(c apitest.Client, answers map[string]string) {
	c.T.Helper()
	for sql, rows := range answers {
		c.AwaitRows("SET dialect = pinot; "+sql, rows)
	}
}

// The files of a data folder, by what they are.
const (
	identityFile = "node.json"
	metadataFile = "metadata.db"
	storedFiles  = "deep-store/*/*"
	servedFiles  = "server/tables/*/*.gamay"
	reloadedFile = "server/tables/*/kept.*-*.gamay"
	snapshots    = "server/tables/*/partition-0.keys"
	pushLogs     = "server/tables/*/push/*.log"
	pushKeys     = "server/tables/*/push/*.keys"
)

func find(dir, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	return paths
}

func holdsEveryKindOfFile(dir string) error {
	return holds(dir, identityFile, metadataFile, storedFiles, servedFiles, reloadedFile, snapshots, pushLogs, pushKeys)
}

func holds(dir string, patterns ...string) error {
	for _, pattern := range patterns {
		if find(dir, pattern) == nil {
			return fmt.Errorf("%s has no %s", dir, pattern)
		}
	}
	return nil
}

// onCopyOf returns a node that is yet to start on a copy of a golden folder.
func onCopyOf(t *testing.T, folder string, flags ...string) *apitest.Process {
	node := apitest.NewProcess(t, flags...)
	check(t, os.CopyFS(node.Dir, os.DirFS(folder)))
	return node
}

// expectNothingSetAside also catches a file that could not be read, but was made again from another.
func expectNothingSetAside(node *apitest.Process) {
	node.T.Helper()
	if aside := append(find(node.Dir, "server/unknown/*/*"), find(node.Dir, "server/damaged/*/*")...); aside != nil {
		node.T.Errorf("set aside: %v", aside)
	}
	if strings.Contains(node.Log(), withoutSnapshot) {
		node.T.Error("a key snapshot was not read")
	}
}

const withoutSnapshot = "keys are loaded without their snapshot"

// carryOn checks that the keys and offsets are right, by what becomes of further rows.
func carryOn(c apitest.Client, orders, visits string) {
	c.T.Helper()
	c.Post("/ingest/orders", keyed("c", `"paid":1000`, 4)+keyed("a", `"paid":1000`, 0)+keyed("b", `"paid":64`, 6))
	c.AwaitRows(ordersQuery, orders)
	c.Post("/ingest/visits", keyed("a", `"paid":1000`, 6)+keyed("d", `"paid":8`, 6))
	c.AwaitRows(visitsQuery, visits)
}

func TestDataFolderOfRelease1(t *testing.T) {
	if toWrite("node") {
		writeNodeAndBackup(t)
	}
	check(t, holdsEveryKindOfFile(golden("node")))
	node := onCopyOf(t, golden("node"))
	node.Start()
	node.AwaitHealthy()
	for sql, rows := range atKill {
		node.ExpectRows(sql, rows)
	}
	const orders, visits = `[["a",42],["b",84]]`, `[["a",1],["b",2],["c",4],["d",8]]`
	carryOn(node.Client, orders, visits)
	node.Post("/segments/trips_OFFLINE/removed/restore", "")
	commit(node.Client, "orders", 10)
	commit(node.Client, "trips", 3)

	node.Stop()
	node.Start()
	expectAnswers(node.Client, map[string]string{ordersQuery: orders, visitsQuery: visits, "SELECT SUM(fare) FROM trips": "[[63.0]]"})
	expectNothingSetAside(node)
}

func TestBackupOfRelease1(t *testing.T) {
	node := apitest.Serve(t)
	node.Post("/restore", readFile(t, golden("backup.tar")))
	expectAnswers(node.Client, atBackup)
	carryOn(node.Client, `[["a",10],["b",84]]`, `[["a",1],["b",2],["d",8]]`)
}
