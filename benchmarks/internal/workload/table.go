// Package workload makes the tables and the queries that are measured. Each row depends only on the seed and on
// its number, so any range of rows can be made again, in any order.
package workload

import (
	"encoding/json"
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// Column is a name and one of Pinot's types: INT, LONG, DOUBLE or STRING.
type Column struct {
	Name, Type string
	Metric     bool
	// Raw marks values that hardly repeat, and so gain nothing from a dictionary.
	Raw bool
}

// Indexes says what the queries need. Each engine builds what it offers for that.
type Indexes struct {
	// Filters are compared for equality, and keep a few percent of the rows. Lookups keep a handful.
	Filters, Lookups []string
	// RollupBy and RollupSums describe totals that may be computed while loading.
	RollupBy, RollupSums []string
}

// Table is a generated table.
type Table struct {
	Rows    int64
	Columns []Column
	// TimeColumn, if set, holds milliseconds that rise with the row's number, give or take a second.
	TimeColumn string
	Indexes    Indexes

	kind string
	seed uint64
	// row writes the values of row n.
	row func(e *encoder, n int64)
	// parameters returns pairs of a placeholder and a value for it.
	parameters func(r *random) []string
	name       string
}

// Name differs between tables that differ in size, seed, layout or generator, so stored data is never mistaken.
func (t *Table) Name() string { return t.name }

// Copy returns a table with the same rows under another name.
func (t *Table) Copy() *Table {
	copied := *t
	copied.name += "_copy"
	return &copied
}

func (t *Table) named() *Table {
	layout, _ := json.Marshal(t) // plain values cannot fail
	sample := t.AppendRows(layout, CSV, max(0, t.Rows-1000), t.Rows)
	t.name = fmt.Sprintf("%s_%d_%08x", t.kind, t.Rows, uint32(xxhash.Sum64(sample)))
	return t
}

// ColumnNames lists the columns that pass a test.
func (t *Table) ColumnNames(keep func(Column) bool) []string {
	var names []string
	for _, column := range t.Columns {
		if keep(column) {
			names = append(names, column.Name)
		}
	}
	return names
}
