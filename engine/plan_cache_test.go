package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/sql"
)

// cacheCheck asks each request of an engine that keeps plans, and of one that does not.
type cacheCheck struct {
	*testing.T
	catalog           *testCatalog
	caching, uncached *Engine
}

func newCacheCheck(t *testing.T, catalog *testCatalog) *cacheCheck {
	c := &cacheCheck{T: t, catalog: catalog, caching: catalog.engine, uncached: New(catalog.engine.options)}
	c.uncached.plans.limit = 0
	return c
}

func (c *cacheCheck) planFor(request Request) *cachedPlan {
	q := &query{engine: c.caching, info: QueryInfo{SQL: request.SQL}, user: nobody}
	if request.User != nil {
		q.user = request.User
	}
	return q.findPlan(request)
}

func (c *cacheCheck) outcome(e *Engine, request Request) string {
	r := e.Run(context.Background(), request, c.catalog)
	defer r.Release()
	if err := r.Err(); err != nil {
		return fmt.Sprint(err, r.Exceptions[0].Pos)
	}
	return fmt.Sprint(slices.Collect(r.Rows()), r.columns, r.labels, fmt.Sprintf("%v", r.roles), r.zone, r.Warnings, r.filtered)
}

// ask compares the answers, and reports whether the query left its plan as it found it.
func (c *cacheCheck) ask(request Request) (reused bool) {
	c.Helper()
	request.Options += ";maxExecutionThreads=1" // so that rows without an order come in the same one
	before := c.planFor(request)
	got, want := c.outcome(c.caching, request), c.outcome(c.uncached, request)
	if got != want {
		c.Errorf("%s\nwith %s\n got %.500s\nwant %.500s", request.SQL, request.Options, got, want)
	}
	return before != nil && before == c.planFor(request)
}

var literalPattern = regexp.MustCompile(`'[^']*'|\b\d+(\.\d+)?\b`)

// withOtherLiterals changes some of a query's, wherever they stand.
func withOtherLiterals(r *rand.Rand, text string) string {
	all := literalPattern.FindAllString(text, -1)
	return literalPattern.ReplaceAllStringFunc(text, func(literal string) string {
		n, err := strconv.Atoi(literal)
		switch {
		case r.IntN(len(all)) > 0:
			return literal
		case r.IntN(4) == 0:
			return pick(r, pick(r, all...), "0", "1.5", "3000000000", "99999999999999999999", "''", "'7'", "'it''s'")
		case err == nil:
			return strconv.Itoa(n/2 + r.IntN(n+2))
		}
		return strings.Replace(literal, "1", strconv.Itoa(r.IntN(10)), 1)
	})
}

func TestCachedPlansAnswerAsFreshOnes(t *testing.T) {
	schema := new(format.Schema)
	for _, column := range randomColumns {
		schema.Fields = append(schema.Fields, format.Field{Name: column.name, Type: column.kind, Multi: column.multi, Nullable: true})
	}
	asked, reused := 0, 0
	for seed := range *seeds / 3 {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		g := generator{Rand: r, rows: randomRows(r, 600)}
		c := newCacheCheck(t, layOut(t, r, schema, g.rows))
		for range 80 {
			first := Request{SQL: g.question().sql, Options: pick(r, "dialect=pinot", "dialect=standard", "enableNullHandling=true")}
			c.ask(first)
			for range 6 {
				next := Request{SQL: withOtherLiterals(r, first.SQL), Options: first.Options}
				asked++
				if c.ask(next) && next != first {
					reused++
				}
			}
		}
	}
	if reused < asked/20 {
		t.Errorf("only %d of %d queries used the plan of another", reused, asked)
	}
}

func newSalesCheck(t *testing.T) *cacheCheck {
	catalog := newTestCatalog(Options{Dialect: "standard"})
	c := newCacheCheck(t, catalog)
	c.define("id INT, shop STRING, price DOUBLE, at TIMESTAMP", "1,a,1.5,1000; 2,a,2.5,2000; 3,b,4,86400000; 4,,8,")
	return c
}

func (c *cacheCheck) define(columns, rows string) {
	schema := parseSchema(c, columns)
	c.catalog.add("sales", schema, sealed(c, schema, parseRows(c, schema, rows), index.Options{}))
}

func TestWhichQueriesShareAPlan(t *testing.T) {
	for _, test := range []struct {
		text, first, second string
		shared              bool
	}{
		{"SELECT id FROM sales WHERE id = @ ORDER BY id LIMIT 5", "1", "22", true},
		{"SELECT id FROM sales WHERE shop IN (@) AND id BETWEEN 1 AND 3 LIMIT 5", "'a', 'c'", "'b', 'it''s'", true},
		{"SELECT shop, SUM(price) / COUNT(*) AS a FROM sales WHERE shop LIKE @ GROUP BY shop ORDER BY a", "'a%'", "'_'", true},
		{"SELECT COUNT(*) FILTER (WHERE id > 1) FROM sales WHERE at < TIMESTAMP @", "'1970-01-01 01:00:00'", "'1971-01-01'", true},
		{"SELECT COUNT(*) FROM sales WHERE at < TIMESTAMP @", "'1970-01-01'", "'no time'", true},
		{"SELECT COUNT(*) FROM sales WHERE shop = @ AND id = 'x'", "'a'", "'longer'", false},
		{"SELECT COUNT(*) FROM sales WHERE id = @", "1", "1.5", false},
		{"SELECT COUNT(*) FROM sales WHERE id = @", "1", "3000000000", false},
		{"SELECT COUNT(*) FROM sales WHERE id = -@", "1", "2", false},
		{"SELECT id FROM sales WHERE id > 0 ORDER BY id LIMIT @", "1", "2", false},
		{"SELECT id + @ FROM sales WHERE id > 0 ORDER BY 1", "1", "2", false},
		{"SELECT COUNT(*) FROM sales WHERE id = 1 AND shop = 'a' OR id = @ AND shop = 'b'", "1", "3", false},
		{"SELECT COUNT(*) FROM sales WHERE id IN (SELECT id FROM sales WHERE price > @)", "1", "3", false},
		{"WITH sales AS (SELECT * FROM sales) SELECT COUNT(*) FROM sales WHERE id > @", "1", "3", false},
		{"SELECT shop FROM sales WHERE id > 0 GROUP BY shop HAVING COUNT(*) > @ ORDER BY 1", "0", "1", false},
		{"SET spillThresholdBytes = 1; SELECT shop, COUNT(*) FROM sales WHERE id > @ GROUP BY 1 ORDER BY 1", "0", "1", false},
	} {
		c := newSalesCheck(t)
		c.ask(Request{SQL: strings.Replace(test.text, "@", test.first, 1)})
		if c.ask(Request{SQL: strings.Replace(test.text, "@", test.second, 1)}) != test.shared {
			t.Errorf("%s with %s and %s: want shared = %v", test.text, test.first, test.second, test.shared)
		}
	}
}

func TestCachedPlansFollowTheTable(t *testing.T) {
	c := newSalesCheck(t)
	for _, table := range [][2]string{
		{"id INT, price DOUBLE", "1,1.5; 2,2.5"}, {"id INT, price DOUBLE", "7,3"}, {"id INT, price STRING", "1,x"},
		{"price INT, id LONG, more INT", "5,6,7"}, {"id INT", "1"},
	} {
		c.define(table[0], table[1])
		c.ask(Request{SQL: "SELECT * FROM sales WHERE id > 0 ORDER BY id"})
		c.ask(Request{SQL: "SELECT MAX(price) FROM sales WHERE id > 0"})
	}
	delete(c.catalog.tables, "sales")
	c.ask(Request{SQL: "SELECT * FROM sales WHERE id > 0 ORDER BY id"})
}

func TestCachedPlansFollowTheUserAndTheOptions(t *testing.T) {
	c := newSalesCheck(t)
	limited := func(filter string, hidden ...string) *User {
		condition, err := sql.ParseExpr(filter)
		if err != nil {
			t.Fatal(err)
		}
		return &User{Name: filter, Policies: map[string]*Policy{"sales": {Filter: condition, Hidden: hidden}}}
	}
	a, b := limited("shop = 'a'"), limited("shop = 'b'")
	elsewhere := &User{Name: "other", Policies: map[string]*Policy{"other": {}}}
	for _, text := range []string{
		"SELECT * FROM sales WHERE id > 0 ORDER BY id", "SELECT SUM(price) / 2 FROM sales", "SELECT $docId FROM sales LIMIT 9",
		"SELECT CAST(at AS DATE), 7 / 2, shop FROM sales WHERE at < '1970-01-02' OR shop = 'null' ORDER BY id",
	} {
		for _, user := range []*User{nil, elsewhere, a, b, limited("true", "price"), limited("id = 4", "shop"), a, nil} {
			c.ask(Request{SQL: text, User: user})
		}
		for _, options := range []string{"dialect=pinot", "timeZone=Asia/Tokyo", "maxRows=1", "columnRoles=true", ""} {
			c.ask(Request{SQL: text, Options: options})
			c.ask(Request{SQL: text, Options: options, MultiStage: true})
		}
	}
	c.ask(Request{SQL: "SELECT SUM(id) FROM sales", User: a})
	if !c.ask(Request{SQL: "SELECT SUM(id) FROM sales", User: b}) {
		t.Error("users with different filters do not share a plan")
	}
}

func TestCachedPlansReadTheClockAgain(t *testing.T) {
	c := newSalesCheck(t)
	for _, text := range []string{
		"SELECT NOW() FROM sales LIMIT 1", "SELECT MAX(NOW()) FROM sales", "SELECT CASE WHEN COUNT(*) > 0 THEN NOW() END FROM sales",
	} {
		for range 3 {
			before := time.Now().Truncate(time.Millisecond)
			reply := c.catalog.ask(text)
			if now := slices.Collect(reply.Rows())[0][0].(time.Time); now.Before(before) {
				t.Errorf("%s gives %v at %v", text, now, before)
			}
			for after := time.Now(); time.Since(after) < time.Millisecond; {
			}
		}
	}
}

func TestACachedPlanGivesWayToALargeResult(t *testing.T) {
	catalog := newTestCatalog(Options{Dialect: "standard"})
	schema := parseSchema(t, "id LONG")
	rows := parseRows(t, schema, "0")
	for id := range int64(140_000) {
		rows[0].Ints = append(rows[0].Ints, id+1)
	}
	catalog.add("t", schema, consuming(t, schema, rows, index.Options{}))
	for _, below := range []int{5, 6, 135_000, 7} {
		reply := catalog.ask(fmt.Sprint("SELECT id FROM t WHERE id < ", below))
		if reply.Err() != nil || reply.rows.Len() != below {
			t.Errorf("%d rows and %v, want %d", reply.rows.Len(), reply.Err(), below)
		}
	}
}

func TestACachedPlanGivesWayToManyGroups(t *testing.T) {
	catalog := newTestCatalog(Options{Dialect: "standard"})
	schema := parseSchema(t, "id LONG, kind LONG")
	rows := parseRows(t, schema, "0,0")
	for id := range int64(2_000_000) {
		rows[0].Ints, rows[1].Ints = append(rows[0].Ints, id+1), append(rows[1].Ints, id%7)
	}
	catalog.add("t", schema, consuming(t, schema, rows, index.Options{})).info.Local = true
	const text = "SET maxExecutionThreads = 1; SELECT id, kind, COUNT(*) FROM t WHERE id > %d GROUP BY 1, 2 ORDER BY 1 LIMIT 1"
	catalog.expect(t, fmt.Sprintf(text, 1_999_999), "2000000,1,1", fmt.Sprintf(text, 0), "1,0,1")
	if len(catalog.engine.plans.plans) > 0 {
		t.Error("the plan is kept, or the groups were too few for this test")
	}
}

func TestQueriesShareCachedPlansAtOnceAndWithinALimit(t *testing.T) {
	c := newSalesCheck(t)
	c.caching.plans.limit = 400 << 10
	var running sync.WaitGroup
	for worker := range 4 {
		running.Go(func() {
			for n := range 200 {
				const text = "SELECT shop, SUM(price) * 2 FROM sales WHERE id > %d GROUP BY 1 HAVING COUNT(*) > 0 ORDER BY 2 LIMIT %d"
				c.ask(Request{SQL: fmt.Sprintf(text, (worker+n)%4, n/4)})
			}
		})
	}
	running.Wait()
	if cache := &c.caching.plans; cache.bytes > cache.limit || len(cache.plans) == 0 || len(cache.plans) >= 50 {
		t.Errorf("%d plans of %d bytes are kept", len(cache.plans), cache.bytes)
	}
}
