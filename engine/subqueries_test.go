package engine

import (
	"fmt"
	"strings"
	"testing"
)

func TestASubqueryInSeveralClausesIsJoinedOnce(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT buyer, (SELECT name FROM people WHERE id = buyer) AS who FROM sales GROUP BY 1 HAVING who > 'a' ORDER BY who", "1,ann; 2,bob",
		"SELECT buyer, (SELECT COUNT(*) FROM people WHERE id = buyer) AS n FROM sales GROUP BY 1 HAVING n = 0 ORDER BY 1", "9,0; <nil>,0",
	)
}

func TestAnAggregateBelongsToTheQueryThatItReads(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT (SELECT SUM(s.amount)) FROM sales s", "18",
		"SELECT buyer FROM sales s GROUP BY 1 HAVING EXISTS (SELECT 1 FROM people p WHERE p.id = MAX(s.amount)) ORDER BY 1", "2; 9; <nil>",
		"SELECT buyer, (SELECT COUNT(*) + MIN(s.id) FROM people) FROM sales s WHERE buyer < 3 GROUP BY ROLLUP (1) ORDER BY 1", "1,14; 2,16; <nil>,14",
		"SELECT id FROM sales s WHERE amount = (SELECT MAX(s.amount))", "700: max(amount) belongs to the query whose columns it reads…",
		"SELECT n FROM sales s, LATERAL (SELECT MAX(s.amount) AS n)", "700: max(amount) belongs to the query whose columns it reads…",
	)
}

func TestSubqueriesReadArraysAtAnyDepth(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT name, (SELECT MAX(tag) FROM UNNEST(tags) AS tag) FROM people WHERE id < 3 ORDER BY 1", "ann,b; bob,b",
		"SELECT n, city FROM people, LATERAL (SELECT COUNT(*) AS n FROM UNNEST(tags)) WHERE id < 3 ORDER BY 1", "1,oslo; 2,rome",
		`SELECT name, n FROM people, LATERAL (SELECT COUNT(*) AS n FROM sales FULL JOIN rates ON rate = amount + CARDINALITY(tags))
			WHERE id < 3 ORDER BY 1`, "ann,7; bob,6",
		"SELECT UNNEST(ARRAY[1, 9]) IN (SELECT buyer FROM sales WHERE amount > p.id + 2) FROM people p WHERE id = 1 ORDER BY 1", "false; true",
		`SELECT id, (SELECT COUNT(*) FROM people p WHERE p.id <= buyer AND EXISTS (SELECT 1 FROM UNNEST(tags) AS tag WHERE tag = 'b'))
			FROM sales ORDER BY 1`, "10,1; 11,1; 12,2; 13,2; 14,0",
	)
}

func TestANullInARowLeavesOnlyItsOwnValueUnknown(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT name, (id, 3) IN (SELECT buyer, amount FROM sales) FROM people ORDER BY 1", "ann,<nil>; bob,<nil>; cy,<nil>; dee,<nil>",
		"SELECT name, (id, 7) NOT IN (SELECT buyer, amount FROM sales) FROM people ORDER BY 1", "ann,false; bob,true; cy,true; dee,<nil>",
		"SELECT name FROM people p WHERE (id, 5) NOT IN (SELECT buyer, amount FROM sales WHERE ts < LENGTH(name) * 40) ORDER BY 1", "bob; cy",
	)
}

func TestASubqueryInONIsJoinedToTheSideOfItsOperand(t *testing.T) {
	market(t).expectEverywhere(t,
		`SELECT name, s.id FROM people p LEFT JOIN sales s ON p.id = buyer AND (buyer, ts) IN (SELECT buyer, ts FROM rates) ORDER BY 1`,
		"ann,11; bob,<nil>; cy,<nil>; dee,<nil>",
		`SELECT name, s.id FROM people p LEFT JOIN sales s ON ts IN (SELECT ts FROM rates WHERE rate > p.id) ORDER BY 1`,
		"ann,11; bob,<nil>; cy,<nil>; dee,<nil>",
	)
}

func TestSubqueriesSideBySideDoNotMultiply(t *testing.T) {
	sideBySide := strings.Repeat(" AND amount NOT IN (SELECT SUM(rate) + 5 FROM rates WHERE rates.buyer <= s.buyer)", 12)
	market(t).expect(t, "SELECT (SELECT COUNT(*) FROM sales s WHERE buyer <= p.id"+sideBySide+") FROM people p ORDER BY name", "2; 3; 3; 0")
}

func TestAColumnThatTurnsOutConstantKeepsItsType(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT MAX((SELECT name FROM people WHERE id < 0)) FROM sales UNION ALL SELECT name FROM people WHERE id = 1 ORDER BY 1", "ann; <nil>",
		"SELECT CASE WHEN (SELECT BOOL_AND(amount > 0) FROM sales WHERE id < 0) THEN 1 ELSE 2 END FROM people WHERE id = 1", "2",
		"SELECT MAX(z) FROM (SELECT NULL AS z FROM sales) UNION ALL SELECT name FROM people WHERE id = 1 ORDER BY 1", "ann; <nil>",
		"SELECT ROUND(id * 1.25, (SELECT 1)) FROM people WHERE id = 1 UNION ALL SELECT id * 1.25 FROM people WHERE id = 2 ORDER BY 1", "1.30; 2.50",
		"SELECT a.id, b.id FROM people a JOIN people b ON ROUND(a.id * 1.25, (SELECT 1)) = b.id * 1.25", "2,2",
	)
}

func TestClausesAfterGroups(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT id, RANK() OVER (ORDER BY id) IN (SELECT buyer FROM sales WHERE amount > p.id) FROM people p ORDER BY 1", "1,true; 2,<nil>; 3,false; <nil>,false",
		"SELECT 'all' AS kind, 'all', COUNT(*) FROM sales GROUP BY ROLLUP (kind) ORDER BY 1", "all,all,5; <nil>,all,5",
		"SELECT LAST_VALUE(MAX(city) IGNORE NULLS) OVER (ORDER BY name) FROM people GROUP BY name ORDER BY name", "rome; oslo; oslo; rome",
		"SELECT UNNEST(ARRAY[3, 1, 2]) AS n, COUNT(*) FROM sales ORDER BY n", "1,5; 2,5; 3,5",
		"SELECT buyer FROM sales GROUP BY 1 ORDER BY 1 FETCH FIRST ROW ONLY", "1",
	)
}

func TestPlansThatMultiplyAreRefused(t *testing.T) {
	nested := func(template, innermost string) string {
		for range 60 {
			innermost = fmt.Sprintf(template, innermost)
		}
		return innermost
	}
	const tooLarge = "700: the query's plan exceeds the limit on operators…"
	row := "(id" + strings.Repeat(", id", 50_000) + ")"
	market(t).expect(t,
		nested("SELECT id FROM sales WHERE (id, 1) NOT IN (SELECT id, 1 FROM (%s) v WHERE v.id <> amount)", "SELECT id FROM people"), tooLarge,
		"SELECT 1 FROM people p, LATERAL ("+nested("SELECT id FROM (%s) GROUP BY CUBE (id, id + 1)", "SELECT id FROM sales WHERE buyer < p.id")+")", tooLarge,
		"SELECT "+row+" < "+row+" FROM people", "700: a row that is compared can hold at most 200 values",
	)
}
