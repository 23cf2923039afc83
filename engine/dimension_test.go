package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/index"
)

func (c *testCatalog) addDimension(t *testing.T, name, columns string, key []string, segments ...string) *testTable {
	schema := parseSchema(t, columns)
	table := c.add(name, schema)
	for _, rows := range segments {
		table.servers[0] = append(table.servers[0], sealed(t, schema, parseRows(t, schema, rows), index.Options{}))
	}
	return table.keyedBy(key...)
}

func TestLookUpReadsAColumnOnceForEachVersion(t *testing.T) {
	c := shop(t)
	c.tables["orders"].remote = true
	const name = "SELECT lookUp('customers', 'name', 'key', customer) FROM orders WHERE id = 2"
	c.expect(t, name, "Bo", name, "Bo")
	kept := c.engine.DimensionBytes()
	if reads := c.tables["customers"].reads.Load(); reads != 1 || kept == 0 || c.engine.memory.Used() != int64(kept) {
		t.Errorf("%d reads keep %d bytes, of which %d are counted", reads, kept, c.engine.memory.Used())
	}
	c.addDimension(t, "customers", "key LONG, name STRING", []string{"key"}, "10,Ada; 20,Cy")
	c.expect(t, name, "Cy")
	if c.engine.DimensionBytes() != kept {
		t.Errorf("the new version keeps %d bytes, and the old one %d", c.engine.DimensionBytes(), kept)
	}
	c.engine.ForgetDimension("customers")
	if c.engine.memory.Used() != 0 {
		t.Errorf("%d bytes are still counted", c.engine.memory.Used())
	}
}

func TestLookUpByKeys(t *testing.T) {
	c := shop(t)
	c.tables["orders"].remote = true
	c.addDimension(t, "rates", "city STRING, customer INT, rate INT, tags STRING[]", []string{"city", "customer"},
		"Oslo,10,1,x|y; Rome,20,2,z; Rome,,8,z", "Rome,20,3,w; Lima,30,,")
	c.addDimension(t, "none", "id INT, name STRING", []string{"id"})
	const rate, nulls = "lookUp('rates', 'RATE', 'customer', customer, 'City', city)", "SET enableNullHandling=true; "
	c.expect(t,
		"SELECT "+rate+" FROM orders", "1; 3; 1; -2147483648; -2147483648",
		nulls+"SELECT "+rate+" FROM orders", "1; 3; 1; <nil>; <nil>",
		"SELECT lookUp('rates', 'tags', 'city', city, 'customer', customer) FROM orders LIMIT 2", "[x y]; [w]",
		nulls+"SELECT SUM("+rate+") FROM (SELECT * FROM orders)", "5",
		"SELECT lookUp('rates', 'rate', 'city', 'Rome', 'customer', MAX(customer)) FROM orders WHERE id < 3", "3",
		"SELECT city FROM orders GROUP BY city, customer HAVING "+rate+" > 0 ORDER BY "+rate+" DESC", "Rome; Oslo",
		"SELECT SUM(lookUp('rates', 'rate', 'city', 'Rome', 'customer', 20)) FROM orders", "15",
		"SELECT lookUp('none', 'name', 'id', id) FROM orders LIMIT 1", "null",
		"EXPLAIN PLAN FOR SELECT id FROM orders WHERE "+rate+" = 3", "BROKER_REDUCE…",
		"SELECT lookUp('rates', 'rate', 'city', city, 'city', city) FROM orders", "700: lookUp needs the primary key of rates: city, customer",
		"SELECT lookUp('rates', 'rat', 'city', city, 'customer', id) FROM orders", "710: unknown column rat…",
		"SELECT lookUp('rates', city, 'city', city) FROM orders", "700: write lookUp(…",
	)
	if got := c.ask("SELECT " + rate + " FROM orders").Columns()[0].Name; got != "lookup('rates','RATE','customer',customer,'City',city)" {
		t.Errorf("the column is called %s", got)
	}
}

func TestLookUpKeepsWithinItsShareOfMemory(t *testing.T) {
	c := newTestCatalog(Options{Memory: 4 << 20, QueryMemory: 4 << 20})
	for name, n := range map[string]int{"a": 7000, "b": 7000, "large": 20_000} {
		schema, rows := numbers(t, n)
		c.add(name, schema, consuming(t, schema, rows, index.Options{})).keyedBy("id")
	}
	for _, table := range []string{"a", "b", "a"} {
		for _, column := range []string{"name", "code", "small"} {
			c.expect(t, fmt.Sprintf("SELECT lookUp('%s', '%s', 'id', 9) = (SELECT %[2]s FROM a WHERE id = 9)", table, column), "true")
			if kept := c.engine.DimensionBytes(); kept > 1<<20 || c.engine.memory.Used() != int64(kept) {
				t.Fatalf("%d bytes are kept, and %d counted", kept, c.engine.memory.Used())
			}
		}
	}
	got := c.answer("SELECT lookUp('large', 'code', 'id', 9)")
	if !strings.HasPrefix(got, "245: the keys and column code of dimension table large") || !strings.Contains(got, "--query-memory-total") {
		t.Errorf("got %s", got)
	}
}

// changing is a catalog that runs a function after each table that it has found.
type changing struct {
	*testCatalog
	after func(name string)
}

func (c changing) Table(name string) (Table, error) {
	defer c.after(name)
	return c.testCatalog.Table(name)
}

func TestAQueryStartsAgainWhenItsDimensionTableChanges(t *testing.T) {
	c, changed := shop(t), false
	result := c.engine.Run(t.Context(), Request{SQL: "SELECT MAX(id) FROM orders WHERE lookUp('customers', 'name', 'key', customer) = 'Cy'"},
		changing{c, func(name string) {
			if name == "customers" && !changed {
				c.addDimension(t, name, "key LONG, name STRING", []string{"key"}, "30,Cy")
				changed = true
			}
		}})
	defer result.Release()
	if rows := fmt.Sprint(slices.Collect(result.Rows())); rows != "[[4]]" || result.Err() != nil {
		t.Errorf("got %s, %v", rows, result.Err())
	}
}

func TestAColumnIsReadToTheEndThoughItsFirstQueryGivesUp(t *testing.T) {
	c, proceed := shop(t), make(chan struct{})
	d := c.tables["customers"].info.Dimension
	read := d.Read
	d.Read = func(ctx context.Context, scan *Scan) (*Partial, error) {
		<-proceed
		return read(ctx, scan)
	}
	const name = "SELECT lookUp('customers', 'name', 'key', 20)"
	c.expect(t, "SET timeoutMs=20; "+name, "250: …")
	close(proceed)
	c.expect(t, name, "Bo")
	if c.tables["customers"].reads.Load() != 1 {
		t.Errorf("it was read %d times", c.tables["customers"].reads.Load())
	}
}

// BenchmarkLookUp shows that a query's cost does not follow the size of the dimension table.
func BenchmarkLookUp(b *testing.B) {
	for _, n := range []int{100, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			c := newTestCatalog(Options{})
			schema, rows := numbers(b, n)
			c.add("names", schema, consuming(b, schema, rows, index.Options{})).keyedBy("id")
			c.add("facts", schema, consuming(b, schema, rows.Slice(0, 100), index.Options{})).remote = true
			const query = "SELECT COUNT(*) FROM facts WHERE lookUp('names', 'name', 'id', id) = 'name0'"
			if err := c.ask(query).Err(); err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				c.ask(query)
			}
		})
	}
}
