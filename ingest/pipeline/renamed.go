package pipeline

import "github.com/gamaydb/gamay/internal/config"

// redirectRenamed lets a renamed column be filled by its former name. In a stream, that comes first. A file is read by
// the present names, and by a former one only where no column has taken it.
func (r *Rows) redirectRenamed(schema *config.Schema) {
	for slot, field := range schema.Fields {
		former := field.Source()
		if former != field.Name && (r.source.Stream || schema.Field(former) == nil) {
			r.Record.Redirect(former, slot, r.source.Stream)
		}
	}
	for slot, field := range schema.Fields {
		for _, former := range field.FormerNames {
			r.Record.Alias(former, slot)
		}
	}
}
