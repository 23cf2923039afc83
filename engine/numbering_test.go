package engine

import (
	"fmt"
	"testing"

	"github.com/gamaydb/gamay/engine/ordinal"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
)

// TestManyValuesAcrossSegments compares answers by ordinals with those of consuming segments, which hash.
func TestManyValuesAcrossSegments(t *testing.T) {
	schema := parseSchema(t, "user LONG, name STRING, region INT, amount INT")
	options := index.Options{Columns: map[string]index.ColumnOptions{"user": {Inverted: true}}}
	var closed, open []segment.Snapshot
	for part := range int64(3) {
		rows := vector.NewBatch(schema)
		for i := range int64(80_000) {
			user := (i*7919+part)%40_009 + 15_000*part
			for c, v := range []format.Value{{Int: user * 1_000_003}, {Text: fmt.Sprint("u", user)}, {Int: i % 7}, {Int: i % 1013}} {
				rows[c].Append(v)
			}
		}
		closed, open = append(closed, sealed(t, schema, rows, options)), append(open, consuming(t, schema, rows, options))
	}
	c := newTestCatalog(Options{})
	c.add("hashed", schema, open...)
	c.add("sealed", schema, closed...)
	c.add("mixed", schema, closed[0], open[1], closed[2])
	c.add("apart", schema).servers = [][]segment.Snapshot{closed[:2], closed[2:]}
	c.add("remote", schema, closed...).remote = true
	for _, query := range []string{
		"SELECT user, SUM(amount), COUNT(*) FROM %s WHERE region <> 2 GROUP BY user ORDER BY 2 DESC LIMIT 50",
		"SELECT COUNT(*), SUM(n), MIN(name) FILTER (WHERE n < 0) FROM (SELECT name, MAX(amount) AS n FROM %s WHERE amount > 500 GROUP BY name)",
		"SELECT region, COUNT(DISTINCT user), COUNT(DISTINCT name) FROM %s WHERE amount <> 9 GROUP BY region",
		"SELECT amount, COUNT(DISTINCT user) FROM %s GROUP BY amount ORDER BY 2 DESC",
	} {
		want := c.answer(fmt.Sprintf(query, "hashed"))
		for _, table := range []string{"sealed", "sealed", "mixed", "apart", "remote"} {
			c.expect(t, fmt.Sprintf(query, table), want)
		}
	}
	c.add("twice", schema, closed[0], closed[1], closed[0])
	c.expect(t, "SELECT COUNT(DISTINCT user), COUNT(*) FROM twice", "55009,240000")
	for _, name := range []string{"user", "name"} {
		if m := c.engine.ordinals.Find(ordinal.Column{Table: "sealed", Name: name}, nil); m == nil || m.Values.Len() != 70_009 {
			t.Errorf("column %s has no numbering of its 70,009 values", name)
		}
	}
}

func TestValuesAreHashedIfTheirNumberingWouldNotFit(t *testing.T) {
	schema := parseSchema(t, "name STRING")
	rows := vector.NewBatch(schema)
	for i := range 33_000 {
		rows[0].Append(format.Value{Text: fmt.Sprint("u", i)})
	}
	c := newTestCatalog(Options{Memory: 12 << 20})
	table := c.add("t", schema)
	for range 50 {
		table.servers[0] = append(table.servers[0], sealed(t, schema, rows, index.Options{}))
	}
	c.expect(t, "SET maxExecutionThreads=1; SELECT COUNT(DISTINCT name) FROM t", "33000")
}
