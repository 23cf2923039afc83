package config

import "github.com/gamaydb/gamay/internal/timespan"

// WithoutTimeColumn is the key of segmentsConfig that lets a realtime table do without one, as Pinot's cannot.
const WithoutTimeColumn = "withoutTimeColumn"

// Times returns the table's time column, or nil if it has none.
func (t *Table) Times(schema *Schema) *timespan.Column {
	field := schema.Field(t.TimeColumn)
	if field == nil {
		return nil
	}
	return &timespan.Column{Field: &field.Field, Format: field.Time, Millis: field.Millis}
}
