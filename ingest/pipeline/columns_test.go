package pipeline

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// sourceColumns have values that some columns take and others refuse. The first two of each are the tamest.
var sourceColumns = func() []decode.Column {
	floats := func(values ...float64) (bits []int64) {
		for _, f := range values {
			bits = append(bits, int64(math.Float64bits(f)))
		}
		return bits
	}
	instants := func(unit timefmt.Unit, counts ...int64) decode.Column {
		return decode.Column{Like: decode.Value{Kind: decode.Instant, Unit: unit}, Ints: counts}
	}
	decimals := []int64{1250, -99999, 0, 100000, math.MinInt64, math.MaxInt64}
	return []decode.Column{
		{},
		{Like: decode.Value{Kind: decode.Int}, Ints: []int64{7, -3, 0, 1 << 31, math.MinInt64, math.MaxInt64}},
		{Like: decode.Value{Kind: decode.Int}, Ints: []int64{1.7e12, 1.7e12 + 1, earliestTime, latestTime, latestTime + 1}},
		{Like: decode.Value{Kind: decode.Int, Origin: decode.Clock, Unit: timefmt.Milliseconds}, Ints: []int64{1000, 0, 86_399_999}},
		{Like: decode.Value{Kind: decode.Bool}, Ints: []int64{0, 1}},
		{Like: decode.Value{Kind: decode.Number, Scaled: true, Scale: 2}, Ints: decimals},
		{Like: decode.Value{Kind: decode.Number, Scaled: true}, Ints: decimals},
		{Like: decode.Value{Kind: decode.Float64}, Ints: floats(0.1, math.Copysign(0, -1), math.NaN(), math.Inf(1), 1e300)},
		{Like: decode.Value{Kind: decode.Float32}, Ints: floats(float64(float32(0.1)), math.Copysign(0, -1), math.NaN(), math.Inf(-1))},
		instants(timefmt.Days, 19_000, 20_000, 0, -1, math.MaxInt32),
		instants(timefmt.Milliseconds, 1.7e12, 1.7e12+1, 0, -1, math.MaxInt64, math.MinInt64),
		instants(timefmt.Microseconds, 1.7e15, 1.7e15+999, 0, -1, math.MaxInt64, math.MinInt64),
		instants(timefmt.Nanoseconds, 1.7e18, 1.7e18+1999, 0, -1, math.MaxInt64, math.MinInt64),
		{Like: decode.Value{Kind: decode.Text}, Texts: []string{"12", "", "éé", "longer", "2024-02-29", `{"a": 1}`}},
		{Like: decode.Value{Kind: decode.Bytes}, Texts: []string{"\xff", "", "longer"}},
		{Values: []decode.Value{{Kind: decode.Nested, Text: "[1]"}, {}, {Kind: decode.Number, Text: "1e30"}}},
	}
}()

func randomColumn(r *rand.Rand, pool *decode.Column, records int) (c decode.Column) {
	choices := len(pool.Ints) + len(pool.Texts) + len(pool.Values)
	if r.IntN(2) == 0 {
		choices = 2
	}
	picks := make([]uint32, records)
	for i := range picks {
		picks[i] = uint32(r.IntN(max(choices, 1)))
	}
	c.Take(pool, picks)
	if len(c.Ints)+len(c.Texts) > 0 && r.IntN(2) == 0 {
		for range records {
			c.Nulls = append(c.Nulls, r.IntN(2) == 0)
		}
	}
	if r.IntN(4) == 0 {
		c.Otherwise = decode.Value{Kind: decode.Cell, Origin: decode.Folder, Text: "2024"}
	}
	return c
}

func describeBatch(batch vector.Batch) string {
	var text strings.Builder
	for _, v := range batch {
		for row := range v.Len() {
			for i, end := v.Span(row); i < end; i++ {
				fmt.Fprintf(&text, "%#v", v.Value(i))
			}
			fmt.Fprintln(&text, v.IsNull(row))
		}
	}
	return text.String()
}

// tablesWith returns tables with the column v, with each way to treat it.
func tablesWith(t *testing.T, section, spec string) (schema *config.Schema, tables []*config.Table) {
	schema, err := config.ParseSchema(fmt.Appendf(nil, `{"schemaName": "t", %q: [{"name": "v", %s}],
		"metricFieldSpecs": [{"name": "n", "dataType": "LONG"}, {"name": "twice", "dataType": "LONG"}]}`, section, spec))
	if err != nil {
		t.Fatal(spec, err)
	}
	settings := []string{
		`"ingestionConfig": {}`, `"ingestionConfig": {"continueOnError": true}`,
		`"ingestionConfig": {"filterConfig": {"filterFunction": "n < 0"},
			"transformConfigs": [{"columnName": "twice", "transformFunction": "n * 2"}]}`,
	}
	if section == "dateTimeFieldSpecs" {
		const isTime = `"segmentsConfig": {"timeColumnName": "v"}`
		settings = append(settings, isTime, isTime+`, "ingestionConfig": {"segmentTimeValueCheck": false, "continueOnError": true}`)
	}
	for _, members := range settings {
		table, err := config.ParseTable([]byte(`{"tableName": "t_OFFLINE", ` + members + `}`))
		if err != nil {
			t.Fatal(err)
		}
		tables = append(tables, table)
	}
	return schema, tables
}

func TestColumnsGiveTheRowsAndCountsThatRecordsGive(t *testing.T) {
	specs := map[string][]string{"dimensionFieldSpecs": {
		`"dataType": "STRING", "maxLength": 2`, `"dataType": "BYTES", "maxLength": 2`, `"dataType": "LONG", "singleValueField": false`,
		`"dataType": "STRING", "maxLength": 2, "maxLengthExceedStrategy": "ERROR"`, `"dataType": "INT", "defaultNullValue": 5`,
	}, "dateTimeFieldSpecs": {
		`"dataType": "LONG", "format": "EPOCH"`, `"dataType": "LONG", "format": "EPOCH|MICROSECONDS"`, `"dataType": "INT", "format": "EPOCH|DAYS"`,
		`"dataType": "STRING", "format": "SIMPLE_DATE_FORMAT|yyyy-MM-dd"`, `"dataType": "LONG", "format": "EPOCH", "defaultNullValue": 1700000000000`,
		`"dataType": "TIMESTAMP", "format": "TIMESTAMP"`, `"dataType": "TIMESTAMP(6)", "format": "TIMESTAMP"`, `"dataType": "DATE", "format": "TIMESTAMP"`,
	}}
	for name := range strings.FieldsSeq("INT LONG FLOAT DOUBLE BOOLEAN TIMESTAMP TIMESTAMP(6) DATE STRING JSON BYTES BIG_DECIMAL DECIMAL(5,2) DECIMAL(18,0)") {
		specs["dimensionFieldSpecs"] = append(specs["dimensionFieldSpecs"], fmt.Sprintf(`"dataType": %q`, name))
	}
	for section, list := range specs {
		r := rand.New(rand.NewPCG(1, 2))
		for _, spec := range list {
			schema, tables := tablesWith(t, section, spec)
			for number, table := range tables {
				t.Run(fmt.Sprint(spec, number), func(t *testing.T) { compareColumnsWithRecords(t, r, schema, table) })
			}
		}
	}
}

func compareColumnsWithRecords(t *testing.T, r *rand.Rand, schema *config.Schema, table *config.Table) {
	rows, err := NewRows(schema, table, Source{File: true, Typed: true})
	if err != nil {
		t.Fatal(err)
	}
	columns, got, want := rows.Columns(), vector.NewBatch(table.Columns(schema)), vector.NewBatch(table.Columns(schema))
	for trial := range 12 * len(sourceColumns) {
		records, src := 1+r.IntN(4), make([]decode.Column, len(rows.Record.Names))
		src[rows.Record.Want("v")] = randomColumn(r, &sourceColumns[trial%len(sourceColumns)], records)
		src[rows.Record.Want("n")] = randomColumn(r, &sourceColumns[1], records)
		got.Reset()
		want.Reset()
		taken := columns.Fill(got, src, records, messageTime)
		gotCounts := rows.TakeCounts()

		var bad error
		for record := 0; record < records && bad == nil; record++ {
			rows.Record.Reset()
			for slot := range src {
				src[slot].Get(&rows.Record.Values[slot], record, &rows.Record.Arena)
			}
			bad = rows.Append(want, messageTime)
		}
		wantCounts := rows.TakeCounts()
		if bad != nil {
			want.Reset()
			wantCounts = Counts{}
		}
		if taken != (bad == nil) || gotCounts != wantCounts || describeBatch(got) != describeBatch(want) {
			t.Fatalf("%+v\nas columns: %v %+v\n%s\nas records: %v %+v\n%s", src, taken, gotCounts, describeBatch(got), bad, wantCounts, describeBatch(want))
		}
	}
}
