package segment

import "github.com/gamaydb/gamay/format"

// ColumnOf returns what a segment holds of a table's column, or nil if it holds nothing. The segment may have been
// written before the column was renamed or widened, or hold a dropped column of the same name. The result has the
// field's type, unless the stored type does not widen to that. Like all reading, it belongs inside Guard.
func ColumnOf(src Source, field *format.Field) Column {
	stored := src.Column(field.Name)
	if stored == nil || stored.Field().Identity() != field.Identity() {
		renamed := src.Schema().Identified(field.Identity())
		if renamed == nil {
			return nil
		}
		stored = src.Column(renamed.Name)
	}
	if stored.Field().Type.WidensTo(field.Type) {
		return newWidened(stored, field.Type, src.Len())
	}
	return stored
}

// IndexedName returns the name under which a segment's star-trees know a result of ColumnOf, or "" if they hold
// nothing that fits it.
func IndexedName(c Column) string {
	_, converted := c.(*widened)
	if c == nil || converted {
		return ""
	}
	return c.Field().Name
}
