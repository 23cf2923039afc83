package datafile

import (
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/ingest/decode"
)

func TestTotalsAreFoundThoughBlankLinesRunOnIntoTheNextChunk(t *testing.T) {
	row := strings.Repeat("x", 997) + ",1\n"
	for _, rows := range []int{1000, 1100} {
		records, err := readAll(t, "data.csv", "name,n\n"+strings.Repeat(row, rows)+"Total,7\n"+strings.Repeat(",\n", textChunkSize))
		if err != nil || len(records) != rows+1 {
			t.Fatalf("%d records of %d, %v", len(records), rows, err)
		}
		if !strings.Contains(records[rows], "looks like a line of totals") {
			t.Errorf("after %d rows came %s", rows, records[rows])
		}
	}
}

func TestRecordsMayStraddleAndExceedChunks(t *testing.T) {
	var csv, lines, want []string
	for _, size := range []int{1, 5, chunkSize / 16, 3, textChunkSize / 16, textChunkSize / 7, 2, textChunkSize / 3, textChunkSize} {
		record := `{"name":"n","text":"` + strings.Repeat(`a,\"}\u000a{`, size) + `"}`
		csv, lines = append(csv, `n,"`+strings.Repeat("a,\"\"}\n{", size)+`"`), append(lines, record)
		want = append(want, asJSON(&decode.Record{Names: []string{"name", "text"}, Values: []decode.Value{
			{Kind: decode.Text, Text: "n"}, {Kind: decode.Text, Text: strings.Repeat("a,\"}\n{", size)},
		}}))
	}
	for name, content := range map[string]string{
		"data.csv":   "name,text\r\n" + strings.Join(csv, "\r\n"),
		"data.jsonl": strings.Join(lines, "\n"),
		"data.json":  "[" + strings.Join(lines, ",") + "]",
	} {
		if got, err := readAll(t, name, content); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %d records, which differ from the %d written: %v", name, len(got), len(want), err)
		}
	}
}
