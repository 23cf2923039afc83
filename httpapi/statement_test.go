package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// script runs statements, each followed by its rows, by "error: " and a part of its failure, or by "" for any success.
func script(c apitest.Client, steps ...string) {
	c.T.Helper()
	for i := 0; i < len(steps); i += 2 {
		sql, want := steps[i], steps[i+1]
		answer, err := c.Ask(sql)
		if err == nil && len(answer.Exceptions) > 0 {
			err = fmt.Errorf("%v", answer.Exceptions)
		}
		cause, fails := strings.CutPrefix(want, "error: ")
		switch {
		case fails && (err == nil || !strings.Contains(err.Error(), cause)), !fails && err != nil:
			c.T.Errorf("%.300s\ngives error %v, want %s", sql, err, want)
		case !fails && want != "" && answer.Rows() != want:
			c.T.Errorf("%.300s\n got %s\nwant %s", sql, answer.Rows(), want)
		}
	}
}

func shownStatement(c apitest.Client, name string) string {
	c.T.Helper()
	return apitest.Decode[[][]string](c.T, c.Query("SHOW CREATE TABLE "+name).Rows())[0][0]
}

func TestAPlainTableIsCreatedFilledAndDropped(t *testing.T) {
	script(start(t),
		"CREATE TABLE t (a INT, b TEXT)", `[["Created table t"]]`,
		"SELECT * FROM t", `[]`,
		"INSERT INTO t VALUES (1, 'one'), (2, NULL)", `[[2]]`,
		"insert into T (B) values ('')", `[[1]]`,
		"SELECT * FROM t ORDER BY a", `[[1,"one"],[2,null],[null,""]]`,
		"INSERT INTO t SELECT a + 10, b FROM t WHERE a > 0", `[[2]]`,
		"INSERT INTO t SELECT * FROM t WHERE false", `[[0]]`,
		"SELECT COUNT(*), SUM(a) FROM t", `[[5,26]]`,
		"SHOW TABLES", `[["t"]]`,
		"DESCRIBE T", `[["a","INT","YES",null],["b","STRING","YES",null]]`,
		"CREATE TABLE T (c INT)", "error: table t already exists",
		"CREATE TABLE IF NOT EXISTS t (c INT)", `[["Table t exists already"]]`,
		"DROP VIEW t", "error: use DROP TABLE",
		"DROP TABLE T", `[["Dropped table t"]]`,
		"DROP TABLE t", "error: {190 ",
		"DESCRIBE t", "error: {190 ",
		"DROP TABLE IF EXISTS t", "",
		"CREATE TABLE t (a TEXT)", "",
		"SELECT COUNT(*) FROM t", `[[0]]`,
	)
}

// The two kinds of table take rows by different ways: as vectors, and as JSON.
var bothKinds = map[string]string{"plain": "", "keyed": "PRIMARY KEY"}

func TestInsertKeepsEveryValueExactly(t *testing.T) {
	columns := []struct{ kind, a, b string }{
		{"INT", "-2147483648", "2147483647"},
		{"BIGINT", "9007199254740993", "-9223372036854775807"},
		{"REAL", "0.1", "'-Infinity'"},
		{"DOUBLE", "0.30000000000000004", "1e308"},
		{"DECIMAL(18, 4)", "99999999999999.9999", "-0.5"},
		{"NUMERIC", "123456789012345678901234567890.123456789", "1"},
		{"BOOLEAN", "true", "false"},
		{"TIMESTAMP", "'1955-11-05 06:15:00.123'", "TIMESTAMP '2026-03-01 08:00:00'"},
		{"TIMESTAMP(6)", "'2026-03-01 08:00:00.123456'", "'1969-12-31 23:59:59.999999'"},
		{"DATE", "'2024-02-29'", "DATE '1900-01-01'"},
		{"TEXT", "'null'", "' it''s \"\\\n é '"},
		{"BYTEA", "X'00ff'", "X''"},
		{"JSON", `'{"a":[1,null,12345678901234567890]}'`, `'"text"'`},
		{"TEXT[]", "ARRAY['a', NULL, '']", "ARRAY[]"},
		{"DATE[]", "ARRAY[DATE '2024-02-29']", "ARRAY[DATE '1900-01-01', NULL]"},
		{"DOUBLE[]", "ARRAY[1.5, 2]", "ARRAY[1e-300]"},
	}
	c := start(t)
	for name, key := range bothKinds {
		var definitions, first, second, wantFirst, wantSecond string
		for i, column := range columns {
			definitions += fmt.Sprintf(", c%d %s", i, column.kind)
			first, second = first+", "+column.a, second+", "+column.b
			wantFirst += fmt.Sprintf(", CAST(%s AS %s)", column.a, column.kind)
			wantSecond += fmt.Sprintf(", CAST(%s AS %s)", column.b, column.kind)
		}
		nulls := strings.Repeat(",null", len(columns))
		script(c,
			"CREATE TABLE "+name+" (id INT "+key+definitions+")", "",
			"INSERT INTO "+name+" VALUES (1"+first+"), (2"+second+"), (3"+nulls+")", `[[3]]`,
			"SELECT * FROM "+name+" WHERE id = 1", c.Query("SELECT 1"+wantFirst).Rows(),
			"SELECT * FROM "+name+" WHERE id = 2", c.Query("SELECT 2"+wantSecond).Rows(),
			"SELECT * FROM "+name+" WHERE id = 3", "[[3"+nulls+"]]",
		)
		clause := map[string]string{"keyed": "PRIMARY KEY (id)"}[name]
		script(c,
			"CREATE TABLE "+name+"_copy "+clause+" AS SELECT * FROM "+name, `[[3]]`,
			"SELECT * FROM "+name+"_copy ORDER BY id", c.Query("SELECT * FROM "+name+" ORDER BY id").Rows(),
			"DESCRIBE "+name+"_copy", c.Query("DESCRIBE "+name).Rows(),
		)
	}
}

func TestInsertAppliesDefaultsAndConstraintsOrStoresNothing(t *testing.T) {
	c := start(t)
	for name, key := range bothKinds {
		steps := []string{
			`CREATE TABLE @ (id INT ` + key + `, name VARCHAR(3) NOT NULL, n INT DEFAULT 2 + 3, ts TIMESTAMP, seen TIMESTAMP(6) DEFAULT now(),
				day DATE AS (CAST(TS AS DATE)), twice INT AS (n * 2), secs BIGINT FORMAT '1:SECONDS:EPOCH')`, "",
			"INSERT INTO @ (id, name, ts, secs) VALUES (1, 'ééé', '2026-03-01 23:00', TIMESTAMP '2026-03-01 00:00:07')", `[[1]]`,
			"SET timeZone = 'Asia/Tokyo'; INSERT INTO @ VALUES (2, 'b', DEFAULT, '2026-03-01 08:00', 1772323200)", `[[1]]`,
			"SELECT id, n, CAST(ts AS TEXT), CAST(day AS TEXT), twice, secs, seen > now() - INTERVAL '1' HOUR FROM @ ORDER BY id",
			`[[1,5,"2026-03-01 23:00:00","2026-03-01",10,1772323207,true],[2,5,"2026-02-28 23:00:00","2026-02-28",10,1772323200,true]]`,
			"INSERT INTO @ (id, name) VALUES (3, 'ok'), (4, NULL)", "error: row 2: column name is NOT NULL",
			"INSERT INTO @ (id) VALUES (3)", "error: column name is NOT NULL",
			"INSERT INTO @ (id, name) VALUES (3, 'ok'), (4, 'long')", "error: row 2, column name",
			"INSERT INTO @ (id, name, n) VALUES (3, 'a', NULL)", "error: has a default",
			"INSERT INTO @ (id, name) VALUES (3, 'a'), ('x', 'b')", `error: "x"`,
			"INSERT INTO @ (id, name) SELECT 3000000000, 'a'", "error: column id",
			"INSERT INTO @ (id, name) SELECT 3, ARRAY['a']", "error: single values",
			"INSERT INTO @ (id, nme) VALUES (3, 'a')", "error: has no column nme",
			"INSERT INTO @ (id, ID) VALUES (3, 4)", "error: named twice",
			"INSERT INTO @ SELECT 1", "error: a row has 1 values",
			"SELECT COUNT(*) FROM @", `[[2]]`,
		}
		for i := range steps {
			steps[i] = strings.ReplaceAll(steps[i], "@", name)
		}
		script(c, steps...)
	}
}

func TestAPrimaryKeyKeepsOneRow(t *testing.T) {
	c := start(t)
	for mode, want := range map[string]string{
		"on_duplicate = 'replace'": `[["a",1,null]]`, "on_duplicate = 'merge'": `[["a",1,"second"]]`,
		"on_duplicate = 'ignore'": `[["a",2,"first"]]`, "version_column = V": `[["a",3,"second"]]`,
	} {
		script(c,
			"CREATE TABLE k (id TEXT PRIMARY KEY, v INT, note TEXT) WITH ("+mode+")", "",
			"INSERT INTO k VALUES ('a', 2, 'first'), ('a', 3, 'second')", "",
		)
		c.Post("/tables/k/forceCommit", "")
		script(c,
			"INSERT INTO k (id, v) VALUES ('a', 1)", "",
			"SELECT * FROM k", want,
			"INSERT INTO k (v) VALUES (1)", "error: primary key",
			"DROP TABLE k", "",
		)
	}
}

func TestEachInsertIsSeenByTheNextQuery(t *testing.T) {
	c := start(t)
	script(c, "CREATE TABLE k (id INT PRIMARY KEY, n INT) WITH ('realtime.segment.flush.threshold.rows' = 7)", "")
	for i := range 30 {
		script(c, fmt.Sprintf("INSERT INTO k VALUES (1, %d)", i), `[[1]]`, "SELECT n FROM k", fmt.Sprintf("[[%d]]", i))
	}
	c.Post("/tables/k/pauseConsumption", "")
	holds(t, strings.Join(c.Query("INSERT INTO k VALUES (2, 2)").Warnings, ""), "once the table has read them")
}

func TestCreateAsSelectTakesEveryRowOrLeavesNothing(t *testing.T) {
	const many = "SELECT i, i % 7 AS k, 'row number ' || i AS s FROM range(100000) AS r(i)"
	script(start(t),
		"SET maxRows = 5; CREATE TABLE big ORDER BY k AS "+many, `[[100000]]`,
		"SET dialect = 'pinot'; CREATE TABLE keyed PRIMARY KEY (i) AS SELECT * FROM big", `[[100000]]`,
		"SELECT COUNT(*), SUM(i), COUNT(DISTINCT s) FROM keyed", `[[100000,4999950000,100000]]`,
		"CREATE TABLE bad AS SELECT CAST(s AS INT) AS n FROM big", "error: row number",
		"CREATE TABLE bad (n INT NOT NULL) AS SELECT NULLIF(i, 99999) FROM big", "error: NOT NULL",
		"CREATE TABLE bad (n INT PRIMARY KEY) AS SELECT NULLIF(i, 99999) FROM big", "error: primary key",
		"CREATE TABLE bad AS SELECT 1 AS a, 2 AS A", "error: already a column",
		"CREATE TABLE empty AS SELECT k FROM big WHERE i < 0", `[[0]]`,
		"SHOW TABLES", `[["big"],["empty"],["keyed"]]`,
	)
}

func TestViewsAreQueriesWithNames(t *testing.T) {
	options := cluster.Options{DataDir: t.TempDir()}
	node := nodetest.Start(t, options, httpapi.Options{})
	script(node.Client,
		"CREATE TABLE t AS SELECT i AS a, i % 2 AS b FROM range(6) AS r(i)", "",
		"CREATE VIEW odd AS SELECT a FROM t WHERE b = 1", `[["Created view odd"]]`,
		"CREATE VIEW Total (n) AS SELECT SUM(a) FROM odd", "",
		"SELECT total.n, (SELECT MAX(a) FROM odd) FROM TOTAL", `[[9,5]]`,
		"WITH t AS (SELECT 100 AS a, 1 AS b) SELECT * FROM total", `[[9]]`,
		"SELECT COUNT(*) FROM odd x JOIN odd y ON x.a < y.a", `[[3]]`,
		"CREATE VIEW odd AS SELECT 1", "error: already exists",
		"CREATE OR REPLACE VIEW odd AS SELECT n AS a FROM total", "error: odd reads Total, which reads odd",
		"CREATE OR REPLACE VIEW odd AS WITH odd AS (SELECT a FROM t WHERE b = 0) SELECT * FROM odd", "",
		"SELECT * FROM total", `[[6]]`,
		"CREATE VIEW t AS SELECT 1", "error: name of a table",
		"CREATE TABLE odd (a INT)", "error: name of a view",
		"CREATE VIEW bad AS SELECT c FROM t", "error: unknown column c",
		"CREATE VIEW bad AS SELECT a, b AS a FROM t", "error: two columns called a",
		"INSERT INTO odd VALUES (1)", "error: is a view",
		"SET dialect = 'pinot'; SELECT * FROM odd", "error: SET dialect = 'standard'",
		"SHOW CREATE VIEW total", `[["CREATE VIEW Total (n) AS\nSELECT SUM(a) FROM odd"]]`,
		"DESCRIBE total", `[["n","LONG","YES",null]]`,
		"SELECT table_name, table_type, COUNT(*) FROM information_schema.tables JOIN information_schema.columns USING (table_name) "+
			"GROUP BY ALL ORDER BY 1", `[["Total","VIEW",1],["odd","VIEW",1],["t","BASE TABLE",2]]`,
	)
	backup := node.Post("/backup", "")
	node.Stop()
	restored := start(t)
	restored.Post("/restore", backup)
	for _, c := range []apitest.Client{nodetest.Start(t, options, httpapi.Options{}).Client, restored} {
		script(c, "SELECT * FROM total", `[[6]]`)
		holds(t, strings.Join(c.Query("DROP TABLE t").Warnings, ""), "view odd reads t")
		script(c,
			"SELECT * FROM total", "error: in view Total: there is no table t",
			"DROP TABLE odd", "error: use DROP VIEW",
			"DROP VIEW odd", "", "DROP VIEW total", "", "DROP VIEW IF EXISTS total", "",
			"CREATE VIEW one AS SELECT 1", "", "SELECT * FROM one", `[[1]]`,
		)
	}
}

func TestShowCreateTableCreatesTheSameTable(t *testing.T) {
	c := start(t)
	c.CreateTable(schema("h", millisColumn), offline("h", "HOURLY"), pushed("h"))
	text := shownStatement(c, "h")
	script(c, "INSERT INTO h SELECT * FROM h", "error: h_OFFLINE or h_REALTIME", "DROP TABLE h", "", text, "")
	if again := shownStatement(c, "h"); again != text {
		t.Errorf("got\n%s\nwant\n%s", again, text)
	}
	holds(t, c.Get("/tables/h"), `"OFFLINE"`, `"REALTIME"`, "HOURLY")
}

func TestStatementsNeedPostAndTheRoleOfTheirRoute(t *testing.T) {
	c := guarded(t, httpapi.Options{})
	root := as(c, "root")
	script(root, "CREATE VIEW pay AS SELECT * FROM payroll", "", "CREATE VIEW mine AS SELECT * FROM t", "")
	before := state(root)
	script(as(c, "reader"),
		"CREATE TABLE fresh (a INT)", "error: 403", "INSERT INTO t_OFFLINE SELECT * FROM t", "error: 403",
		"DROP TABLE t", "error: 403", "DROP VIEW pay", "error: 403", "CREATE VIEW v AS SELECT 1", "error: 403",
		"SHOW CREATE TABLE payroll", "", "SHOW CREATE VIEW pay", "",
	)
	script(as(c, "feeder"), "DROP TABLE t", "error: 403", "INSERT INTO t_OFFLINE SELECT * FROM payroll", "error: 403")
	script(as(c, "owner"),
		"DROP TABLE PAYROLL_offline", "error: 403",
		"CREATE TABLE fresh AS SELECT * FROM pay", "error: 403",
		"CREATE VIEW fresh AS SELECT * FROM payroll", "error: 403",
		"CREATE TABLE fresh WITH (topic = 'x', brokers = '127.0.0.1:1')", "error: only a server-wide admin",
		"SELECT * FROM pay", "error: 403", "SHOW CREATE VIEW pay", "error: 403",
		"SHOW CREATE TABLE payroll", "error: 403", "DESCRIBE payroll", "error: 403",
		"SELECT COUNT(*) FROM mine", `[[2]]`,
		"SHOW TABLES", `[["mine"],["t"]]`,
		"SELECT DISTINCT table_name FROM information_schema.columns ORDER BY 1", `[["mine"],["t"]]`,
		"SELECT table_name FROM information_schema.views", `[["mine"]]`,
	)
	const drop = `{"sql": "DROP TABLE t"}`
	for _, route := range []string{"/query/sql", "/sql", "/query"} {
		root.Expect(http.StatusMethodNotAllowed, http.MethodGet, route+"?sql="+url.QueryEscape("DROP TABLE t"), "")
		root.With("Origin", "https://example.com").With("Content-Type", "text/plain").Expect(http.StatusForbidden, http.MethodPost, route, drop)
	}
	root.Expect(http.StatusBadRequest, http.MethodPost, "/query/sql?format=xml", drop)
	holds(t, root.Post("/sql", `{"sql": "SET readOnly = false; DROP TABLE t", "queryOptions": "readOnly=true"}`), "read-only")
	if state(root) != before {
		t.Error("a refused statement has changed something")
	}
	script(as(c, "feeder"), "INSERT INTO t_OFFLINE SELECT * FROM t", `[[2]]`)
}

func TestFiltersAndHiddenColumnsHoldInStatements(t *testing.T) {
	const users = `
users:
  - {name: root, token: root, role: admin}
  - name: oslo
    token: oslo
    tables:
      t: {role: read, filter: "city = 'Oslo'", hide: [secret]}
      copy: admin
`
	c := nodetest.Start(t, cluster.Options{}, httpapi.Options{UsersFile: write(t, filepath.Join(t.TempDir(), "users.yaml"), users)}).Client
	script(as(c, "root"),
		"CREATE TABLE t (city TEXT, secret INT)", "", "INSERT INTO t VALUES ('Oslo', 1), ('Rome', 2)", "",
		"CREATE VIEW whole AS SELECT * FROM t", "", "CREATE VIEW secrets AS SELECT secret FROM t", "",
	)
	script(as(c, "oslo"),
		"SELECT * FROM whole", `[["Oslo"]]`,
		"SELECT * FROM secrets", "error: view secrets does not fit",
		"SELECT table_name, column_name FROM information_schema.columns ORDER BY 1", `[["t","city"],["whole","city"]]`,
		"SHOW CREATE TABLE t", "error: 403", "INSERT INTO t VALUES ('Oslo', 3)", "error: 403", "DROP TABLE t", "error: 403",
		"CREATE TABLE copy AS SELECT * FROM t", `[[1]]`,
		"INSERT INTO copy SELECT * FROM whole", `[[1]]`,
		"SELECT * FROM copy", `[["Oslo"],["Oslo"]]`,
	)
}

func TestStatementsTakeParametersAndAnswerInEveryFormat(t *testing.T) {
	c := start(t)
	script(c, "CREATE TABLE t (a INT, b TEXT)", "")
	ask := func(path, sql string, parameters ...any) string {
		body, _ := json.Marshal(map[string]any{"sql": sql, "parameters": parameters})
		return c.Post(path, string(body))
	}
	holds(t, ask("/query/sql?format=csv", "INSERT INTO t VALUES (?, ?)", 7, "'); DROP TABLE t; --"), "count", "1")
	holds(t, ask("/sql", "CREATE VIEW v AS SELECT * FROM t WHERE a = ?", 7), "must stand alone")
	script(c, "SELECT * FROM t", `[[7,"'); DROP TABLE t; --"]]`)
}

func TestTheLaterRowWinsThroughCommitsCompactionAndARestart(t *testing.T) {
	options := cluster.Options{DataDir: t.TempDir()}
	node := nodetest.Start(t, options, httpapi.Options{})
	script(node.Client, "CREATE TABLE k (id TEXT, part INT, n INT, PRIMARY KEY (id, part)) WITH ('realtime.segment.flush.threshold.rows' = 5)", "")
	for n := 9; n >= 0; n-- {
		script(node.Client, fmt.Sprintf("INSERT INTO k VALUES ('a', 1, %d), ('a', 2, %[1]d), ('b', 1, %[1]d)", n), `[[3]]`)
	}
	const query, want = "SELECT * FROM k ORDER BY id, part", `[["a",1,0],["a",2,0]]`
	script(node.Client, "DELETE FROM k WHERE id = 'b'", `[[1]]`, "OPTIMIZE TABLE k", "", query, want)
	node.Stop()
	nodetest.Start(t, options, httpapi.Options{}).AwaitRows(query, want)
}

func TestInsertIsExactInEveryDialect(t *testing.T) {
	c := start(t)
	script(c, "CREATE TABLE t (n BIGINT, d DECIMAL(18, 4), ts TIMESTAMP(6), day DATE, tags TEXT[])", "")
	const row = "(9007199254740993, 99999999999999.9999, '2026-03-01 08:00:00.123456', '2026-03-01', ARRAY['a', NULL])"
	for _, set := range []string{"", "SET dialect = 'pinot';", "SET dialect = 'pinot'; SET useMultistageEngine = true;"} {
		script(c, set+"INSERT INTO t VALUES "+strings.Repeat(row+",", 11)+"(NULL, NULL, NULL, NULL, ARRAY[])", `[[12]]`)
	}
	script(c, "SET dialect = 'pinot'; INSERT INTO t (n) VALUES (substr('123', 1))", "error: may mean something else")
	script(c, "SELECT COUNT(*) FROM t GROUP BY n, d, ts, day, CARDINALITY(tags) ORDER BY 1", `[[3],[33]]`)
}
