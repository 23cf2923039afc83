package httpapi_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// withUsers starts a node that has the user root besides some entries.
func withUsers(t *testing.T, entries string) nodetest.Node {
	file := write(t, filepath.Join(t.TempDir(), "users.yaml"), "users:\n  - {name: root, token: root, role: admin}"+entries)
	return nodetest.Start(t, cluster.Options{}, httpapi.Options{UsersFile: file})
}

func swapColumns(a, b string) string {
	return "ALTER TABLE t RENAME COLUMN " + a + " TO spare, RENAME COLUMN " + b + " TO " + a + ", RENAME COLUMN spare TO " + b
}

func TestARuleStaysClosedWhenItsNamePassesToAnotherColumn(t *testing.T) {
	t.Parallel()
	c := withUsers(t, `
  - {name: hiding, token: hiding, tables: {t: {role: read, hide: [Email]}}}
  - {name: filtered, token: filtered, tables: {t: {role: read, filter: "Seller = 1"}}}`).Client
	root, hiding, filtered := as(c, "root"), as(c, "hiding"), as(c, "filtered")
	script(root,
		"CREATE TABLE t (seller INT, buyer INT, mail TEXT, note TEXT)", "",
		"INSERT INTO t VALUES (1, 2, 'hush', 'a'), (2, 1, 'hush', 'b')", "",
		"ALTER TABLE t RENAME COLUMN mail TO email", "",
	)
	script(hiding, "SELECT * FROM t ORDER BY 1", `[[1,2,"a"],[2,1,"b"]]`)
	script(filtered, "SELECT note FROM t", `[["a"]]`)

	script(root, swapColumns("email", "note"), "", swapColumns("seller", "buyer"), "")
	root.Expect(200, "PUT", "/schemas/t", strings.ReplaceAll(root.Get("/schemas/t"), "nameHistory", "tags"))
	script(hiding, "SELECT * FROM t ORDER BY 1", `[[1,2],[2,1]]`, "SELECT note FROM t", "error: unknown column")
	if schema := hiding.Get("/schemas/t"); strings.Contains(schema, "note") {
		t.Errorf("the schema shows the hidden column: %s", schema)
	}
	script(filtered, "SELECT email FROM t", "error: does not fit table t")

	script(root, "ALTER TABLE t DROP COLUMN buyer", "") // which leaves one column that the filter can mean
	script(filtered, "SELECT email FROM t", `[["b"]]`)
}

func TestATableIsNotRenamedOutFromUnderItsRules(t *testing.T) {
	t.Parallel()
	c := withUsers(t, `
  - {name: staff, token: staff, role: read, tables: {Pay: none, t: &own {role: read, filter: "a = 1"}, t2: *own}}
  - {name: portal, token: portal, tables: {open: *own}}
  - {name: owner, token: owner, tables: {pay: admin, wages: admin}}`).Client
	for _, table := range []string{"t", "pay", "open"} {
		script(as(c, "root"), "CREATE TABLE "+table+" AS SELECT * FROM range(3) AS r(a)", "")
	}
	script(as(c, "root"),
		"ALTER TABLE T RENAME TO old", "error: narrows the role of user staff on t",
		"EXCHANGE TABLES open AND pay", "error: narrows the role of user staff on pay",
		"EXCHANGE TABLES pay AND open", "error: narrows the role of user staff on pay",
		"ALTER TABLE t RENAME TO t2", "",
		"ALTER TABLE open RENAME TO other", "",
		"ALTER TABLE pay RENAME TO PAY", "",
	)
	script(as(c, "owner"), "ALTER TABLE pay RENAME TO wages", "error: narrows the role of a user on")
	script(as(c, "staff"), "SELECT * FROM t2", `[[1]]`)
}

func TestTheAdminOfATableCannotSetItsStreamInSQL(t *testing.T) {
	t.Parallel()
	owner := as(withUsers(t, "\n  - {name: owner, token: owner, tables: {t: admin}}").Client, "owner")
	script(owner,
		"CREATE TABLE t (a INT PRIMARY KEY)", "",
		"ALTER TABLE t SET ('stream.push.decoder.prop.descriptorFile' = 'no-such-file')", "error: only a server-wide admin",
		`ALTER TABLE t SET (config = '{"ingestionConfig":{"streamIngestionConfig":{"streamConfigMaps":[{"streamType":"push","a.b":"c"}]}}}')`,
		"error: only a server-wide admin",
		"ALTER TABLE t SET ('realtime.segment.flush.threshold.rows' = 7), ADD COLUMN b INT", "",
	)
}

func TestAViewNeedsItsRoleUnderEverySpelling(t *testing.T) {
	t.Parallel()
	c := withUsers(t, "\n  - {name: most, token: most, role: admin, tables: {v: read, w_offline: read}}").Client
	script(as(c, "root"),
		"CREATE VIEW v AS SELECT 1", "", "CREATE VIEW w_offline AS SELECT 2", "",
		"CREATE TABLE t (a INT)", "", "CREATE VIEW t_offline AS SELECT 3", "error: name of a table",
	)
	script(as(c, "most"),
		`DROP VIEW "default.v"`, "error: 403", "DROP VIEW w_OFFLINE", "error: 403",
		"SELECT * FROM v, w_offline", `[[1,2]]`,
	)
}

func TestAViewsErrorsNameNothingThatIsHidden(t *testing.T) {
	t.Parallel()
	c := withUsers(t, `
  - {name: hiding, token: hiding, tables: {t: {role: read, hide: [hush_column]}}}
  - {name: reader, token: reader, tables: {t: read}}`).Client
	script(as(c, "root"),
		"CREATE TABLE t (a INT, hush_column TEXT)", "", "CREATE TABLE hush_table (a INT)", "",
		"CREATE VIEW selects AS SELECT hush_column AS b FROM t", "",
		"CREATE VIEW filters AS SELECT a FROM t WHERE t.hush_column = 'x'", "",
		"CREATE VIEW excludes AS SELECT * EXCLUDE (hush_column) FROM t", "",
		"CREATE VIEW joins AS SELECT x.a FROM t x JOIN t y USING (hush_column)", "",
		"CREATE VIEW nests AS SELECT a FROM t WHERE EXISTS (SELECT 1 FROM selects)", "",
		"CREATE VIEW closed AS SELECT a FROM hush_table", "",
	)
	for user, views := range map[string][]string{"hiding": {"selects", "filters", "excludes", "joins", "nests", "closed"}, "reader": {"closed"}} {
		for _, view := range views {
			for _, verb := range []string{"SELECT * FROM ", "EXPLAIN SELECT 1 FROM ", "DESCRIBE ", "SHOW CREATE VIEW "} {
				answer, err := as(c, user).Ask(verb + view)
				failure := fmt.Sprint(err, answer.Exceptions)
				if !strings.Contains(failure, "view "+view) || strings.Contains(failure, "hush") {
					t.Errorf("%s%s tells %s: %s", verb, view, user, failure)
				}
			}
		}
	}
}

func TestAPurgeNamesNoNodeToTheAdminOfATable(t *testing.T) {
	t.Parallel()
	node := withUsers(t, "\n  - {name: owner, token: owner, tables: {t: admin}}")
	script(as(node.Client, "owner"), "CREATE TABLE t (a INT)", "")
	holds(t, as(node.Client, "owner").Query("OPTIMIZE TABLE t PURGE").Rows(), `"t_OFFLINE on node node-1"`)
	holds(t, as(node.Client, "root").Query("OPTIMIZE TABLE t PURGE").Rows(), node.Node.ID())
}

func TestTheErrorsOfSocketsLoseTheirAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"dial tcp 192.0.2.7:9000: connect: connection refused":        "dial tcp: connect: connection refused",
		"read tcp [2001:db8::1]:51922->[2001:db8::2]:9000: reset":     "read tcp: reset",
		"dial tcp: lookup db.example on 192.0.2.53:53: no such host":  "dial tcp: lookup: no such host",
		"write tcp 192.0.2.7:51922->node-2: broken pipe":              "write tcp: broken pipe",
		"dial tcp: lookup db.example: i/o timeout":                    "dial tcp: lookup: i/o timeout",
		"column tcp has no value at 12:30: a lookup needs more words": "column tcp has no value at 12:30: a lookup needs more words",
	} {
		if got := httpapi.WithoutSockets(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
