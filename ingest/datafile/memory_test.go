package datafile

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/gamaydb/gamay/ingest/decode"
)

func TestAPieceThatOutgrowsTheLoadsMemoryIsRefused(t *testing.T) {
	type row struct {
		Text string `parquet:"text,snappy" avro:"text"`
	}
	large := row{strings.Repeat("x", minPiece+1)}
	var asParquet, asAvro bytes.Buffer
	w, err := ocf.NewWriter(&asAvro, avro.MustParse(`{"type":"record","name":"row","fields":[{"name":"text","type":"string"}]}`),
		ocf.WithCodec(ocf.SnappyCodec()))
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(w.Encode(&large), w.Close(), parquet.Write(&asParquet, []row{large}, parquet.SkipPageStatistics("text"))); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string][]byte{
		"parquet": asParquet.Bytes(), "avro": asAvro.Bytes(), "json": []byte(`{"text":"` + large.Text + `"}`),
	} {
		for memory, fits := range map[int64]bool{1: false, 8 * minPiece: true} {
			var records []string
			file, err := Open(name, bytes.NewReader(content), Options{Memory: memory})
			if err == nil {
				err = file.Read(t.Context(), func() (Worker, error) { return &collector{record: decode.Record{Open: true}, all: &records}, nil })
				file.Close()
			}
			if fits != (len(records) == 1) || fits != (err == nil) || !fits && !strings.Contains(err.Error(), "--memory-limit") {
				t.Errorf("%s within %d bytes: %d records, %.200v", name, memory, len(records), err)
			}
		}
	}
}
