package crosscheck

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/testkit/querygen"
)

// ownRows are filters that all pass just the rows that a table had before withOthers added to it. Some would pass more if
// they followed the query's rules for nulls, lists or operators.
var ownRows = []string{
	"tenant = 'acme'",
	"TENANT NOT IN ('zeta', 'beta')",
	"NOT (upper(tenant) IN ('ZETA', 'BETA'))",
	"id >= 0",
	"tenant || secret NOT LIKE '%eta%'",
	"tenant = 'acme' OR secret = 'none'",
	"coalesce(tenant, 'zeta') NOT LIKE '_eta' AND id / 2 >= 0",
	"NOT arrayLength(teams) <> 1",
}

var hiddenFields = []format.Field{field("tenant", format.String), field("secret", format.String), list("teams", format.String)}

// withOthers returns a table with hidden columns, and with rows of other tenants among its own. Those have negative ids.
// Of the table's three segments, the last has none of them.
func withOthers(t querygen.Table) querygen.Table {
	mixed := querygen.Table{Name: t.Name, Schema: &format.Schema{Fields: slices.Concat(t.Schema.Fields, hiddenFields)}}
	mixed.Rows = vector.NewBatch(mixed.Schema)
	r, n := rand.New(rand.NewPCG(3, uint64(t.Rows.Len()))), t.Rows.Len()
	add := func(tenant format.Value, teams int, row func() int) {
		for i, source := range t.Rows {
			if n > 0 {
				mixed.Rows[i].AppendRow(source, row())
				continue
			}
			mixed.Rows[i].Append(t.Schema.Fields[i].NullDefault())
			if source.Multi {
				mixed.Rows[i].EndRow(false)
			}
		}
		hidden := mixed.Rows[len(t.Rows):]
		hidden[0].Append(tenant)
		hidden[1].Append(text(fmt.Sprint("s", r.IntN(50))))
		for range teams {
			hidden[2].Append(text("team"))
		}
		hidden[2].EndRow(false)
	}
	addOther := func() {
		tenants := []format.Value{text("zeta"), text("beta"), {Null: true, Text: "null"}}
		add(tenants[r.IntN(3)], 2*r.IntN(2), func() int { return r.IntN(n) })
		last := mixed.Rows.Len() - 1
		mixed.Rows[0].Ints[last] = int64(-1 - last)
	}
	addOther()
	for row := range n {
		for row < max(n-30, n/2) && r.IntN(2) == 0 {
			addOther()
		}
		add(text("acme"), 1, func() int { return row })
	}
	return mixed
}

// sharedLayouts stores tables with the rows of others in every way, and also sorted by tenant.
func sharedLayouts(dialect string, own []querygen.Table, tree index.StarTreeOptions) []*layout {
	var tables []querygen.Table
	for _, t := range own {
		tables = append(tables, withOthers(t))
	}
	all := newLayouts(dialect, tables, tree, "id")
	sorted := &layout{name: "sorted by tenant", engine: all[0].engine, tables: map[string]table{}}
	for _, t := range tables {
		stored := all[0].tables[t.Name]
		stored.layout, stored.segments = sorted, []segment.Snapshot{{Source: sealed(t.Schema, t.Rows, index.Options{SortedColumn: "tenant"})}}
		sorted.tables[t.Name] = stored
	}
	return append(all, sorted)
}

// filteredUser sees of each table the rows that pass a filter.
func filteredUser(filter string, tables []querygen.Table, hidden ...string) *engine.User {
	user := &engine.User{Name: "acme", Policies: map[string]*engine.Policy{}}
	for _, t := range tables {
		user.Policies[t.Name] = &engine.Policy{Filter: must(sql.ParseExpr(filter)), Hidden: hidden}
	}
	return user
}

func (c catalog) askAs(user *engine.User, query string) (answer, error) {
	ctx := context.Background()
	return answerOf(c.engine.Run(ctx, engine.Request{SQL: query, User: user}, c).Collect(ctx))
}

// checkIsolation compares what a filtered user gets from shared tables with what anyone gets from that user's rows alone.
func checkIsolation(t *testing.T, own []querygen.Table, alone *layout, shared []*layout, draw func(n int) querygen.Query) {
	everything := "SELECT * FROM " + own[len(own)-1].Name + " LIMIT 100000"
	failures := 0
	check := func(q querygen.Query, stored *layout, filter string) {
		want, errAlone := alone.ask(q.SQL)
		got, err := catalog{layout: stored}.askAs(filteredUser(filter, own, "tenant", "SECRET", "teams"), q.SQL)
		if diff := difference(got, want, q.Ordered); err != nil || errAlone != nil || diff != "" {
			failures++
			t.Errorf("%s, filter %s: %s (errors: %v, %v)\n%s", stored.name, filter, diff, err, errAlone, q.SQL)
		}
	}
	for i, filter := range ownRows {
		check(querygen.Query{SQL: everything}, shared[i%len(shared)], filter)
	}
	for n := *first; n < *first+*queries && failures < *maxFailures; n++ {
		check(draw(n), shared[n%len(shared)], ownRows[n%len(ownRows)]) // seven layouts and eight filters, so all pairs come
	}
	if all, _ := shared[0].ask(everything); len(all) < 3*own[len(own)-1].Rows.Len()/2 {
		t.Errorf("with the rows of others, the table has only %d", len(all))
	}
}

func TestAFilteredUserGetsWhatATableOfTheirOwnGives(t *testing.T) {
	t.Parallel()
	tree := starTree([]string{"tenant", "color", "grade", "k", "ok"}, "n", "ratio", "id")
	checkIsolation(t, querygen.Tables, layouts()[0], sharedLayouts("standard", querygen.Tables, tree), querygen.Generate)
}

func TestAFilteredUserGetsWhatATableOfTheirOwnGivesInPinotsDialect(t *testing.T) {
	t.Parallel()
	own := []querygen.Table{{Name: "t", Schema: schema, Rows: rows}}
	shared := sharedLayouts("pinot", own, starTree([]string{"tenant", "colour", "grade", "batch", "ok"}, "cost", "weight", "id"))
	for _, l := range shared {
		l.tables["grades"] = pinotLayouts()[0].tables["grades"]
	}
	checkIsolation(t, own, pinotLayouts()[0], shared, func(n int) querygen.Query {
		q := generate(n)
		return querygen.Query{SQL: q.ours, Ordered: q.ordered}
	})
}
