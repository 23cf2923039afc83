package pushcheck

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/stream"
)

func describe(batch vector.Batch) (rows []string) {
	for row := range batch.Len() {
		text := ""
		for _, v := range batch {
			text += fmt.Sprint(v.Value(row))
		}
		rows = append(rows, text)
	}
	return rows
}

// Requests of all kinds are consumed in chunks of random sizes. Whatever is handed over must equal what decoding gives.
func TestHandedRowsAreThoseOfTheirMessages(t *testing.T) {
	const filter = `"ingestionConfig":{"filterConfig":{"filterFunction":"n = 13"}},`
	checker, oracle, random := newChecker(t, "", filter), newChecker(t, "", filter), rand.New(rand.NewPCG(1, 2))
	var handoff Handoff
	var log []stream.Message
	batch, handedRows := vector.NewBatch(checker.columns), 0
	for next := uint64(0); next < 30_000; {
		var body []byte
		for range random.IntN(300) {
			shapes := []string{`{"id":"%d","n":1,"ts":1709141609000}`, `{"id":"%d"}`, "{\n\"n\":-%d}"}
			if random.IntN(500) == 0 {
				shapes = []string{`{"id":"%d","n":13}`, `{"n":"bad %d"}`}
			}
			body = fmt.Appendf(body, shapes[random.IntN(len(shapes))]+"\n", random.Uint32N(1e6))
		}
		checked, err := checker.Check(t.Context(), body, Options{MaxErrors: -1, Handoff: &handoff})
		if err != nil {
			t.Fatal(err)
		}
		handoff.Add(checked, stream.Offset1(next))
		for line := range bytes.Lines(checked.Lines) {
			log = append(log, stream.Message{
				Offset: stream.Offset1(next), Next: stream.Offset1(next + 1), Value: line, Timestamp: checked.Time.UnixMilli(),
			})
			next++
		}
		for len(log) > 0 && random.IntN(3) > 0 {
			batch.Reset()
			oracle.batch.Reset()
			taken, toDecode := handoff.Take(batch, log[:min(len(log), 1+random.IntN(400))])
			for i := range taken {
				if err := oracle.pipeline.Append(t.Context(), oracle.batch, &log[i]); err != nil {
					t.Fatal(err)
				}
			}
			if got, want := fmt.Sprint(describe(batch)), fmt.Sprint(describe(oracle.batch)); got != want || taken+toDecode == 0 {
				t.Fatalf("at offset %v, %d rows were handed over:\n%.300s\nwant\n%.300s", log[0].Offset, taken, got, want)
			}
			log, handedRows = log[taken+toDecode:], handedRows+taken
		}
	}
	if handedRows < 10_000 {
		t.Errorf("only %d rows were handed over", handedRows)
	}
}
