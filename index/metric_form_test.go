package index_test

import (
	"bytes"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
)

func TestALargeMetricHasADictionaryOnlyIfAllItsRowsAllowOne(t *testing.T) {
	const rows = 200_000
	schema := &format.Schema{Fields: []format.Field{{Name: "m", Type: format.Long, Role: format.Metric}}}
	for name, c := range map[string]struct {
		distinctFrom, distinctTo int
		hasDictionary            bool
	}{"few values": {0, 0, true}, "many at the start": {0, rows / 2, false}, "many at the end": {rows / 2, rows, false}} {
		batch := vector.NewBatch(schema)
		for row := range rows {
			value := int64(row % 7)
			if c.distinctFrom <= row && row < c.distinctTo {
				value = int64(row)
			}
			batch[0].Ints = append(batch[0].Ints, value*value*value%1_000_003*4001+value)
		}
		var file bytes.Buffer
		if _, err := index.BuildBatch(t.Context(), &file, schema, batch, index.Options{}); err != nil {
			t.Fatal(err)
		}
		s, err := index.FromBytes(name, file.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Source().Column("m").Dictionary() != nil; got != c.hasDictionary {
			t.Errorf("%s: it has a dictionary: %v", name, got)
		}
	}
}
