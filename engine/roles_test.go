package engine

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/index"
)

func requestsCatalog(t *testing.T) *testCatalog {
	c := newTestCatalog(Options{Dialect: "standard"})
	schema := parseSchema(t, "status INT, path STRING, ms DOUBLE, ts TIMESTAMP")
	c.add("t", schema, sealed(t, schema, parseRows(t, schema, "200,/,1.5,1700000000000"), index.Options{}))
	return c
}

func TestColumnRolesComeFromThePlan(t *testing.T) {
	c := requestsCatalog(t)
	for sql, want := range map[string]string{
		"SELECT COUNT(*) AS n, status FROM t GROUP BY status":                                "measure key",
		"SELECT status / 100, SUM(ms) / status, 7 FROM t GROUP BY status ORDER BY 2 LIMIT 3": "key measure plain",
		"SELECT status, ms FROM t":                                                                            "plain plain",
		"SELECT DISTINCT status, ms FROM t":                                                                   "plain plain",
		"SELECT DISTINCT COUNT(*), status FROM t GROUP BY status, path":                                       "measure key",
		"SELECT n, COUNT(*) FROM (SELECT COUNT(*) AS n FROM t GROUP BY path) GROUP BY n":                      "key measure",
		"SELECT status, SUM(ms) OVER (ORDER BY ts) FROM t":                                                    "plain measure",
		"SELECT MAX(ms), status, path FROM t GROUP BY ROLLUP (status, path)":                                  "measure key key",
		"SELECT 0, 0 UNION SELECT COUNT(*), status FROM t GROUP BY status":                                    "measure key",
		"WITH g AS (SELECT status, COUNT(*) AS n FROM t GROUP BY 1) SELECT a.n, b.status FROM g a, g b":       "measure key",
		"SELECT status, COUNT(*) FROM t GROUP BY 1 EXCEPT SELECT status, COUNT(*) + 1 FROM t GROUP BY status": "key measure",
		"SET dialect = 'pinot'; SELECT AVG(ms), dateTrunc('day', ts) FROM t GROUP BY 2 HAVING COUNT(*) > 0":   "measure key",
		"EXPLAIN SELECT COUNT(*) FROM t":                                                                      "",
		"SET columnRoles = false; SELECT COUNT(*) FROM t":                                                     "",
	} {
		reply := c.engine.Run(t.Context(), Request{SQL: sql, Options: "columnRoles=true"}, c)
		var got struct{ ColumnRoles []string }
		err := json.Unmarshal(reply.AppendJSON(nil), &got)
		reply.Release()
		if err != nil || reply.Err() != nil || strings.Join(got.ColumnRoles, " ") != want {
			t.Errorf("%s: got %v, %v, %v, want %s", sql, got.ColumnRoles, err, reply.Err(), want)
		}
	}
}
