package sql

import (
	"reflect"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/dialect"
)

func parseAction(t *testing.T, text string) Action {
	t.Helper()
	command, err := ParseCommand(text, "", dialect.Standard)
	if err != nil || !IsCommand(text) {
		t.Fatalf("%s: error %v, IsCommand %t", text, err, IsCommand(text))
	}
	return command.Action
}

func typed(name string, t format.Type) ColumnDefinition {
	return ColumnDefinition{Name: name, ColumnType: ColumnType{Type: t}}
}

func TestCommandsAreParsed(t *testing.T) {
	for text, want := range map[string]Action{
		"/* why */ SET timeoutMs = 5; delete from default.t;;": &Delete{Table: "t"},

		"TRUNCATE TABLE t":                   &Delete{Table: "t"},
		"OPTIMIZE TABLE t PURGE":             &Optimize{Table: "t", Purge: true},
		`DROP VIEW IF EXISTS "a-b"`:          &Drop{Name: "a-b", View: true, IfExists: true},
		"DROP TABLE if":                      &Drop{Name: "if"},
		"SHOW CREATE TABLE t":                &ShowCreate{Name: "t"},
		"desc t":                             &Describe{Name: "t"},
		"ALTER TABLE t RENAME TO u":          &RenameTable{Table: "t", To: "u"},
		"EXCHANGE TABLES t AND u":            &ExchangeTables{Table: "t", With: "u"},
		"ALTER TABLE t EXCHANGE WITH u":      &ExchangeTables{Table: "t", With: "u"},
		"CREATE INDEX i ON t USING text (a)": &AlterTable{Table: "t", Changes: []Change{AddIndex{TableIndex{TextIndex, []string{"a"}}}}},

		`ALTER TABLE t ADD COLUMN IF NOT EXISTS a TEXT, ADD index INT, DROP b, RENAME c TO d, ALTER COLUMN e SET DATA TYPE BIGINT,
			ADD INDEX (f) USING BLOOM, DROP INDEX (g), SET (retention = '7d')`: &AlterTable{Table: "t", Changes: []Change{
			AddColumn{typed("a", format.String), true}, AddColumn{Column: typed("index", format.Int)}, DropColumn{Column: "b"},
			RenameColumn{"c", "d"}, RetypeColumn{"e", ColumnType{Type: format.Long}}, AddIndex{TableIndex{BloomIndex, []string{"f"}}},
			DropIndex{TableIndex: TableIndex{Columns: []string{"g"}}}, ChangeSettings{[]Setting{{"retention", "7d"}}},
		}},

		`CREATE TABLE IF NOT EXISTS t (id BIGINT PRIMARY KEY, day DATE NOT NULL AS (CAST(ts AS DATE) -- why
			), INDEX by_day (day),) ORDER BY id WITH (replication = 2, 'a.B' = 'c')`: &CreateTable{
			Table: "t", IfNotExists: true, PrimaryKey: []string{"id"},
			Columns: []ColumnDefinition{
				typed("id", format.Long), {Name: "day", ColumnType: ColumnType{Type: format.Date}, NotNull: true, Generated: "CAST(ts AS DATE)"},
			},
			Indexes:  []TableIndex{{Columns: []string{"day"}}, {SortedIndex, []string{"id"}}},
			Settings: []Setting{{"replication", "2"}, {"a.B", "c"}},
		},
	} {
		if got := parseAction(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n got %+v\nwant %+v", text, got, want)
		}
	}
}

func TestColumnsTakeTheUsualNamesOfTypes(t *testing.T) {
	for name, want := range map[string]ColumnType{
		"double precision": {Type: format.Double}, "character varying(9)": {Type: format.String, MaxLength: 9},
		"NUMERIC(9)": {Type: format.Decimal(9, 0)}, "DECIMAL(9, 2)": {Type: format.Decimal(9, 2)}, "numeric": {Type: format.BigDecimal},
		"timestamp(6) with time zone": {Type: format.TimestampMicros}, "timestamptz": {Type: format.Timestamp},
		"text[]": {Type: format.String, Multi: true}, "Array(Nullable(Int64))": {Type: format.Long, Multi: true},
	} {
		got := parseAction(t, "CREATE TABLE t (a "+name+")").(*CreateTable).Columns[0].ColumnType
		if got != want {
			t.Errorf("%s is %+v, want %+v", name, got, want)
		}
	}
}

func TestCommandsKeepTheirQueries(t *testing.T) {
	view := parseAction(t, "CREATE OR REPLACE VIEW v (x) AS SELECT a -- first\nFROM t -- last\n;").(*CreateView)
	if view.Text != "SELECT a -- first\nFROM t" || !view.OrReplace || view.Columns[0] != "x" {
		t.Errorf("got %+v", view)
	}
	insert := parseAction(t, "INSERT INTO t (SELECT 1)").(*Insert)
	if insert.Columns != nil || insert.Query.String() != "SELECT 1" {
		t.Errorf("got %+v", insert)
	}
	erase := parseAction(t, "DELETE FROM t x WHERE x.a = 1").(*Delete)
	if erase.Alias != "x" || erase.Where.String() != "x.a = 1" {
		t.Errorf("got %+v", erase)
	}
}

func TestMistakesInCommandsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"DELETE FROM t WHRE":                    `expected WHERE but found "WHRE"`,
		"DELETE FROM t LIMIT 1":                 "expected WHERE",
		"DROP TABLE a; DROP TABLE b":            "only one statement",
		"DROP TABLE information_schema.tables":  "only in the database default",
		"UPDATE t SET a = 1":                    "PRIMARY KEY",
		"CREATE TABLE t":                        "expected columns",
		"CREATE TABLE t (a SERIAL)":             `unknown data type "SERIAL"`,
		"CREATE TABLE t (a INT UNIQUE)":         "UNIQUE is not supported",
		"CREATE TABLE t (a INT, CHECK (a > 0))": "CHECK is not supported",
		"CREATE TABLE t (a DECIMAL(2, 3))":      "a scale from 0",
		"ALTER TABLE t ADD PRIMARY KEY (a)":     "primary key cannot change",

		"CREATE TABLE t (a INT PRIMARY KEY, b INT PRIMARY KEY)":   "one primary key",
		"INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING":         "ON CONFLICT is not supported",
		"CREATE TABLE t (a " + strings.Repeat("Nullable(", 9_000): "limit on nesting",
	} {
		if _, err := ParseCommand(text, "", dialect.Standard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", text, err, want)
		}
	}
}

func TestQueriesAreNoCommandsAndCostNothingToTellApart(t *testing.T) {
	for _, text := range []string{"", "SELECT 1", "SET a = ';drop'; SELECT 1", "'open", `"drop"`, "SET drop", "EXPLAIN DROP TABLE t"} {
		if IsCommand(text) {
			t.Errorf("%q is taken for a command", text)
		}
	}
	if allocations := testing.AllocsPerRun(10, func() { IsCommand("SELECT 1") }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
