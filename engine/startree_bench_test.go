package engine_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
)

const rollupRows = 1_000_000

func rollupSegment(b *testing.B) *index.Segment {
	dimensions := []string{"service", "zone", "release", "code"}
	schema := &format.Schema{Fields: []format.Field{{Name: "price", Type: format.Double, Role: format.Metric}}}
	for _, name := range dimensions {
		schema.Fields = append(schema.Fields, format.Field{Name: name, Type: format.Int})
	}
	w := index.NewWriter(schema, index.Options{StarTrees: []index.StarTreeOptions{{
		Dimensions: dimensions, MaxLeafRecords: 100,
		Aggregates: []index.Aggregate{{Function: "COUNT", Column: "*"}, {Function: "SUM", Column: "price"}},
	}}})
	r := rand.New(rand.NewPCG(1, 1))
	skewed := func(values float64) int { return int(math.Pow(values, r.Float64())) }
	for range rollupRows {
		check(w.Append(float64(skewed(10_000))/100, skewed(25), skewed(13), skewed(5), skewed(6)))
	}
	path := filepath.Join(b.TempDir(), "rollup.seg")
	_, err := w.WriteFile(b.Context(), path)
	check(err)
	segment, err := index.Open(path)
	check(err)
	b.Cleanup(segment.Release)
	return segment
}

// BenchmarkStarTree times rollups with the tree and without, and reports the share of the rows that each reads.
func BenchmarkStarTree(b *testing.B) {
	segment, e := rollupSegment(b), engine.New(engine.Options{})
	for _, query := range []struct{ name, sql string }{
		{"most", "SELECT service, release, COUNT(*), SUM(price) FROM t WHERE service <> 5 GROUP BY service, release LIMIT 500"},
		{"one", "SELECT zone, code, COUNT(*), SUM(price) FROM t WHERE service = 5 GROUP BY zone, code LIMIT 500"},
	} {
		for _, tree := range []bool{true, false} {
			b.Run(fmt.Sprint(query.name, "/tree=", tree), func(b *testing.B) {
				var reply []byte
				for sql := fmt.Sprintf("SET useStarTree = %v; %s", tree, query.sql); b.Loop(); {
					result := e.Run(b.Context(), engine.Request{SQL: sql}, engine.CatalogOf(e, segment))
					check(result.Err())
					reply = result.AppendJSON(reply[:0])
					result.Release()
				}
				var counts struct{ NumDocsScanned float64 }
				check(json.Unmarshal(reply, &counts))
				b.ReportMetric(100*counts.NumDocsScanned/rollupRows, "%-of-rows")
			})
		}
	}
}
