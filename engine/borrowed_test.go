package engine

import "testing"

// What the users of PostgreSQL and DuckDB write without thinking.

func TestBorrowedSyntax(t *testing.T) {
	market(t).expect(t,
		`SELECT length(E'a\tb\u00e9'), E'it''s', 1_000 + 2 ** 3, ~5, INT '3' + DECIMAL '0.5'`, "4,it's,1008,-6,3.5",
		`SELECT E'a\q'`, "150: line 1, column 8: a backslash…",
		`SELECT E'\xff'`, "150: line 1, column 8: the escapes of this string are not valid UTF-8",
		"FROM rates WHERE rate = 3", "2,160,3",
		"FROM (FROM people WHERE id = 1) SELECT name", "ann",
		"SELECT id AS limit, name AS select FROM people WHERE id = 2 LIMIT NULL", "2,bob",
		"SELECT id FROM sales ORDER BY id LIMIT 18446744073709551615 OFFSET 4", "14",
		"SELECT * FROM generate_series(5, 6) WITH ORDINALITY ORDER BY 1", "5,1; 6,2",
		"SELECT substring(name FOR 2), overlay(name PLACING '--' FROM 2 FOR 1) FROM people WHERE id = 1", "an,a--n",
		"SELECT name FROM people WHERE name LIKE ANY (ARRAY['a%', '%y']) ORDER BY 1", "ann; cy",
		"SELECT name FROM people WHERE name NOT ILIKE ALL ('A%', '%Y') ORDER BY 1", "bob; dee",
		"SELECT 1 FROM people WHERE name LIKE ANY (tags)", "150: line 1, column 43: write the patterns out…",
		"SELECT ARRAY(SELECT id FROM people WHERE id < 0)", "150: line 1, column 8: ARRAY(SELECT x ...) is not supported…",
	)
}

func TestARowIsNullIfAllItsValuesAre(t *testing.T) {
	market(t).expect(t,
		"SELECT (a, b) IS NULL, ROW(a, b) IS NOT NULL, NOT (a, b) IS NULL FROM (VALUES (1, 1), (2, NULL), (NULL, NULL)) v(a, b) ORDER BY a",
		"false,true,true; false,false,true; true,false,false",
		"SELECT (1, 2)", "700: a row such as (a, b) is no value…",
	)
}

func TestAnAliasInWhere(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT amount * 2 AS twice FROM sales WHERE twice > 10", "14",
		"SELECT amount * 2 AS amount FROM sales WHERE amount > 5", "14",
		"SELECT (SELECT MAX(rate) FROM rates r WHERE r.buyer = s.buyer) AS best FROM sales s WHERE best < 4", "3",
		"SELECT SUM(amount) AS total FROM sales WHERE total > 1", "150: sum(amount) cannot stand in WHERE…",
	)
}

func TestCountingTheRowsOfOneTable(t *testing.T) {
	market(t).expect(t,
		"SELECT COUNT(p.*) FROM people p LEFT JOIN sales s ON p.id = buyer", "5",
		"SELECT COUNT(s.*) FROM people p LEFT JOIN sales s ON p.id = buyer", "700: an outer join may find no row of s…",
		"SELECT COUNT(p.*) OVER () FROM people p JOIN rates r ON p.id = r.buyer RIGHT JOIN sales s ON p.id = s.buyer", "700: an outer join may find no row of p…",
		"SELECT COUNT(nobody.*) FROM people", "710: nobody.* names no table of this query",
	)
}

func TestDerivedAggregates(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT regr_count(y, x), regr_avgx(y, x), regr_avgy(y, x), regr_sxx(y, x), regr_syy(y, x), regr_sxy(y, x), regr_r2(y, x), weighted_avg(y, x) "+
			"FROM (VALUES (2, 1), (6, 3), (NULL, 5), (7, NULL)) v(y, x)", "2,2,4,2,8,4,1,5",
		"SELECT regr_count(id, buyer) FILTER (WHERE id < 0), regr_sxx(id, buyer) FILTER (WHERE id < 0), regr_r2(id, 1), regr_r2(1, id) FROM sales", "0,<nil>,<nil>,1",
		"SELECT regr_count(id, buyer) OVER (ORDER BY id DESC) FROM sales ORDER BY id", "4; 3; 2; 1; 0",
		"SELECT quantile_cont(amount, [0, 0.5]), percentile_disc(ARRAY[0.2, 1]) WITHIN GROUP (ORDER BY ts DESC) FROM sales", "[1 3],[200 100]",
		"SELECT regr_r2(id) FROM sales", "700: regrr2 takes two arguments…",
		"SELECT entropy(id), COUNT(*) FROM sales", "700: unknown function entropy",
	)
}

func TestListsAsWholes(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT name FROM people WHERE tags = ['b']", "bob",
		"SELECT [1, NULL] = [1, NULL], [1, 2] < [1, NULL], [1] < [1, 0], [2] >= [1.5, 9], [1] = []", "true,true,true,true,false",
		"SELECT p.name, q.name FROM people p JOIN people q ON p.tags[-1:] = q.tags AND p.id < q.id", "ann,bob",
		"SELECT name, (SELECT COUNT(*) FROM people q WHERE q.tags = p.tags) FROM people p WHERE id < 3 ORDER BY 1", "ann,1; bob,1",
		"SELECT name, tags[-1] FROM people WHERE tags @> ['b'] AND tags && ['a'] AND ['a'] <@ tags", "ann,b",
		"SELECT upper(unnest(tags)) AS tag, COUNT(*) FROM people GROUP BY ROLLUP (1) ORDER BY 1", "A,1; B,2; C,1; <nil>,4",
		`SELECT '{a, "b,\"c", NULL}'::TEXT[], '[1.5, 2]'::DOUBLE[], len('{}'::INT[]), NULL::INT[], 2 = ANY ('{1,2}'::INT[])`, `[a b,"c <nil>],[1.5 2],0,<nil>,true`,
		"SELECT '{a,}'::TEXT[]", "700: cast: only a list, or a constant…",
		"SELECT name::TEXT[] FROM people", "700: cast: only a list, or a constant…",
	)
}

func TestCastsToTextAndIntervals(t *testing.T) {
	market(t).expect(t,
		"SELECT 'n=' || amount * 1e7, (amount / 1e4)::TEXT, (amount / 1e6)::TEXT, (amount * 1e16)::TEXT FROM sales WHERE id = 10", "n=50000000.0,0.0005,5e-06,5e+16",
		"SELECT (TIMESTAMP '2024-03-05 10:00:00')::TEXT, concat(TIMESTAMP WITHOUT TIME ZONE '2024-03-05 10:00:00.25')", "2024-03-05 10:00:00,2024-03-05 10:00:00.25",
		"SET dialect=pinot; SELECT CAST(amount * 1e7 AS VARCHAR) FROM sales WHERE id = 10", "5.0E7",
		"SELECT (DATE '2024-01-31' + '1 month'::INTERVAL)::TEXT, (DATE '2024-01-01' + CAST(id || ' hours' AS INTERVAL))::TEXT FROM sales WHERE id = 10",
		"2024-02-29 00:00:00,2024-01-01 10:00:00",
		"SELECT id::INTERVAL FROM sales", "700: cast: a LONG has no unit…",
		"SELECT strftime(DATE '2023-01-01', '%U %W'), strftime(DATE '2024-12-30', '%U %W'), date_trunc('decade', DATE '1999-12-31')::TEXT", "01 00,52 53,1990-01-01",
		"SELECT printf('%d%', 1)", "700: printf: the format has a %…",
		"SELECT printf('%d %s', 1)", "700: printf: the format takes 2 values, but is given 1",
	)
}
