package engine

import (
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
)

func TestLookUpFindsOnlyEqualKeys(t *testing.T) {
	c := newTestCatalog(Options{})
	facts, names := parseSchema(t, "exact BIG_DECIMAL, text STRING, n LONG"), parseSchema(t, "id INT, flag BOOLEAN, name STRING")
	c.add("facts", facts, sealed(t, facts, parseRows(t, facts, "1,2,1; 1.5,2.5,2; 2.00,x,0"), index.Options{}))
	rows := sealed(t, names, parseRows(t, names, "1,true,one; 2,false,two"), index.Options{})
	c.add("byid", names, rows).info.LookupKey = []string{"id"}
	c.add("byflag", names, rows).info.LookupKey = []string{"flag"}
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
