// Package demo invents the quickstart's data: the request log of a service that runs machine-learning models.
package demo

import (
	_ "embed"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Table is the name of the hybrid table that the configs describe.
const Table = "inferences"

// The table's configs, as a user would write them.
var (
	//go:embed schema.json
	Schema []byte
	//go:embed offline.json
	Offline []byte
	//go:embed realtime.json
	Realtime []byte
)

// Example is a query worth trying.
type Example struct{ Title, SQL string }

// Examples lead from an overview to the fault that the data hides: one model version is slow in one region.
var Examples = []Example{
	{"Latency percentiles per model version",
		"SELECT model, version, COUNT(*) AS requests, PERCENTILE(latency_ms, 50) AS p50, PERCENTILE(latency_ms, 99) AS p99 " +
			"FROM inferences GROUP BY model, version ORDER BY p99 DESC"},
	{"Where is the newest chat model slow?",
		"SELECT region, AVG(latency_ms) AS latency, COUNT(*) FILTER (WHERE status >= 500) AS errors " +
			"FROM inferences WHERE model = 'chat-large' AND version = '3.1' GROUP BY region ORDER BY latency DESC"},
	{"The live feed, second by second",
		"SELECT DATE_TRUNC('second', ts) AS t, COUNT(*) AS requests, SUM(output_tokens) AS tokens " +
			"FROM inferences WHERE ts > NOW() - INTERVAL '1 minute' GROUP BY t ORDER BY t DESC LIMIT 60"},
	{"The customers who spend most",
		"SELECT customer, SUM(cost_usd) AS spend FROM inferences GROUP BY customer ORDER BY spend DESC LIMIT 5"},
}

type model struct {
	name, version string
	share         float64 // of all requests
	outputTokens  float64 // the median
	msPerToken    float64
	usdPerMillion float64
}

var (
	models = []model{
		{"chat-large", "3.0", 0.20, 220, 6.0, 9},
		{"chat-large", "3.1", 0.12, 220, 4.6, 8},
		{"chat-small", "1.4", 0.18, 140, 1.9, 0.6},
		{"chat-small", "2.0", 0.15, 140, 1.5, 0.5},
		{"code", "0.9", 0.10, 90, 3.2, 3},
		{"embed", "2.2", 0.25, 0, 0, 0.05},
	}
	regions  = []string{"us-east", "us-east", "us-east", "us-west", "us-west", "eu-central", "eu-central", "ap-south"}
	features = []string{`["plain"]`, `["stream"]`, `["stream"]`, `["stream","tools"]`, `["json"]`, `["stream","tools","vision"]`}
)

// AppendSecond appends, as JSON lines in time order, the requests of one second since the epoch.
// A given second always holds the same rows, so the history and the live feed join without a seam.
func AppendSecond(dst []byte, second int64) []byte {
	random := rand.New(rand.NewPCG(uint64(second), 0x67616d6179))
	const day = int64(24 * time.Hour / time.Second)
	busy := 1 + 0.5*math.Sin(2*math.Pi*float64(second%day)/float64(day))
	millis := make([]int64, 1+int(busy*(2+6*random.Float64())))
	for i := range millis {
		millis[i] = second*1000 + random.Int64N(1000)
	}
	slices.Sort(millis)
	for _, at := range millis {
		dst = appendRequest(dst, at, random)
	}
	return dst
}

func appendRequest(dst []byte, at int64, random *rand.Rand) []byte {
	around := func(median, spread float64) float64 { return median * math.Exp(spread*random.NormFloat64()) }
	m, region := pickModel(random.Float64()), regions[random.IntN(len(regions))]
	input, output := 1+int(around(600, 0.9)), int(around(m.outputTokens, 0.6))
	cached := random.Float64() < 0.3
	prefill := float64(input) * 0.08
	if cached {
		prefill /= 5
	}
	latency, failures := around(15+prefill+float64(output)*m.msPerToken, 0.15), 0.003
	if m.version == "3.1" && region == "eu-central" {
		latency, failures = latency*2.8, 0.04
	}
	status := 200
	switch luck := random.Float64(); {
	case luck < failures:
		status, output = 503, 0
	case luck > 0.99:
		status, input, output, latency = 429, 0, 0, 2
	}
	customer := int(math.Pow(500, random.Float64())) // a few large customers and many small ones
	return fmt.Appendf(dst, `{"ts":%d,"model":%q,"version":%q,"region":%q,"customer":"customer-%03d","status":%d,`+
		`"cache_hit":%t,"features":%s,"input_tokens":%d,"output_tokens":%d,"latency_ms":%d,"cost_usd":%.6f}`+"\n",
		at, m.name, m.version, region, customer, status, cached, features[random.IntN(len(features))],
		input, output, int(latency), float64(input/4+output)*m.usdPerMillion/1e6)
}

func pickModel(draw float64) model {
	for _, m := range models {
		draw -= m.share
		if draw < 0 {
			return m
		}
	}
	return models[0]
}
