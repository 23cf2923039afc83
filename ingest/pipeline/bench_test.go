package pipeline

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/stream"
)

const logHeader = "ts,tenant,model,version,region,endpoint,status,user_id,request_id,latency_ms,tokens_in,tokens_out,cost,error"

// logMessages returns a stream of 14 columns, like a service's log of requests.
func logMessages(t testing.TB, encoding string) (*testStream, []stream.Message) {
	types := strings.Fields("LONG STRING STRING STRING STRING STRING INT LONG STRING INT INT INT DOUBLE STRING")
	var columns, members []string
	for i, name := range strings.Split(logHeader, ",") {
		columns, members = append(columns, name+" "+types[i]), append(members, `"`+name+`":%v`)
		if types[i] == "STRING" {
			members[i] = `"` + name + `":"%v"`
		}
	}
	layout := "{" + strings.Join(members, ",") + "}"
	if encoding == "csv" {
		layout = "%v" + strings.Repeat(",%v", len(types)-1)
	}
	s := newTestStream(t, strings.Join(columns[1:], ", "), "", "decoder.class.name", encoding, "decoder.prop.header", logHeader)
	r := rand.New(rand.NewPCG(1, 2))
	label := func(prefix string, n int) string { return fmt.Sprint(prefix, r.IntN(1+r.IntN(n))) }
	messages := make([]stream.Message, 4096)
	for i := range messages {
		messages[i].Value = fmt.Appendf(nil, layout, 1_760_000_000_000+30*i, label("tenant-", 2000), label("model-", 25), label("v", 7),
			label("region-", 13), label("call", 6), 200, r.Int64N(1<<40), fmt.Sprintf("%016x", r.Uint64()), r.IntN(1000), r.IntN(8000),
			r.IntN(2000), fmt.Sprintf("%.6f", r.Float64()/2), "none")
	}
	return s, messages
}

func appendAll(t testing.TB, s *testStream, batch vector.Batch, messages []stream.Message) {
	batch.Reset()
	ctx := t.Context()
	for i := range messages {
		if err := s.Append(ctx, batch, &messages[i]); err != nil {
			t.Fatal(err)
		}
	}
}

func BenchmarkStream(b *testing.B) {
	for _, encoding := range []string{"json", "csv"} {
		b.Run(encoding, func(b *testing.B) {
			s, messages := logMessages(b, encoding)
			b.ReportAllocs()
			for b.Loop() {
				appendAll(b, s, s.batch, messages)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(messages)), "ns/row")
		})
	}
}

func TestPlainMessagesAllocateNothing(t *testing.T) {
	for _, encoding := range []string{"json", "csv"} {
		s, messages := logMessages(t, encoding)
		for range 4 { // until the arenas have grown
			appendAll(t, s, s.batch, messages)
		}
		if allocations := testing.AllocsPerRun(3, func() { appendAll(t, s, s.batch, messages) }); allocations > 0 {
			t.Errorf("%s: %v allocations for %d messages", encoding, allocations, len(messages))
		}
	}
}
