package main

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/gamaydb/gamay/cmd/gamay/internal/demo"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

func TestQuickstartHoldsEachRowOnceAcrossHistoryFeedAndRestart(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		c, stop := apitest.Quickstart(t, apitest.Binary(t), "--data-dir", dir, "--history", "2h")
		const summary = "SELECT COUNT(*), MIN(ts)::BIGINT, MAX(ts)::BIGINT FROM inferences"
		before := c.Query(summary).Rows()
		var now apitest.Answer
		apitest.Eventually(t, func() error {
			now = c.Query(summary)
			if now.Rows() == before {
				return fmt.Errorf("no row arrives after %s", before)
			}
			return nil
		})
		// Rows of one millisecond may become visible one by one, so the count stops short of the latest second.
		got := apitest.Decode[[][]float64](t, now.Rows())[0]
		first, last, want := int64(got[1])/1000, int64(got[2])/1000, 0
		for second := first; second < last; second++ {
			want += bytes.Count(demo.AppendSecond(nil, second), []byte{'\n'})
		}
		c.ExpectRows(fmt.Sprint("SELECT COUNT(*) FROM inferences WHERE ts < ", last*1000), fmt.Sprintf("[[%d]]", want))
		for _, example := range demo.Examples {
			if answer := c.Query(example.SQL); answer.Rows() == "[]" || len(answer.Warnings) > 0 {
				t.Errorf("%s gives %s with the warnings %q", example.Title, answer.Rows(), answer.Warnings)
			}
		}
		stop()
	}
}
