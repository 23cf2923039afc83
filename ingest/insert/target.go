package insert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/ddl"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/sql"
)

// Target is the columns that an INSERT fills.
type Target struct {
	schema   *config.Schema
	table    *config.Table
	named    []*config.Field // nil if the statement names none
	computed map[string]bool // the columns that have a transform
}

// NewTarget returns the named columns of a table, or all if names is nil.
func NewTarget(schema *config.Schema, table *config.Table, names []string) (*Target, error) {
	transforms, err := table.Transforms(schema)
	if err != nil {
		return nil, err
	}
	t := &Target{schema: schema, table: table, computed: map[string]bool{}}
	for _, transform := range transforms {
		t.computed[transform.Column] = true
	}
	for _, name := range names {
		i := slices.IndexFunc(schema.Fields, func(f config.Field) bool { return strings.EqualFold(f.Name, name) })
		if i < 0 {
			return nil, refusal.Invalid.Errorf("table %s has no column %.80s", table.Name, name)
		}
		if slices.Contains(t.named, &schema.Fields[i]) {
			return nil, refusal.Invalid.Errorf("column %s is named twice", name)
		}
		t.named = append(t.named, &schema.Fields[i])
	}
	return t, nil
}

// fields returns the columns that rows of so many values fill. Unless columns are named, the computed ones may be left out.
func (t *Target) fields(values int) ([]*config.Field, error) {
	fields := t.named
	if fields == nil {
		for i := range t.schema.Fields {
			field := &t.schema.Fields[i]
			if values == len(t.schema.Fields) || !t.computed[field.Name] {
				fields = append(fields, field)
			}
		}
	}
	if len(fields) != values {
		return nil, refusal.Invalid.Errorf("a row has %d values, but there are %d columns to fill: %.300s", values, len(fields), namesOf(fields))
	}
	return fields, nil
}

func namesOf(fields []*config.Field) string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return strings.Join(names, ", ")
}

// merges reports whether a null leaves a key's earlier value in place.
func (t *Target) merges() bool { return t.table.Upsert != nil && t.table.Upsert.Partial }

// deletes reports whether a row may delete its key. It then needs no other value, which the table's pipeline checks.
func (t *Target) deletes() bool { return t.table.Upsert != nil && t.table.Upsert.DeleteColumn != "" }

// checkNull says why a row cannot have a null in a column.
func (t *Target) checkNull(field *config.Field) error {
	switch {
	case t.computed[field.Name]:
	case t.table.Keyed() && slices.Contains(t.schema.PrimaryKey, field.Name):
		return fmt.Errorf("column %s is in the primary key, and needs a value", field.Name)
	case field.Name == t.table.TimeColumn:
		return fmt.Errorf("column %s is the table's time column, and needs a value", field.Name)
	case field.NeedsValue() && !t.deletes():
		return fmt.Errorf("column %s is NOT NULL, and needs a value", field.Name)
	case t.merges():
	case field.Default.Type != 0:
		return fmt.Errorf("column %s has a default, so it cannot hold NULL: write DEFAULT, or leave the column out", field.Name)
	}
	return nil
}

// takesDefault reports whether a column that a row leaves out gets its default.
func (t *Target) takesDefault(field *config.Field) bool {
	return field.Default.Type != 0 && !t.computed[field.Name] && (!t.merges() || slices.Contains(t.schema.PrimaryKey, field.Name))
}

// TypeValues returns a query with each of its VALUES cast to its column's type. The values of a column would otherwise
// first be given a common type, which could lose digits. It also replaces the word DEFAULT.
func (t *Target) TypeValues(q *sql.Query) (*sql.Query, error) {
	if q.Values == nil {
		return q, nil
	}
	fields, err := t.fields(len(q.Values[0]))
	if err != nil {
		return nil, err
	}
	typed := *q
	typed.Values = make([][]*sql.Expr, len(q.Values))
	for i, row := range q.Values {
		if len(row) != len(fields) {
			return nil, refusal.Invalid.Errorf("row %d has %d values, and the first has %d", i+1, len(row), len(fields))
		}
		typed.Values[i] = make([]*sql.Expr, len(row))
		for column, value := range row {
			typed.Values[i][column] = t.typeValue(value, fields[column])
		}
	}
	return &typed, nil
}

// Locate adds the row and the column to the failure of a query from TypeValues, if one of its values is the cause.
func (t *Target) Locate(q *sql.Query, failure error) error {
	for i, row := range q.Values {
		fields, _ := t.fields(len(row)) // TypeValues has checked them
		for column, value := range row {
			_, err := ddl.Constant(value)
			if err != nil && strings.Contains(failure.Error(), err.Error()) {
				return refusal.Invalid.Errorf("row %d, column %s: %w", i+1, fields[column].Name, err)
			}
		}
	}
	return failure
}

func (t *Target) typeValue(value *sql.Expr, field *config.Field) *sql.Expr {
	if value.Kind == sql.Column && value.Qualifier == "" && strings.EqualFold(value.Name, "DEFAULT") {
		value = &sql.Expr{Kind: sql.Literal, Value: format.Value{Null: true}}
		if t.takesDefault(field) {
			value.Value = field.Default
		}
	}
	switch {
	case value.Kind == sql.Literal && value.Value.Type == 0, hasOwnFormat(field):
		return value
	case value.Kind == sql.Literal && value.Value.Type == field.Type && (field.Type == format.String || field.Type == format.Int):
		return value // which saves most of the time that many rows take
	case field.Type == format.Timestamp || field.Type == format.TimestampMicros:
		return ddl.Cast(value, sql.TimestampTZ)
	}
	return ddl.Cast(value, field.Type.String())
}

// hasOwnFormat reports whether a column holds times as plain numbers or texts.
func hasOwnFormat(field *config.Field) bool {
	return field.Role == format.DateTime && !field.Type.IsTime()
}
