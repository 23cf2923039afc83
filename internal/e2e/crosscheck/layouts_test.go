package crosscheck

import (
	"context"
	"encoding/json"
	"flag"
	"testing"
	"time"

	"github.com/gamaydb/gamay/engine"
)

var (
	first   = flag.Int("first", 0, "the number of the first generated query")
	queries = flag.Int("queries", 300, "how many queries to generate")
)

const maxFailures = 10

func TestEveryLayoutGivesTheSameAnswer(t *testing.T) {
	failures := 0
	for n := *first; n < *first+*queries && failures < maxFailures; n++ {
		q, plain, other := generate(n), layouts()[0], layouts()[1+n%(len(layouts())-1)]
		want, errPlain := plain.ask(q.ours)
		got, err := other.ask(q.ours)
		if diff := difference(got, want, q.ordered); err != nil || errPlain != nil || diff != "" {
			failures++
			t.Errorf("query %d, %s against plain: %s (errors: %v, %v)\n%s", n, other.name, diff, err, errPlain, q.ours)
		}
	}
}

// FuzzQuery looks for text that makes the engine panic, or run on long past its timeout.
func FuzzQuery(f *testing.F) {
	for n := range 40 {
		f.Add(generate(n).ours, uint8(n))
	}
	f.Add(`SELECT GAPFILL(h, '1:HOURS:EPOCH', 474722, 474730, '1:HOURS', FILL(n, 'FILL_PREVIOUS_VALUE'), TIMESERIESON(city)), city, n
		FROM (SELECT toEpochHours(ts) h, city, COUNT(*) n FROM t GROUP BY 1, 2)`, uint8(0))
	f.Add(`EXPLAIN PLAN FOR SELECT $docId, $segmentName, t.* FROM t WHERE TEXT_MATCH(url, 'item') OR JSON_MATCH(url, '"$.a" = 1')`, uint8(2))
	f.Add(`SELECT histogram(id, 0, 9, 3), arrayAgg(tags, 'STRING'), mode(size), sumPrecision(cost, 9, 1), distinctCountHLL(url),
		percentileKLL(cost, 5), kurtosis(id), listAgg(DISTINCT city, ',') FROM t GROUP BY valueIn(codes, 1, 2), tags`, uint8(3))
	f.Add(`SET timeoutMs=100; SELECT jsonExtractScalar('[1]', '$[0]', 'INT'), split(url, '/'), CAST(cost AS DECIMAL) / 3, NULL FROM t`, uint8(1))
	all := layouts()
	f.Fuzz(func(t *testing.T, sql string, which uint8) {
		l := all[int(which)%len(all)]
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		hang := time.AfterFunc(2*time.Minute, func() { panic("the query ignores its timeout: " + sql) })
		defer hang.Stop()
		result := l.engine.Run(ctx, engine.Request{SQL: sql}, l)
		defer result.Release()
		if reply := result.AppendJSON(nil); !json.Valid(reply) {
			t.Errorf("the reply is not JSON: %.200s", reply)
		}
	})
}
