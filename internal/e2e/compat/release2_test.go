package compat

import (
	"maps"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// The files that release 2 added to a data folder, or changed.
const (
	deletesFiles = "server/tables/*/*.deletes"
	checkpoints  = "server/tables/*/partition-0.*.dead"
)

// run runs statements that are parted by semicolons.
func run(c apitest.Client, script string) {
	c.T.Helper()
	for statement := range strings.SplitSeq(script, ";") {
		c.Query(statement)
	}
}

func awaitAnswers(c apitest.Client, answers ...map[string]string) {
	c.T.Helper()
	for _, some := range answers {
		for sql, rows := range some {
			c.AwaitRows(sql, rows)
		}
	}
}

// deleteSegment deletes the segment that has a table's only row for which a condition holds.
func deleteSegment(c apitest.Client, table, condition string) {
	c.T.Helper()
	name := c.Query("SELECT $segmentName FROM " + table + " WHERE " + condition).Rows()
	c.Delete("/segments/" + table + "/" + strings.Trim(name, `[]"`))
}

// writeOfflineTables leaves segments from before and after changes of columns, deleted rows, a merge, a table that was
// renamed, a view, a cold segment, and stored sketches.
func writeOfflineTables(c apitest.Client) {
	run(c, `CREATE TABLE drafts (id INT, city TEXT, secret TEXT, price DECIMAL(9, 2), sold DATE, seen TIMESTAMP(6), tags TEXT[]);
		INSERT INTO drafts VALUES (1, 'Oslo', 'a', 1.25, DATE '2020-01-01', '2020-01-01 00:00:00.000001', ARRAY['x', NULL]),
			(2, 'Rome', 'b', 2.5, NULL, NULL, NULL), (3, NULL, 'c', NULL, DATE '2020-01-03', NULL, ARRAY['y']);
		ALTER TABLE drafts RENAME COLUMN city TO town, DROP COLUMN secret, ALTER COLUMN id TYPE LONG;
		ALTER TABLE drafts ADD COLUMN secret TEXT, ADD COLUMN channel TEXT DEFAULT 'web';
		ALTER TABLE drafts RENAME TO sales;
		INSERT INTO sales (id, town, price, secret, channel) VALUES (5000000000, 'Lima', 4, 'd', 'shop');
		DELETE FROM sales WHERE id = 2;
		CREATE VIEW takings AS SELECT channel, SUM(price) AS total FROM sales GROUP BY channel;

		CREATE TABLE merged (n INT NOT NULL);
		INSERT INTO merged VALUES (1), (2);
		INSERT INTO merged VALUES (4), (8);
		DELETE FROM merged WHERE n = 1;
		OPTIMIZE TABLE merged;
		DELETE FROM merged WHERE n = 4;

		CREATE TABLE history (ts TIMESTAMP, n INT) WITH (time_column = ts,
			config = '{"tierConfigs": [{"name": "cold", "segmentSelectorType": "time", "segmentAge": "30d"}]}');
		INSERT INTO history VALUES ('2020-01-01', 7);

		CREATE TABLE sketches (few BYTES, sets BYTES, ranks BYTES);
		INSERT INTO sketches SELECT toHLL(n), toThetaSketch(n), toPercentileSketch(n) FROM (VALUES (1), (2), (2), (9)) AS v (n)`)
	c.AwaitBody("/segments/history_OFFLINE/metadata", "cold")
}

// The answers follow from the statements in writeOfflineTables.
var offlineAnswers = map[string]string{
	"SELECT id, town, CAST(price AS TEXT), secret, channel FROM sales ORDER BY id": `[[1,"Oslo","1.25",null,"web"],` +
		`[3,null,null,null,"web"],[5000000000,"Lima","4.00","d","shop"]]`,
	"SELECT CAST(sold AS TEXT), CAST(seen AS TEXT), tags FROM sales WHERE id = 1": `[["2020-01-01","2020-01-01 00:00:00.000001",["x",null]]]`,
	"SELECT channel, CAST(total AS TEXT) FROM takings ORDER BY channel":           `[["shop","4.00"],["web","1.25"]]`,
	"SELECT n FROM merged ORDER BY n":                                             `[[2],[8]]`,
	"SELECT n FROM history":                                                       `[[7]]`,

	"SELECT distinctCountHLL(few), distinctCountThetaSketch(sets), percentileTDigest(ranks, 100) FROM sketches": `[[3,3,9.0]]`,
}

// writeKeyedTables leaves checkpoints that alone know of some dead rows, and of a comparison value.
func writeKeyedTables(c apitest.Client) {
	run(c, `CREATE TABLE accounts (id INT PRIMARY KEY, balance INT, owner TEXT) WITH (on_duplicate = 'merge');
		INSERT INTO accounts VALUES (1, 10, 'Ada'), (2, 20, 'Bo'), (3, 30, 'Cy'), (4, 40, 'Di')`)
	commit(c, "accounts", 4)
	run(c, `INSERT INTO accounts VALUES (2, 21, NULL)`)
	commit(c, "accounts", 5)
	deleteSegment(c, "accounts", "id = 2")
	run(c, `DELETE FROM accounts WHERE id = 3;
		ALTER TABLE accounts RENAME COLUMN balance TO amount;
		INSERT INTO accounts VALUES (1, 11, NULL);

		CREATE TABLE versions (id INT PRIMARY KEY, major INT, label TEXT)
			WITH (config = '{"upsertConfig": {"mode": "FULL", "comparisonColumns": ["major", "label"]}}');
		INSERT INTO versions VALUES (1, NULL, 'm'), (2, 1, NULL)`)
	commit(c, "versions", 2)
	run(c, `INSERT INTO versions VALUES (1, 5, NULL)`)
	commit(c, "versions", 3)
	deleteSegment(c, "versions", "id = 2")
}

const (
	accountsQuery = "SELECT id, amount, owner FROM accounts ORDER BY id"
	versionsQuery = "SELECT id, major, label FROM versions ORDER BY id"
)

var keyedAnswers = map[string]string{accountsQuery: `[[1,11,"Ada"],[4,40,"Di"]]`, versionsQuery: `[[1,5,null]]`}

func writeNodeAndBackupOfRelease2(t *testing.T) {
	node := apitest.Serve(t)
	writeOfflineTables(node.Client)
	writeKeyedTables(node.Client)
	awaitAnswers(node.Client, offlineAnswers, keyedAnswers)
	writeFile(t, golden2("backup.tar"), node.Post("/backup", ""))

	run(node.Client, `INSERT INTO accounts VALUES (5, 49, 'Ed'), (5, 50, NULL)`) // an atomic push, left in the log
	apitest.Eventually(t, func() error {
		return holds(node.Dir, identityFile, metadataFile, storedFiles, servedFiles, snapshots, pushLogs, deletesFiles, checkpoints)
	})
	node.Kill()
	keepFolder(t, node.Dir, golden2("node"))
}

// carryOnFromRelease2 checks the keys, NOT NULL and the former names of columns, by what becomes of further rows.
func carryOnFromRelease2(c apitest.Client, accounts string) {
	c.T.Helper()
	c.Post("/ingest/accounts", `{"id":2,"balance":22} {"id":3,"amount":33} {"id":4,"owner":"Do"}`)
	c.Post("/ingest/versions", `{"id":1,"label":"a"} {"id":2,"major":0}`) // "a" loses to a value of the deleted segment
	c.Expect(400, "POST", apitest.IngestPath("merged", `{"inputFormat":"json"}`), `{"n":null}`)
	run(c, "OPTIMIZE TABLE sales PURGE")
	awaitAnswers(c, offlineAnswers, map[string]string{accountsQuery: accounts, versionsQuery: `[[1,5,null],[2,0,null]]`})
}

func TestDataFolderOfRelease2(t *testing.T) {
	if *update {
		writeNodeAndBackupOfRelease2(t)
	}
	node := onCopyOf(t, golden2("node"))
	node.Start()
	node.AwaitHealthy()
	atKill := maps.Clone(keyedAnswers)
	atKill[accountsQuery] = `[[1,11,"Ada"],[4,40,"Di"],[5,50,"Ed"]]`
	awaitAnswers(node.Client, offlineAnswers, atKill)
	carryOnFromRelease2(node.Client, `[[1,11,"Ada"],[2,22,null],[3,33,null],[4,40,"Do"],[5,50,"Ed"]]`)
	expectNothingSetAside(node)
}

func TestBackupOfRelease2(t *testing.T) {
	node := apitest.Serve(t)
	node.Post("/restore", readFile(t, golden2("backup.tar")))
	awaitAnswers(node.Client, offlineAnswers, keyedAnswers)
	carryOnFromRelease2(node.Client, `[[1,11,"Ada"],[2,22,null],[3,33,null],[4,40,"Do"]]`)
}
