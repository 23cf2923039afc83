package crosscheck

import (
	"context"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/testkit/querygen"
)

// FuzzQuery looks for text that makes the engine panic, or run on long past its timeout.
func FuzzQuery(f *testing.F) {
	all := slices.Concat(pinotLayouts(), layouts())
	for n := range 40 {
		f.Add(generate(n).ours, uint8(n%len(pinotLayouts())))
	}
	for n := range 120 {
		f.Add([]string{"", forceSpill}[n%2]+querygen.Generate(n).SQL, uint8(len(pinotLayouts())+n/2%len(layouts())))
	}
	f.Add(`SELECT GAPFILL(h, '1:HOURS:EPOCH', 474722, 474730, '1:HOURS', FILL(n, 'FILL_PREVIOUS_VALUE'), TIMESERIESON(city)), city, n
		FROM (SELECT toEpochHours(ts) h, city, COUNT(*) n FROM t GROUP BY 1, 2)`, uint8(0))
	f.Add(`EXPLAIN PLAN FOR SELECT $docId, $segmentName, t.* FROM t WHERE TEXT_MATCH(url, 'item') OR JSON_MATCH(url, '"$.a" = 1')`, uint8(2))
	f.Add(`SELECT histogram(id, 0, 9, 3), arrayAgg(tags, 'STRING'), mode(size), sumPrecision(cost, 9, 1), distinctCountHLL(url),
		percentileKLL(cost, 5), kurtosis(id), listAgg(DISTINCT city, ',') FROM t GROUP BY valueIn(codes, 1, 2), tags`, uint8(3))
	f.Add(`SET timeoutMs=100; SELECT jsonExtractScalar('[1]', '$[0]', 'INT'), split(url, '/'), CAST(cost AS DECIMAL) / 3, NULL FROM t`, uint8(1))
	f.Fuzz(func(t *testing.T, sql string, which uint8) {
		l := all[int(which)%len(all)]
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		hang := time.AfterFunc(2*time.Minute, func() { panic("the query ignores its timeout: " + sql) })
		defer hang.Stop()
		result := l.engine.Run(ctx, engine.Request{SQL: sql}, catalog{l, uint64(int(which) / len(all))})
		defer result.Release()
		if reply := result.AppendJSON(nil); !json.Valid(reply) {
			t.Errorf("the reply is not JSON: %.200s", reply)
		}
	})
}
