package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
)

// visit is a row whose keys make many groups. A null is -1.
type visit struct{ user, item, place, amount int64 }

const visitCopies = 6

// visitTables adds tables that hold the same visits several times over, and returns one copy of those.
func visitTables(t *testing.T, c *testCatalog) []visit {
	schema := parseSchema(t, "user LONG, item INT, place STRING, amount INT, width INT, tags INT[]")
	r, rows, visits := rand.New(rand.NewPCG(1, 2)), vector.NewBatch(schema), make([]visit, 300_000)
	for i := range visits {
		v := visit{r.Int64N(100_000) << 40, r.Int64N(400_000) - 1000, r.Int64N(5) - 1, r.Int64N(60_000) - 20_000}
		if i%10 == 0 {
			v.item = 7 // enough to fill its narrow total many times
		}
		if i%50 == 1 {
			v.user = int64(i%7) << 40
		}
		if i%3 == 0 {
			v.amount = -1
		}
		visits[i] = v
		rows[0].Append(format.Value{Int: v.user})
		rows[1].Append(format.Value{Int: v.item})
		rows[2].Append(format.Value{Text: strings.Repeat("x", int(max(v.place, 0))), Null: v.place == -1})
		rows[3].Append(format.Value{Int: v.amount, Null: v.amount == -1})
		rows[4].Append(format.Value{Int: v.item % 60_000})
		rows[5].Append(format.Value{Int: 1})
		rows[5].Append(format.Value{Int: 2})
		rows[5].EndRow(false)
	}
	closed := sealed(t, schema, rows, index.Options{Columns: map[string]index.ColumnOptions{"item": {Raw: true}}})
	segments := slices.Repeat([]segment.Snapshot{closed}, visitCopies)
	c.add("sealed", schema, segments...).info.Local = true
	c.add("mixed", schema, append(slices.Clone(segments[1:]), consuming(t, schema, rows, index.Options{}))...).info.Local = true
	return visits
}

func TestManyGroupsAgreeWithAMap(t *testing.T) {
	c := newTestCatalog(Options{Dialect: "standard"})
	visits := visitTables(t, c)
	for _, keys := range []struct {
		list, weight string
		of           func(visit) [3]int64
	}{
		{"item", "item", func(v visit) [3]int64 { return [3]int64{v.item} }},
		{"place, item", "COALESCE(LENGTH(place), -1) + item", func(v visit) [3]int64 { return [3]int64{v.place, v.item} }},
		{
			"user, item % 100 AS rest, place", "(user >> 40) + rest + COALESCE(LENGTH(place), -1)",
			func(v visit) [3]int64 { return [3]int64{v.user >> 40, v.item % 100, v.place} },
		},
	} {
		type totals struct{ rows, known, sum int64 }
		groups := map[[3]int64]totals{}
		for _, v := range visits {
			g := groups[keys.of(v)]
			g.rows += visitCopies
			if v.amount != -1 {
				g.known, g.sum = g.known+visitCopies, g.sum+visitCopies*v.amount
			}
			groups[keys.of(v)] = g
		}
		var summed, byRows, bySum int64
		for key, g := range groups {
			weight := key[0] + key[1] + key[2]
			summed, byRows, bySum = summed+min(g.known, 1), byRows+weight*g.rows, bySum+weight*g.sum
		}
		for _, table := range []string{"sealed", "mixed"} {
			c.expect(t, fmt.Sprintf(`SET maxExecutionThreads = 1;
				SELECT COUNT(*), COUNT(s), SUM((%[1]s) * n), SUM((%[1]s) * s)
				FROM (SELECT %[2]s, COUNT(*) AS n, SUM(amount) AS s FROM %[3]s GROUP BY ALL)`, keys.weight, keys.list, table),
				fmt.Sprintf("%d,%d,%d,%d", len(groups), summed, byRows, bySum))
		}
	}

	pairs, items := map[[2]int64]bool{}, map[int64]bool{}
	for _, v := range visits {
		pairs[[2]int64{v.user, v.item}], items[v.item] = true, true
	}
	users, byUser := map[int64]bool{}, int64(0)
	for _, v := range visits {
		if v.place != 2 {
			users[v.user], byUser = true, byUser+visitCopies*(v.user>>40)*(1+v.item%60_000)
		}
	}
	c.expect(t,
		`SELECT COUNT(*), SUM((user >> 40) * (n + s)) FROM
			(SELECT user, COUNT(*) AS n, SUM(width) AS s FROM mixed WHERE place IS DISTINCT FROM 'xx' GROUP BY user)`,
		fmt.Sprintf("%d,%d", len(users), byUser),
		"SELECT COUNT(DISTINCT item) FROM mixed", fmt.Sprint(len(items)),
		"SELECT SUM(d), SUM(n) FROM (SELECT item, COUNT(DISTINCT user) AS d, COUNT(*) AS n FROM sealed GROUP BY item)",
		fmt.Sprintf("%d,%d", len(pairs), visitCopies*len(visits)),
		"SELECT COUNT(*) FROM (SELECT user, LAG(user) OVER (PARTITION BY item ORDER BY user) AS before FROM sealed) WHERE user <> before",
		fmt.Sprint(len(pairs)-len(items)),
		"SELECT COUNT(*) FROM (SELECT ROW_NUMBER() OVER (PARTITION BY item ORDER BY user) AS r FROM sealed) WHERE r = 1",
		fmt.Sprint(len(items)),
		// One share is then too large for a lane, and others are not.
		`SELECT COUNT(*) FROM (SELECT item, RANK() OVER (PARTITION BY GREATEST(item, 200000) ORDER BY item DESC) AS r FROM sealed)
			WHERE r + 0 = 1`,
		fmt.Sprint(visitCopies*firstOfPartitions(visits, 200_000)),
	)
}

func TestManyGroupsKeepListsAndPinotsNullTests(t *testing.T) {
	c := newTestCatalog(Options{})
	withoutAmount := slices.DeleteFunc(visitTables(t, c), func(v visit) bool { return v.amount != -1 })
	nulls := fmt.Sprint(visitCopies * len(withoutAmount))
	c.expect(t,
		"SET maxExecutionThreads = 1; SELECT SUM(n * tags) = 3 * 1800000 FROM (SELECT tags, COUNT(*) AS n FROM sealed GROUP BY place, item, tags LIMIT 9000000)", "true",
		`SET maxExecutionThreads = 1; SELECT CAST(SUM(n) AS LONG) FROM
			(SELECT COUNT(*) FILTER (WHERE amount IS NULL) AS n FROM sealed GROUP BY place, item LIMIT 9000000)`, nulls,
		`SET spillThresholdBytes = 1; SELECT CAST(SUM(n) AS LONG) FROM
			(SELECT SUM(CASE WHEN amount IS NOT NULL THEN 0 ELSE 1 END) AS n FROM sealed GROUP BY place)`, nulls,
		`SELECT COUNT(*) FROM
			(SELECT COALESCE(amount, 99999) AS a FROM sealed ORDER BY COALESCE(amount, 99999) DESC LIMIT 700000) WHERE a = 99999`, nulls,
	)
}

// firstOfPartitions counts the visits with an item above floor, or with the greatest that is not.
func firstOfPartitions(visits []visit, floor int64) (n int) {
	greatest := int64(0)
	for _, v := range visits {
		if v.item <= floor {
			greatest = max(greatest, v.item)
		}
	}
	for _, v := range visits {
		if v.item >= greatest {
			n++
		}
	}
	return n
}

func TestAValueThatAJoinDropsFailsNoBranchOfAUnion(t *testing.T) {
	c := newTestCatalog(Options{Dialect: "standard"})
	visitTables(t, c)
	plan := c.answer("EXPLAIN SELECT 1 UNION ALL SELECT SUM(amount) FROM sealed JOIN (VALUES ('x'), ('xx')) AS p(name) ON place = name")
	if strings.Contains(plan, "COMBINE_GROUP_BY") || !strings.Contains(plan, "JOIN") {
		t.Errorf("a branch groups before it joins, which may need a second attempt after rows were sent: %s", plan)
	}
}
