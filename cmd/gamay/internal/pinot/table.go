package pinot

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/rollup"
)

// Table is a table of Pinot's as Gamay would have it.
type Table struct {
	Schema *config.Schema
	// Halves has the realtime config first. Pinot moves rows from that half to the other, so none is missed by
	// listing their segments in this order.
	Halves []*config.Table
}

// ParseTable reads a table's documents, or says why the table cannot be imported.
func ParseTable(name string, d Documents) (*Table, error) {
	schema, err := config.ParseSchema(d.Schema)
	if err == nil {
		schema, err = schema.Renamed(name) // older versions of Pinot let the two names differ
	}
	if err != nil {
		return nil, err
	}
	t := &Table{Schema: schema}
	for _, text := range [][]byte{d.Realtime, d.Offline} {
		if len(text) == 0 || string(text) == "null" {
			continue
		}
		half, err := parseHalf(text)
		if err != nil {
			return nil, err
		}
		t.Halves = append(t.Halves, half)
	}
	if len(t.Halves) == 0 {
		return nil, errors.New("there is neither an offline nor a realtime config")
	}
	return t, nil
}

func parseHalf(text []byte) (*config.Table, error) {
	half, err := config.ParseTable(text)
	switch {
	case err != nil:
		return nil, err
	case half.Stream != nil && half.Stream.Type != "kafka":
		return nil, fmt.Errorf("its streamType is %s, and only a Kafka stream can be carried on from Pinot's offsets", half.Stream.Type)
	case slices.ContainsFunc(half.Ingestion.Aggregations, keepsSketch):
		return nil, errors.New("its aggregationConfigs keep a sketch, and those that Pinot has stored cannot be merged with new rows")
	case half.Mirrors():
		return nil, errors.New("the debezium decoder orders rows by positions in the database's log, which Pinot has not stored")
	}
	return half.WithDialect(nil, "pinot")
}

func keepsSketch(a config.Aggregation) bool {
	return a.Function != rollup.Sum && a.Function != rollup.Min && a.Function != rollup.Max
}

// Bundle returns the body for the routes under /tableConfigs.
func (t *Table) Bundle() map[string]any {
	bundle := map[string]any{"tableName": t.Schema.Name, "schema": t.Schema}
	for _, half := range t.Halves {
		bundle[strings.ToLower(string(half.Type))] = half
	}
	return bundle
}

// Differences says, a sentence each, where Gamay will treat the table otherwise than Pinot does.
func (t *Table) Differences() (notes []string) {
	note := func(text string, items []string) {
		if len(items) > 0 {
			notes = append(notes, text+": "+strings.Join(items, ", "))
		}
	}
	note("these keys of the schema have no effect", slices.Sorted(maps.Keys(t.Schema.Unrecognized)))
	for _, half := range t.Halves {
		note("these keys of "+half.NameWithType()+" have no effect", slices.Sorted(maps.Keys(half.Unrecognized)))
		notes = append(notes, half.Warnings()...)
	}
	note("Pinot has kept no nulls, so imported rows hold its default where a value was missing, and new rows hold null, in",
		t.columns(func(f *config.Field, nullable bool) bool { return !nullable && f.Default.Type == 0 }))
	note("Pinot cuts text at 512 characters, and Gamay only at a maxLength, which these lack",
		t.columns(func(f *config.Field, _ bool) bool { return f.Type == format.String && f.MaxLength == 0 }))
	note("bytes are copied as they are, and a sketch in a format of Pinot's own cannot be queried, in",
		t.columns(func(f *config.Field, _ bool) bool { return f.Type == format.Bytes && f.Role == format.Metric }))
	if len(t.Halves) == 2 {
		notes = append(notes, "each half answers for the times that the other lacks, where Pinot splits the table at one time boundary")
	}
	return notes
}

func (t *Table) columns(chosen func(field *config.Field, nullable bool) bool) (names []string) {
	stored := t.Halves[0].Columns(t.Schema)
	for i := range t.Schema.Fields {
		if chosen(&t.Schema.Fields[i], stored.Fields[i].Nullable) {
			names = append(names, t.Schema.Fields[i].Name)
		}
	}
	return names
}
