package engine

import (
	"context"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/timefmt"
	"github.com/gamaydb/gamay/internal/timespan"
)

func TestLookUpFindsOnlyEqualKeys(t *testing.T) {
	c := newTestCatalog(Options{})
	facts, names := parseSchema(t, "exact BIG_DECIMAL, text STRING, n LONG"), parseSchema(t, "id INT, flag BOOLEAN, name STRING")
	c.add("facts", facts, sealed(t, facts, parseRows(t, facts, "1,2,1; 1.5,2.5,2; 2.00,x,0"), index.Options{}))
	rows := sealed(t, names, parseRows(t, names, "1,true,one; 2,false,two"), index.Options{})
	c.add("byid", names, rows).keyedBy("id")
	c.add("byflag", names, rows).keyedBy("flag")
	c.expect(t,
		"SELECT lookUp('byid', 'name', 'id', exact) FROM facts", "one; null; two",
		"SELECT lookUp('byid', 'name', 'id', text) FROM facts", "two; null; null",
		"SELECT lookUp('byflag', 'name', 'flag', n) FROM facts", "one; null; two",
		// These filters are no constants, and yet read no column.
		"SELECT COUNT(*) FROM facts WHERE lookUp('byid', 'name', 'id', 1) = 'one'", "3",
		"SELECT COUNT(*) FROM facts WHERE lookUp('byid', 'id', 'id', 1) > 1", "0",
		"SELECT 7 WHERE lookUp('byid', 'flag', 'id', 1)", "7",
	)
}

func TestAnAggregateComputesOnlyTheRowsOfItsFilter(t *testing.T) {
	c := newTestCatalog(Options{})
	schema := parseSchema(t, "tags STRING[], text STRING, valid BOOLEAN")
	schema.Fields[2].Default = format.Value{Type: format.Boolean, Int: 1}
	c.add("t", schema, sealed(t, schema, parseRows(t, schema, "a|b,1,true; a,x,false; b|c,20,; c|a,300,true"), index.Options{}))
	const nulls = "SET enableNullHandling=true; "
	c.expect(t,
		"SELECT SUM(CAST(text AS INT)) FILTER (WHERE valid) FROM t", "321",
		nulls+"SELECT SUM(CAST(text AS INT)) FILTER (WHERE valid) FROM t", "301",
		"SELECT tags, SUM(CAST(text AS INT)) FILTER (WHERE valid) FROM t GROUP BY tags", "a,301; b,21; c,320",
		nulls+"SELECT tags, SUM(CAST(text AS INT)) FILTER (WHERE valid) FROM t GROUP BY tags", "a,301; b,1; c,300",
	)
}

func TestANullDecimalCountsAsZeroWithoutNullHandling(t *testing.T) {
	c := newTestCatalog(Options{})
	schema := parseSchema(t, "price BIG_DECIMAL")
	c.add("t", schema, sealed(t, schema, parseRows(t, schema, "1.5; 2"), index.Options{}))
	c.expect(t,
		"SELECT SUM(x), COUNT(*) FROM (SELECT NULL AS x FROM t UNION ALL SELECT price FROM t)", "3.5,4",
		"SELECT SUM((SELECT price FROM t WHERE price > 9)) FROM t", "0",
	)
}

// splitTable scans its rows in two halves, as a hybrid table does.
type splitTable struct {
	*testTable
	field *format.Field
	times timespan.Set // of one half
}

func (s splitTable) Table(string) (Table, error) { return s, nil }
func (s splitTable) TableNames() []string        { return nil }

func (s splitTable) Scan(ctx context.Context, scan *Scan) (all Gathered, err error) {
	column := &timespan.Column{Field: s.field, Format: timefmt.EpochMillis, Millis: func(v format.Value) (int64, error) { return v.Int, nil }}
	for _, times := range []timespan.Set{s.times, s.times.Complement()} {
		half := scan.Restrict(Restriction{Column: column, Times: times})
		some, err := s.testTable.Scan(ctx, half)
		if err != nil {
			return all, err
		}
		all.Partials = append(all.Partials, some.Partials...)
	}
	return all, nil
}

func TestABoundaryChangesNoAnswer(t *testing.T) {
	for _, nullTime := range []format.Value{{}, {Type: format.Long, Int: 2}, {Type: format.Long, Int: 9}} {
		c := newTestCatalog(Options{})
		schema := parseSchema(t, "time LONG, n INT, text STRING, flags BOOLEAN[]")
		schema.Fields[0].Default = nullTime
		rows := parseRows(t, schema, "1,1,true,true; 2,2,x,false|true; 3,0,1,false; ,1,false,")
		split := splitTable{c.add("t", schema, sealed(t, schema, rows, index.Options{})), &schema.Fields[0], timespan.Set{timespan.Through(2)}}
		for _, options := range []string{"", "SET enableNullHandling=true; "} {
			for _, where := range []string{"", "WHERE n", "WHERE text", "WHERE flags", "WHERE n > 0", `WHERE "time" IS NULL`} {
				query := options + "SELECT COUNT(*) FROM t " + where
				got := c.engine.Run(context.Background(), Request{SQL: query}, split)
				if err := got.Err(); err != nil {
					t.Errorf("%s: %v", query, err)
				} else if n, want := got.rows[0].Ints[0], c.ask(query).rows[0].Ints[0]; n != want {
					t.Errorf("%s counts %d rows in halves, and %d whole", query, n, want)
				}
				got.Release()
			}
		}
	}
}

func TestPercentileEstKeepsExtremesInOrder(t *testing.T) {
	c := newTestCatalog(Options{})
	schema := parseSchema(t, "x LONG, y INT")
	c.add("t", schema, sealed(t, schema, parseRows(t, schema, "0,0; 6,2; -1,0; 9223372036854775807,1"), index.Options{}))
	c.expect(t,
		"SELECT percentileEst(x / y, 100) FROM t", "9223372036854775807", // NaN
		"SELECT percentileEst(x / y, 25) FROM t", "3",
		"SELECT percentileEst(x / y, 0) FROM t", "-9223372036854775808",
		"SELECT percentileEst(x, 100) FROM t", "9223372036854775807",
	)
}
