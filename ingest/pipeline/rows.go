// Package pipeline turns the records of streams and files into rows. Each record is flattened, transformed, filtered,
// and converted to the types of its columns.
//
// What comes of a record depends only on the record, the schema and the table config, so every replica stores the
// same rows and rejects the same messages. A record gives all of its rows or none.
package pipeline

import (
	"slices"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
	"github.com/gamaydb/gamay/internal/config"
)

// Rows turns a record into rows, again and again. It serves one goroutine.
type Rows struct {
	// Record is where a decoder puts each record. It has a slot for every field that the table reads.
	Record decode.Record

	columns    []column
	flatten    *flattener // nil if the table does not flatten
	mapColumns []mapColumn
	transforms []transform
	measures   []measure
	filter     *formula // nil if there is none
	derives    bool     // there is a map column, a transform, a filter or a measure
	deleteSlot int      // of upsert's delete column if any column is required, and otherwise -1

	source  Source
	lenient bool  // a value that cannot be had is null
	now     int64 // the time of the record at hand
	counts  Counts
	scratch []byte
}

// Source describes where records come from.
type Source struct {
	// Stream is set for messages, whose producers go on using the names that columns had before they were renamed.
	Stream bool
	// File is set for files, whose values are read as people write them, in Style.
	File  bool
	Style spelling.Style
	// Typed is set for files that declare their types. Their NaN is a value, where elsewhere it stands for a missing one.
	Typed bool
	// ListDelimiter separates the values in a cell of a multi-value column, unless it is 0.
	ListDelimiter byte
	Times         config.Times
}

// Counts says what became of records, other than a row or a rejection.
type Counts struct {
	Filtered int64 // rows that the table's filter dropped
	Trimmed  int64 // values cut or replaced because of maxLength
	Nulled   int64 // values stored as null under continueOnError
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Filtered += other.Filtered
	c.Trimmed += other.Trimmed
	c.Nulled += other.Nulled
}

// ColumnError says why a column has no value for a record.
type ColumnError struct {
	Column string
	Err    error
}

func (e *ColumnError) Error() string { return "column " + e.Column + ": " + e.Err.Error() }
func (e *ColumnError) Unwrap() error { return e.Err }

// NewRows returns the pipeline of a table.
func NewRows(schema *config.Schema, table *config.Table, source Source) (*Rows, error) {
	schema = table.StoredSchema(schema)
	transforms, err := table.Transforms(schema)
	if err != nil {
		return nil, err
	}
	r := &Rows{source: source, lenient: table.Ingestion.ContinueOnError, deleteSlot: -1}
	r.Record.Loose, r.Record.KeepUnits = true, true
	for i := range schema.Fields {
		r.columns = append(r.columns, newColumn(&schema.Fields[i], table, source))
		r.Record.Want(schema.Fields[i].Name) // so column i has slot i
	}
	if table.Upsert != nil && slices.ContainsFunc(r.columns, func(c column) bool { return c.required }) {
		r.deleteSlot = slices.IndexFunc(r.columns, func(c column) bool { return c.Name == table.Upsert.DeleteColumn })
	}
	r.redirectRenamed(schema)
	for _, t := range transforms {
		slot := r.Record.Want(t.Column)
		r.transforms = append(r.transforms, transform{slot: slot, formula: r.newFormula(t.Expression, r.columnAt(slot))})
	}
	if table.Ingestion.Filter != nil {
		r.filter = r.newFormula(table.Ingestion.Filter, nil)
	}
	r.findMeasures(table)
	r.findMapColumns()
	r.derives = len(r.mapColumns) > 0 || len(r.transforms) > 0 || r.filter != nil || len(r.measures) > 0
	if table.Ingestion.Flatten != nil {
		r.flatten = newFlattener(&r.Record, table.Ingestion.Flatten)
	}
	return r, nil
}

// columnAt returns the column of a slot, or nil if the slot holds a field that is not stored.
func (r *Rows) columnAt(slot int) *column {
	if slot < len(r.columns) {
		return &r.columns[slot]
	}
	return nil
}

func (r *Rows) computes(slot int) bool {
	return slices.ContainsFunc(r.transforms, func(t transform) bool { return t.slot == slot }) ||
		slices.ContainsFunc(r.measures, func(m measure) bool { return m.slot == slot && !m.readsItself() })
}

// Append adds the rows of the record to dst, which has the table's columns. They share no memory with the record.
// now is the time that now() returns and, in a stream, that stands in for a missing time; 0 means that there is none.
// After an error dst is as it was.
func (r *Rows) Append(dst vector.Batch, now int64) (err error) {
	before, counts := dst.Len(), r.counts
	r.now = now
	if r.flatten == nil {
		err = r.appendRow(dst)
	} else {
		err = r.flatten.each(func() error { return r.appendRow(dst) })
	}
	if err != nil {
		r.counts = counts
		for _, v := range dst {
			v.Truncate(before)
		}
	}
	return err
}

func (r *Rows) appendRow(dst vector.Batch) error {
	if r.derives {
		if keep, err := r.transformAndFilter(); !keep {
			return err
		}
		if err := r.fillMeasures(); err != nil {
			return err
		}
	}
	values := r.Record.Values
	for i := range r.columns {
		c, v, out := &r.columns[i], &values[i], dst[i]
		if c.appendPlain(out, v) {
			continue
		}
		if err := r.appendValue(c, out, v); err != nil {
			return &ColumnError{c.Name, err}
		}
	}
	return nil
}

// Unfed returns the columns that neither a transform nor a field can fill, given which slots a source has fields for.
func (r *Rows) Unfed(met []bool) (columns []string) {
	for slot, c := range r.columns {
		computed := r.computes(slot) || slices.ContainsFunc(r.mapColumns, func(m mapColumn) bool { return m.slot == slot && met[m.source] })
		renamed := r.flatten != nil && slices.ContainsFunc(r.flatten.renames, func(n rename) bool { return n.to == slot && met[n.from] })
		if !met[slot] && !computed && !renamed {
			columns = append(columns, c.Name)
		}
	}
	return columns
}

// TakeCounts returns the counts since it was last called.
func (r *Rows) TakeCounts() Counts {
	counts := r.counts
	r.counts = Counts{}
	return counts
}
