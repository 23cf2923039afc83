package httpapi_test

import (
	"strings"
	"testing"
)

func TestARefusedStatementSaysWhatIsWrong(t *testing.T) {
	script(start(t),
		"CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(4, 2) NOT NULL)", "",
		"CREATE VIEW v AS SELECT * FROM t", "",
		"INSERT INTO t VALUES (1, 1), (2, 123.5)", "error: row 2, column price",
		"INSERT INTO t (price, id) VALUES (1, 'abc')", "error: row 1, column id",
		"DELETE FROM v", "error: v is a view",
		"ALTER TABLE v ADD COLUMN n INT", "error: v is a view",
		"EXCHANGE TABLES t AND v", "error: v is a view",
		"merge INTO t USING v ON true", "error: MERGE is not supported",
		"BEGIN", "error: no transactions",
		"ALTER TABLE t DELETE WHERE id = 1", "error: use DELETE FROM",
		"ALTER TABLE t ALTER COLUMN price SET DEFAULT 1", "error: DEFAULT cannot be changed",
		"ALTER TABLE t ALTER COLUMN price SET NOT NULL", "error: may hold nulls",
		"ALTER TABLE t ALTER COLUMN id DROP NOT NULL", "error: primary key",
		"ALTER TABLE t ALTER COLUMN price DROP NOT NULL", "",
		"INSERT INTO t VALUES (1, NULL)", "[[1]]",
	)
}

func TestAStatementWarnsOfWhatItBreaks(t *testing.T) {
	c := start(t)
	c.Query("CREATE TABLE t (id INT PRIMARY KEY, city TEXT)")
	c.Query("CREATE VIEW v AS SELECT city FROM t")
	for _, step := range [][2]string{
		{"ALTER TABLE t ADD COLUMN n INT", ""},
		{"ALTER TABLE t SET (replication = 2)", "one replica"},
		{"ALTER TABLE t RENAME COLUMN city TO town", "view v reads t, and fails"},
		{"ALTER TABLE t RENAME COLUMN town TO city", ""},
		{"CREATE TABLE u (id INT)", ""},
		{"EXCHANGE TABLES t AND u", "unknown column city"},
		{"EXCHANGE TABLES t AND u", ""},
		{"DROP TABLE t", "view v reads t, and fails"},
	} {
		got := strings.Join(c.Query(step[0]).Warnings, "; ")
		if !strings.Contains(got, step[1]) || step[1] == "" && got != "" {
			t.Errorf("%s warns %q, want %q", step[0], got, step[1])
		}
	}
}
