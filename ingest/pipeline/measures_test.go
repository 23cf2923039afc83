package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/ingest/stream"
)

func aggregations(pairs ...string) string {
	var entries []string
	for i := 0; i < len(pairs); i += 2 {
		entries = append(entries, fmt.Sprintf(`{"columnName": %q, "aggregationFunction": %q}`, pairs[i], pairs[i+1]))
	}
	return `"aggregationConfigs": [` + strings.Join(entries, ",") + `]`
}

func TestEachMessageContributesToTheAggregatedColumns(t *testing.T) {
	s := newTestStream(t, "n LONG, priced LONG, price LONG, top DECIMAL(9,2), sizes BYTES", aggregations(
		"n", "COUNT(*)", "priced", "COUNT(price)", "price", "SUM(price * 100)", "top", "MAX(price)", "sizes", "PERCENTILETDIGEST(size, 95)"))
	for message, want := range map[string]string{
		`{"price": 2.25, "size": 0}`: "1|1|225|2.25|030080080001",
		`{"n": 7, "top": 9}`:         "1|0|NULL(-9223372036854775808)|NULL(0.00)|NULL()",
		`{"size": "large"}`:          "error: column sizes: its aggregation failed",
	} {
		if got := s.offer(t, stream.Message{Value: []byte(message)}); !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %s, want %s", message, got, want)
		}
	}
}
