package pipeline

import (
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/sql"
)

// measure fills an aggregated column with what one record contributes: 1 to a count, or a sketch of its value.
// The rows are folded later, when their segment is rewritten.
type measure struct {
	transform
	value decode.Value // for the record at hand
}

func (m *measure) readsItself() bool { return slices.Contains(m.slots, m.slot) }

func (r *Rows) findMeasures(table *config.Table) {
	for _, a := range table.Ingestion.Aggregations {
		slot := r.Record.Want(a.Column)
		r.measures = append(r.measures, measure{transform: transform{slot, r.newFormula(a.Expression, r.columnAt(slot))}})
	}
}

// fillMeasures computes them all before it stores any, since one may read a field that has another's name.
func (r *Rows) fillMeasures() (err error) {
	for i := range r.measures {
		m := &r.measures[i]
		m.value, err = r.measured(m)
		if err != nil && !r.lenient {
			return &ColumnError{r.Record.Names[m.slot], fmt.Errorf("its aggregation failed: %w", err)}
		} else if err != nil {
			r.counts.Nulled++
		}
	}
	for _, m := range r.measures {
		r.Record.Values[m.slot] = m.value
	}
	return nil
}

func (r *Rows) measured(m *measure) (decode.Value, error) {
	given := r.Record.Values[m.slot]
	switch {
	case r.source.File && given.Kind != decode.Null && !m.readsItself():
		return given, nil // the file holds rows that are aggregated already
	case m.Tree.Kind == sql.Column:
		return r.Record.Values[m.slots[0]], nil
	}
	result, err := r.evaluate(m.formula)
	if err != nil || result == nil {
		return decode.Value{}, err
	}
	return r.fromRow(result, 0, m.slot)
}
