package engine

import "testing"

func TestWindowFunctions(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT id, ROW_NUMBER() OVER (PARTITION BY buyer ORDER BY amount DESC) FROM sales ORDER BY 1", "10,2; 11,1; 12,1; 13,1; 14,1",
		"SELECT RANK() OVER w, DENSE_RANK() OVER w, PERCENT_RANK() OVER w, CUME_DIST() OVER w FROM sales WINDOW w AS (ORDER BY buyer) ORDER BY id",
		"1,1,0,0.4; 1,1,0,0.4; 3,2,0.5,0.6; 4,3,0.75,0.8; 5,4,1,1",
		"SELECT NTILE(3) OVER (ORDER BY id), COUNT(*) OVER () FROM sales ORDER BY id", "1,5; 1,5; 2,5; 2,5; 3,5",
		"SELECT COUNT(*) OVER () FROM sales LIMIT 1", "5",
		"SELECT COUNT(*) OVER () FROM sales WHERE id < 0", "",
		"SELECT LAG(id) OVER w, LEAD(id, buyer, -id) OVER w, LAG(buyer, 1, 0.5) OVER w FROM sales WINDOW w AS (ORDER BY id) ORDER BY id",
		"<nil>,11,0.5; 10,12,1.0; 11,14,1.0; 12,-13,2.0; 13,<nil>,9.0",
		"SELECT LAG(tags) OVER w, LAST_VALUE(city) IGNORE NULLS OVER w, NTH_VALUE(name, 2) OVER w FROM people WINDOW w AS (ORDER BY name) ORDER BY name",
		"<nil>,rome,<nil>; [a b],oslo,bob; [b],oslo,bob; <nil>,rome,bob",
		"SELECT SUM(amount) OVER (ORDER BY ts RANGE BETWEEN 20 PRECEDING AND 10 FOLLOWING) FROM sales ORDER BY ts", "5; 10; 5; 4; 7",
		"SELECT SUM(id) OVER (ORDER BY buyer DESC RANGE 1.5 PRECEDING) FROM sales ORDER BY id", "33; 33; 12; 13; 14",
		"SELECT LISTAGG(name, '') OVER (ORDER BY name ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM people ORDER BY name", "annbob; annbobcy; bobcydee; cydee",
		"SELECT COUNT(DISTINCT buyer) OVER w, SUM(10 / (buyer - 1)) FILTER (WHERE buyer = 2) OVER w FROM sales WINDOW w AS (ORDER BY id) ORDER BY id",
		"1,<nil>; 1,<nil>; 2,10; 3,10; 3,10",
		"SELECT SUM(id) OVER (ORDER BY buyer ROWS UNBOUNDED PRECEDING EXCLUDE GROUP), SUM(id) OVER (ORDER BY buyer RANGE UNBOUNDED PRECEDING EXCLUDE TIES), "+
			"SUM(id) OVER (ORDER BY buyer RANGE UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) FROM sales ORDER BY id LIMIT 3", "<nil>,10,11; <nil>,11,10; 21,33,21",
		"SELECT shop, day, sales, SUM(sales) OVER w AS so_far, sales - LAG(sales) OVER w AS change "+
			"FROM (VALUES ('a', 1, 10), ('a', 2, 30), ('a', 3, 20), ('b', 1, 5)) AS t(shop, day, sales) WINDOW w AS (PARTITION BY shop ORDER BY day) ORDER BY shop, day",
		"a,1,10,10,<nil>; a,2,30,40,20; a,3,20,60,-10; b,1,5,5,<nil>",
		"SELECT FIRST(id) OVER w, LAST(id) OVER w, ARRAY_AGG(buyer) OVER w, MEDIAN(id * 0.5) OVER w FROM sales WINDOW w AS (ORDER BY id DESC ROWS 1 PRECEDING) ORDER BY id DESC LIMIT 3",
		"14,14,[<nil>],7; 14,13,[<nil> 9],6.75; 13,12,[9 2],6.25",
		"SELECT buyer, SUM(SUM(amount)) OVER (ORDER BY buyer) FROM sales GROUP BY buyer ORDER BY 1", "1,12; 2,13; 9,15; <nil>,18",
		"SELECT id FROM sales QUALIFY ROW_NUMBER() OVER (PARTITION BY buyer ORDER BY ts DESC) = 1 ORDER BY 1", "11; 12; 13; 14",
		"SELECT DISTINCT ON (buyer) id FROM sales ORDER BY buyer, ts DESC", "11; 12; 13; 14",
		"SELECT buyer FROM sales EXCEPT ALL SELECT id FROM people ORDER BY 1", "1; 9",
		"SELECT name, (SELECT amount FROM sales WHERE buyer = p.id ORDER BY ts DESC LIMIT 1) FROM people p ORDER BY 1", "ann,7; bob,1; cy,<nil>; dee,<nil>",
	)
}

func TestWindowsOverTimesAndLargeNumbers(t *testing.T) {
	const days = " FROM (VALUES (DATE '2024-02-29'), (DATE '2024-03-01'), (DATE '2024-03-31'), (NULL)) v(d) ORDER BY d"
	const hours = " FROM (VALUES (TIMESTAMP '2023-02-28 12:00:00'), (TIMESTAMP '2023-03-30 23:00:00'), (TIMESTAMP '2023-03-31 01:00:00')) v(t) ORDER BY t"
	const large = " FROM (VALUES (9223372036854775806), (9223372036854775807)) v(n) ORDER BY n"
	market(t).expectEverywhere(t,
		"SELECT COUNT(*) OVER (ORDER BY d RANGE INTERVAL '1 month' PRECEDING)"+days, "1; 2; 3; 1",
		"SELECT CAST(MAX(d) OVER (ORDER BY d DESC RANGE INTERVAL '36 hours' PRECEDING) AS STRING)"+days, "2024-03-01; 2024-03-01; 2024-03-31; <nil>",
		"SELECT d - LAG(d, 1, '2024-02-27') OVER (ORDER BY d)"+days, "2; 1; 30; <nil>",
		"SELECT COUNT(*) OVER (ORDER BY t RANGE INTERVAL '1 month' PRECEDING)"+hours, "1; 1; 3",
		"SELECT COUNT(*) OVER (ORDER BY n RANGE BETWEEN CURRENT ROW AND 5 FOLLOWING)"+large, "2; 1",
		"SELECT SUM(n) OVER (ORDER BY n ROWS 9223372036854775807 PRECEDING)"+large, "9223372036854775806; 18446744073709551613",
		"SELECT SUM(x) OVER (ORDER BY n ROWS 1 PRECEDING) FROM (VALUES (1, 1e30), (2, 1e0), (3, 1e0)) v(n, x) ORDER BY n DESC LIMIT 1", "2",
	)
}

func TestMistakesInWindows(t *testing.T) {
	market(t).expect(t,
		"SELECT RANK() FROM sales", "700: rank is a window function, so it needs OVER…",
		"SELECT abs(id) OVER () FROM sales", "700: abs is neither a window function nor an aggregate…",
		"SELECT LAG() OVER () FROM sales", "700: wrong number of arguments: write LAG(…",
		"SELECT LAG(id, 'x') OVER () FROM sales", "700: the offset of LAG or LEAD must be a whole number",
		"SELECT RANK() FILTER (WHERE id > 1) OVER () FROM sales", "700: RANK is no aggregate…",
		"SELECT SUM(id) IGNORE NULLS OVER () FROM sales", "700: sum takes no IGNORE NULLS…",
		"SELECT NTILE(0) OVER () FROM sales", "200: the argument of NTILE must be above 0, and is 0",
		"SELECT NTH_VALUE(id, 0) OVER () FROM sales", "200: the second argument of NTH_VALUE must be above 0, and is 0",
		"SELECT RANK() OVER (ORDER BY tags) FROM people", "700: a window cannot be partitioned or ordered by a multi-value column",
		"SELECT SUM(id) OVER (ROWS -1 PRECEDING) FROM sales", "700: the offset of a frame cannot be negative",
		"SELECT SUM(id) OVER (ROWS NULL PRECEDING) FROM sales", "700: the offset of a frame cannot be null",
		"SELECT SUM(id) OVER (ROWS id PRECEDING) FROM sales", "700: the offset of a frame must be a constant",
		"SELECT SUM(id) OVER (ROWS 1.5 PRECEDING) FROM sales", "700: the offset of a ROWS or GROUPS frame must be a whole number",
		"SELECT SUM(id) OVER (GROUPS 1 PRECEDING) FROM sales", "700: a GROUPS frame needs ORDER BY",
		"SELECT SUM(id) OVER (ORDER BY id, ts RANGE 1 PRECEDING) FROM sales", "700: a RANGE frame with an offset needs exactly one key…",
		"SELECT SUM(id) OVER (ORDER BY name RANGE 1 PRECEDING) FROM people", "700: a RANGE frame with an offset needs a number or a time…",
		"SELECT SUM(id) OVER (ORDER BY id RANGE INTERVAL '1 day' PRECEDING) FROM sales", "700: the offset of a RANGE frame can be an INTERVAL only…",
		"SELECT SUM(id) OVER (ORDER BY now() RANGE INTERVAL '-1 month' PRECEDING) FROM sales", "700: the offset of a frame cannot be negative",
	)
}
