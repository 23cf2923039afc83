package streams

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// The benchmarks' table: logs of model inference, in 14 columns that are skewed as real ones are.
const inferenceSchema = `{"schemaName":"events",
	"dimensionFieldSpecs":[
		{"name":"tenant","dataType":"STRING"},{"name":"model","dataType":"STRING"},{"name":"version","dataType":"STRING"},
		{"name":"region","dataType":"STRING"},{"name":"endpoint","dataType":"STRING"},{"name":"status","dataType":"INT"},
		{"name":"user_id","dataType":"LONG"},{"name":"request_id","dataType":"STRING"},{"name":"error","dataType":"STRING"}],
	"metricFieldSpecs":[
		{"name":"latency_ms","dataType":"INT"},{"name":"tokens_in","dataType":"INT"},{"name":"tokens_out","dataType":"INT"},
		{"name":"cost","dataType":"DOUBLE"}],
	"dateTimeFieldSpecs":[{"name":"ts","dataType":"LONG","format":"1:MILLISECONDS:EPOCH","granularity":"1:MILLISECONDS"}]}`

func (n node) createInferenceTable(stream map[string]string) {
	n.T.Helper()
	raw := []string{"ts", "request_id", "latency_ms", "tokens_in", "tokens_out", "cost"}
	n.CreateTable(inferenceSchema, tableConfig{stream: stream, raw: raw}.String())
}

// appendInference appends the JSON of the ith row.
func appendInference(dst []byte, random *rand.Rand, i int) []byte {
	skewed := func(values float64) int { return int(math.Pow(values, random.Float64())) }
	status, problem := 200, "none"
	if random.IntN(100) < 3 {
		status, problem = []int{400, 429, 500, 503}[random.IntN(4)], fmt.Sprint("timeout calling shard ", random.IntN(15_000))
	}
	user := uint64(math.Pow(random.Float64(), 3)*2e6) * 0x9e3779b97f4a7c15 >> 24
	return fmt.Appendf(dst, `{"ts":%d,"tenant":"tenant-%d","model":"model-%d","version":"v%d","region":"region-%d","endpoint":"%s",`+
		`"status":%d,"user_id":%d,"request_id":"%016x","latency_ms":%d,"tokens_in":%d,"tokens_out":%d,"cost":%.6f,"error":"%s"}`,
		eventTime+i*30+random.IntN(2000), skewed(2000), skewed(25), 1+random.IntN(3), skewed(13),
		[]string{"chat", "embed", "rerank", "vision", "audio", "batch"}[skewed(7)-1], status, user, random.Uint64(),
		int(math.Exp(5.5+0.9*random.NormFloat64())), 15*skewed(540), skewed(2000), math.Pow(random.Float64(), 4)/2, problem)
}

// scale returns a benchmark's size: the environment variable if it is set, or else one for a quick run.
func scale(b *testing.B, variable string, quick int) int {
	text := os.Getenv(variable)
	if text == "" {
		return quick
	}
	n, err := strconv.Atoi(text)
	if err != nil || n <= 0 {
		b.Fatalf("%s is %q: want a positive number", variable, text)
	}
	return n
}

// numbers runs a query whose rows hold only whole numbers.
func (n node) numbers(sql string) [][]int {
	n.T.Helper()
	return apitest.Decode[[][]int](n.T, n.Query(sql).Rows())
}
