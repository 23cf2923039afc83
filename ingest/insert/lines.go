package insert

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/jsonstring"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/sql"
)

// MaxAtomicBytes is the most lines that one atomic push takes.
const MaxAtomicBytes = 512 << 20

// Lines writes rows as the JSON lines from which a realtime table gets the same rows.
type Lines struct {
	names   []string
	keys    [][]byte // as JSON, with their colons
	scratch vector.Arena
}

// NewLines returns a writer of batches that have the named columns of a realtime table.
func NewLines(schema *config.Schema, table *config.Table, columns []string) (*Lines, error) {
	if err := CheckStream(table); err != nil {
		return nil, err
	}
	l := &Lines{names: columns}
	for _, name := range columns {
		l.keys = append(l.keys, append(jsonstring.Append(nil, schema.Field(name).Source()), ':'))
	}
	return l, nil
}

// CheckStream says why rows cannot be written to a realtime table's stream.
func CheckStream(table *config.Table) (err error) {
	switch stream := table.Stream; {
	case stream.Decoder.Encoding != config.JSON:
		err = fmt.Errorf("its messages are %s, and only JSON can be written", stream.Decoder.Encoding)
	case !table.Pushed():
		err = stream.CheckRelay()
	}
	if err = cmp.Or(err, checkAggregations(table)); err != nil {
		return refusal.Invalid.Errorf("table %s takes rows only from the producers of its stream: %w", table.Name, err)
	}
	return nil
}

// checkAggregations refuses those that would put another value in place of a row's. One such as SUM(x) into x keeps it.
func checkAggregations(table *config.Table) error {
	for _, a := range table.Ingestion.Aggregations {
		if a.Tree.Kind != sql.Column || a.Tree.Name != a.Column {
			return fmt.Errorf("its aggregationConfigs compute %s from each message, and would ignore the value in a row", a.Column)
		}
	}
	return nil
}

// Append appends a line for each row.
func (l *Lines) Append(dst []byte, batch vector.Batch) ([]byte, error) {
	for i, v := range batch {
		if slices.ContainsFunc(v.Floats, math.IsNaN) && holdsNaN(v) {
			return dst, refusal.Invalid.Errorf("column %s: a stream cannot carry NaN, which would become NULL", l.names[i])
		}
	}
	for row := range batch.Len() {
		l.scratch.Reset()
		dst = append(dst, '{')
		for i, v := range batch {
			if v.IsNull(row) {
				continue
			}
			if dst[len(dst)-1] != '{' {
				dst = append(dst, ',')
			}
			dst = pipeline.AppendJSON(append(dst, l.keys[i]...), v, row, &l.scratch)
		}
		dst = append(dst, '}', '\n')
	}
	return dst, nil
}

// holdsNaN passes over what merely stands in for a null.
func holdsNaN(v *vector.Vector) bool {
	for row := range v.Len() {
		for i, end := v.Span(row); i < end && !v.IsNull(row); i++ {
			if math.IsNaN(v.Floats[i]) && !v.Value(i).Null {
				return true
			}
		}
	}
	return false
}
