package expr

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

const batchRows = 2048

var hotExpressions = []string{
	"cost * n", "n + n + 1", "n > 500", "n BETWEEN 100 AND 200 AND cost < 0.5", "n IN (1, 20, 300)", "n % 7",
	"CASE WHEN n >= 500 THEN 1 ELSE 0 END", "dateTrunc('hour', ts)", "dateTrunc('minute', scattered)", "hour(ts, 'Europe/Paris')",
	"hour(scattered)", "message LIKE '%shard 77%'", "message LIKE 'timeout%'", "message LIKE '%on%7'", "lower(message)",
	"splitPart(message, ' ', 2)", "toDateTime(ts, 'yyyy-MM-dd HH:mm')", "CAST(cost AS STRING)", "roundDecimal(cost, 2)",
	"jsonExtractScalar(doc, '$.user.age', 'INT')",
}

func requests() table {
	random := rand.New(rand.NewPCG(6, 6))
	t := table{names: []string{"n", "cost", "ts", "scattered", "message", "doc"}}
	for _, valueType := range []format.Type{format.Int, format.Double, format.Long, format.Long, format.String, format.JSON} {
		t.columns = append(t.columns, vector.New(valueType, false))
	}
	for row := range int64(batchRows) {
		n := random.Int64N(1000)
		for i, v := range []format.Value{
			{Int: n}, {Float: random.Float64()}, {Int: 1.7e12 + 30*row}, {Int: 1.7e12 + random.Int64N(1e10)},
			{Text: fmt.Sprint("Timeout waiting on shard ", n)}, {Text: fmt.Sprintf(`{"id": %d, "user": {"age": %d}}`, row, n)},
		} {
			t.columns[i].Append(v)
		}
	}
	return t
}

func TestEvaluationAllocatesNothingOnceWarm(t *testing.T) {
	rows := requests()
	for _, text := range hotExpressions {
		ev := NewEvaluator(must(rows.bind(text, Scope{NullHandling: true})))
		evaluate := func() { must(ev.Eval(rows.columns, batchRows)) }
		for range 3 { // arenas double until one chunk holds a batch
			evaluate()
		}
		if n := testing.AllocsPerRun(3, evaluate); n > 0 {
			t.Errorf("%s allocates %v times a batch", text, n)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	rows := requests()
	for _, text := range hotExpressions {
		b.Run(text, func(b *testing.B) {
			ev := NewEvaluator(must(rows.bind(text, Scope{})))
			for b.Loop() {
				must(ev.Eval(rows.columns, batchRows))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/batchRows, "ns/row")
		})
	}
}
