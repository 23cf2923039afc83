package httpapi_test

import "testing"

func TestADefaultThatReadsTheClockIsComputedForEachRow(t *testing.T) {
	t.Parallel()
	c := start(t)
	for name, key := range bothKinds {
		script(c,
			"CREATE TABLE "+name+" (id INT "+key+", a DATE DEFAULT today(), b DATE DEFAULT CURRENT_DATE, "+
				"c TIMESTAMP DEFAULT CURRENT_TIMESTAMP, d TIMESTAMP DEFAULT ago('PT1H'))", "",
			"INSERT INTO "+name+" (id) VALUES (1)", `[[1]]`,
			"SELECT year(a) > 2000, year(b) > 2000, year(c) > 2000, year(d) > 2000 FROM "+name, `[[true,true,true,true]]`,
		)
	}
}

func TestInsertRefusesValuesThatAnAggregationWouldReplace(t *testing.T) {
	t.Parallel()
	create := func(name, function string) string {
		return "CREATE TABLE " + name + ` (city TEXT, n BIGINT METRIC) WITH (stream = 'push', config =
			'{"ingestionConfig":{"aggregationConfigs":[{"columnName":"n","aggregationFunction":"` + function + `"}]}}')`
	}
	script(start(t),
		create("counted", "COUNT(*)"), "", "INSERT INTO counted VALUES ('Oslo', 5)", "error: would ignore the value",
		create("summed", "SUM(price)"), "", "INSERT INTO summed VALUES ('Oslo', 5)", "error: would ignore the value",
		create("copied", "SUM(n)")+" AS SELECT 'Oslo', 5", `[[1]]`, "SELECT SUM(n) FROM copied", `[[5]]`,
		create("lost", "COUNT(*)")+" AS SELECT 'Oslo', 5", "error: would ignore the value",
		"SHOW TABLES", `[["copied"],["counted"],["summed"]]`,
	)
}

func TestInsertFillsColumnsThatHaveSwappedNames(t *testing.T) {
	t.Parallel()
	c := start(t)
	for _, key := range bothKinds {
		script(c,
			"CREATE TABLE t (id INT "+key+", a TEXT, b TEXT)", "",
			swapColumns("a", "b"), "",
			"INSERT INTO t (id, a, b) VALUES (1, 'a', 'b'), (2, 'a', NULL), (3, NULL, 'b')", `[[3]]`,
			"SELECT a, b FROM t ORDER BY id", `[["a","b"],["a",null],[null,"b"]]`,
			"DROP TABLE t", "",
		)
	}
}
