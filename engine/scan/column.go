package scan

import (
	"strings"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// column is a slot of the plan in one segment: stored, or else computed by fill.
type column struct {
	field  *format.Field
	stored segment.Column
	stats  *segment.Stats
	dict   segment.Dictionary
	fill   func(rows []uint32, dst *vector.Vector)
	// showsNulls is false if the query takes the nulls of a stored column for the values in their place.
	showsNulls bool
	exactLists bool // by the dialect that it is read in
}

// unknownStats describes a computed column.
var unknownStats = segment.Stats{Min: format.Value{Null: true}, Max: format.Value{Null: true}, HasNulls: true}

func storedColumn(field *format.Field, stored segment.Column, settings *Settings) column {
	c := column{field: field, stored: stored, stats: stored.Stats(), dict: stored.Dictionary()}
	c.showsNulls, c.exactLists = settings.showsNulls(field, stored.Field()), settings.Dialect.ExactLists
	if c.stats.HasNulls && !c.showsNulls {
		c.stats = new(*c.stats)
		c.stats.HasNulls = false
	}
	return c
}

// coded reports whether the column has codes that filters compare in place.
func (c *column) coded() bool {
	return c.stored != nil && !c.field.Multi && (c.dict != nil || c.field.Type.Kind() != format.KindText)
}

// numbered reports whether each row has one dictionary id.
func (c *column) numbered() bool { return c.dict != nil && !c.field.Multi }

// bounded reports whether the column's smallest and largest values are known.
func (c *column) bounded() bool { return !c.stats.Min.Null && !c.stats.Max.Null }

var virtualFields = []format.Field{
	{Name: "$docId", Type: format.Int},
	{Name: "$totalDocs", Type: format.Int},
	{Name: "$segmentName", Type: format.String},
	{Name: "$hostName", Type: format.String},
	{Name: "$partitionId", Type: format.String, Multi: true},
	{Name: "$crc", Type: format.String},
	{Name: "$creationTime", Type: format.Timestamp},
	{Name: "$startTime", Type: format.Timestamp},
	{Name: "$endTime", Type: format.Timestamp},
	{Name: "$fileHash", Type: format.String},
	{Name: "$rowId", Type: format.Int},
}

// VirtualField returns the column that every table has under this name, in any case, or nil.
func VirtualField(name string) *format.Field {
	for i := range virtualFields {
		if strings.EqualFold(virtualFields[i].Name, name) {
			return &virtualFields[i]
		}
	}
	return nil
}

// open finds a slot's column in the view's segment.
func (v *view) open(slot int) error {
	c, field := &v.columns[slot], v.plan.slots[slot]
	if c.field != nil {
		return nil
	}
	if field.Name == "$rowId" && v.snapshot.Origin != nil {
		return v.openRowIDs(c, field)
	}
	stored := segment.ColumnOf(v.snapshot.Source, field)
	if v.outlives(field, stored) {
		// The code has the broker look for newer metadata, and the query is then planned again.
		return fault.New(fault.SegmentMissing, "column %s was altered while the query ran: run it again", field.Name)
	}
	if stored == nil {
		*c = column{field: field, stats: &unknownStats, fill: v.computed(field, v.plan.settingsFor(slot))}
		return nil
	}
	if has := stored.Field(); has.Type != field.Type || has.Multi != field.Multi {
		return fault.New(fault.Execution, "segment %s holds column %s as %s, but the schema says %s: reload or replace the segment",
			v.segmentName(), field.Name, fullTypeName(has), fullTypeName(field))
	}
	*c = storedColumn(field, v.plan.narrowed(slot, stored), v.plan.settingsFor(slot))
	return nil
}

// outlives reports whether the segment was written after a column of the plan had been dropped or widened.
func (v *view) outlives(field *format.Field, stored segment.Column) bool {
	if stored == nil {
		return v.snapshot.Schema().HasDropped(field)
	}
	return field.Type.WidensTo(stored.Field().Type)
}

func fullTypeName(f *format.Field) string {
	if f.Multi {
		return f.Type.String() + "_ARRAY"
	}
	return f.Type.String()
}

// TypeName returns the name that replies give a type.
func TypeName(t format.Type, multi bool) string {
	switch { // Pinot's clients know none of these
	case t == 0:
		return "UNKNOWN"
	case t.IsDecimal():
		t = format.BigDecimal
	case t == format.TimestampMicros:
		t = format.Timestamp
	case t == format.Date || t == format.Interval:
		t = format.String
	}
	if multi {
		return t.String() + "_ARRAY"
	}
	return t.String()
}

// computed returns how to fill a column that the segment does not store: a virtual one, or one that was added to
// the schema later.
func (v *view) computed(field *format.Field, settings *Settings) func([]uint32, *vector.Vector) {
	one := vector.New(field.Type, field.Multi)
	switch field.Name {
	case "$docId", "$rowId":
		return func(rows []uint32, dst *vector.Vector) {
			dst.Resize(format.Int, len(rows))
			for i, row := range rows {
				dst.Ints[i] = int64(row)
			}
		}
	case "$fileHash":
		one.Append(format.Value{Text: v.fileHash()})
	case "$totalDocs":
		one.Append(format.Value{Int: int64(v.snapshot.Len())})
	case "$segmentName":
		one.Append(format.Value{Text: v.snapshot.Name})
	case "$hostName":
		one.Append(format.Value{Text: v.run.Host})
	default:
		v.describe(one, field, settings)
	}
	return func(rows []uint32, dst *vector.Vector) { dst.Take(one, firstRows[:len(rows)]) }
}

// describe adds the row that the segment's owner gives a virtual column, or else the field's default.
func (v *view) describe(dst *vector.Vector, field *format.Field, settings *Settings) {
	var values []format.Value
	if v.snapshot.Describe != nil && VirtualField(field.Name) != nil {
		values = v.snapshot.Describe(field.Name)
	}
	if len(values) == 0 {
		appendDefault(dst, field, settings.showsNulls(field, field))
		return
	}
	for _, value := range values {
		dst.Append(value)
	}
	if dst.Multi {
		dst.EndRow(false)
	}
}

// appendDefault adds a row that holds a field's default.
func appendDefault(dst *vector.Vector, field *format.Field, null bool) {
	value := field.NullDefault()
	value.Null = null
	dst.Append(value)
	if dst.Multi {
		dst.EndRow(null)
	}
}
