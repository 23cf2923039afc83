package engine

import (
	"testing"

	"github.com/gamaydb/gamay/index"
)

func twoCities(t *testing.T) *testCatalog {
	c := newTestCatalog(Options{})
	schema := parseSchema(t, "city STRING, fare DOUBLE")
	c.add("t", schema, sealed(t, schema, parseRows(t, schema, "Oslo,1.5; Rome,4.25"), index.Options{}))
	return c
}

func TestTheHabitsOfOtherDialectsGetAdvice(t *testing.T) {
	twoCities(t).expect(t,
		"SELECT uniq(fare) FROM t", "700: unknown function uniq: use distinctCountHLLPlus(x)",
		"drop table t", `150: line 1, column 1: expected SELECT but found "drop": only a query can stand here…`,
		`SELECT 1 FROM t WHERE city = "Oslo"`, "710: unknown column Oslo at line 1, column 30 (text goes in single quotes)",
		`SELECT 1 FROM t WHERE Oslo = 'x'`, "710: unknown column Oslo at line 1, column 23",
	)
}

func TestRoundingToWhatLooksLikePlacesWarnsOnce(t *testing.T) {
	c := twoCities(t)
	for query, want := range map[string]int{
		"SELECT round(AVG(fare), 2), round(MAX(fare), 1) FROM t": 1, "SELECT round(fare), round(fare, 10), roundDecimal(fare, 2) FROM t": 0,
	} {
		if result := c.ask(query); result.Err() != nil || len(result.Warnings) != want {
			t.Errorf("%s gave %v and %q", query, result.Err(), result.Warnings)
		}
	}
}

func TestTheConstantNullNeedsNoNullHandling(t *testing.T) {
	twoCities(t).expect(t,
		"SELECT NULL", "<nil>",
		"SELECT NULL + 1, upper(NULL), CAST(NULL AS INT), coalesce(NULL, 1)", "<nil>,<nil>,<nil>,1",
		"SELECT NULL, city FROM t ORDER BY fare DESC", "<nil>,Rome; <nil>,Oslo",
		"SELECT NULL FROM t WHERE fare > 9", "",
		"SELECT SUM(NULL), MAX(NULL), COUNT(NULL) FROM t", "0,0,2",
		"SET enableNullHandling=true; SELECT SUM(NULL), MAX(NULL), COUNT(NULL), DISTINCTCOUNT(NULL) FROM t", "<nil>,<nil>,0,0",
	)
}
