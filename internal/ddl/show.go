package ddl

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// Show returns the statement that creates a table like t, with its secrets masked.
func Show(t Table) string { return statementText(Describe(t)) }

// Describe undoes [Define]. It takes out of the configs what SQL has words for, and leaves the rest as JSON.
func Describe(t Table) *sql.CreateTable {
	create := &sql.CreateTable{Table: t.Schema.Name, PrimaryKey: t.Schema.PrimaryKey}
	schema, table := objectOf(t.Schema), objectOf(t.Config.Redacted())
	if t.Offline == nil && t.Config.NullHandling && !slices.ContainsFunc(t.Schema.Fields, func(f config.Field) bool { return f.HidesNulls }) {
		schema["enableColumnBasedNullHandling"] = true // which comes to the same
		delete(find(table, "tableIndexConfig"), "nullHandlingEnabled")
	}
	create.Columns = takeColumns(schema, t)
	takeTransforms(table, t, create.Columns)
	create.Indexes = takeIndexes(table)
	create.Settings = takeSettings(table, t)
	rest := map[string]object{"config": withoutHead(table), "schema": schema}
	if t.Offline != nil {
		rest["offline"] = withoutHead(objectOf(t.Offline.Redacted()))
	}
	for _, name := range []string{"config", "schema", "offline"} {
		if len(rest[name]) > 0 {
			create.Settings = append(create.Settings, sql.Setting{Name: name, Value: string(encode(rest[name]))})
		}
	}
	return create
}

// withoutHead removes from a config what every one has.
func withoutHead(table object) object {
	delete(table, "tableName")
	delete(table, "tableType")
	delete(table, "isDimTable")
	for _, key := range []string{"segmentsConfig", "tenants", "tableIndexConfig", "metadata", "routing", "ingestionConfig"} {
		prune(table, key)
	}
	return table
}

// takeColumns leaves in doc only the setting schema.
func takeColumns(doc object, t Table) []sql.ColumnDefinition {
	schema, specs := t.Schema, map[any]object{}
	for _, section := range sections {
		for _, entry := range listAt(doc, section) {
			spec, _ := entry.(object)
			specs[spec["name"]] = spec
			if t.Config.Stream == nil {
				delete(spec, "sourceField")
				delete(spec, "formerNames")
			}
		}
		delete(doc, section)
	}
	columns := make([]sql.ColumnDefinition, len(schema.Fields))
	for i := range schema.Fields {
		field := &schema.Fields[i]
		columns[i] = takeColumn(specs[field.Name], field)
		if len(specs[field.Name]) > 0 {
			open(doc, "columns")[field.Name] = specs[field.Name]
		}
	}
	for _, key := range []string{"schemaName", "columnOrder", "primaryKeyColumns", "droppedColumns"} {
		delete(doc, key)
	}
	if doc["enableColumnBasedNullHandling"] == true {
		delete(doc, "enableColumnBasedNullHandling")
	}
	return columns
}

func takeColumn(spec object, field *config.Field) sql.ColumnDefinition {
	c := ColumnOf(field.Field)
	c.NotNull, c.Metric = field.NotNull, field.Role == format.Metric
	said := []string{"name", "dataType", "singleValueField", "required", "columnId", "nameHistory"}
	if field.Role != format.Dimension || !field.Type.IsTime() || field.Multi {
		said = append(said, "fieldType")
	}
	if field.Role == format.DateTime {
		said = append(said, "format", "granularity") // nothing acts on a granularity
	}
	if field.TooLong == config.RejectRow && field.Type != format.JSON {
		c.MaxLength, said = field.MaxLength, append(said, "maxLength", "maxLengthExceedStrategy")
	}
	if field.Default.Type != 0 && !field.Multi {
		c.Default, said = literal(field.Default), append(said, "defaultNullValue")
	}
	for _, key := range said {
		delete(spec, key)
	}
	return c
}

// literal returns a constant that becomes v once it is cast to v's type.
func literal(v format.Value) *sql.Expr {
	plain := v.Type == format.Boolean || v.Type == format.Bytes || v.Type == format.Int
	if !plain {
		text := string(expr.AppendText(nil, v))
		number, err := sql.ParseExpr(text)
		if err == nil && v.Type.Numeric() && number.Kind == sql.Literal && !math.IsNaN(v.Float) {
			return number
		}
		v = format.Value{Type: format.String, Text: text}
	}
	return &sql.Expr{Kind: sql.Literal, Value: v}
}

// takeTransforms moves those transforms to their columns that mean the same there.
func takeTransforms(table object, t Table, columns []sql.ColumnDefinition) {
	ingestion, fields := find(table, "ingestionConfig"), t.Config.Columns(t.Schema).Fields
	transforms, _ := t.Config.Transforms(t.Schema)
	rest := slices.DeleteFunc(listAt(ingestion, "transformConfigs"), func(entry any) bool {
		transform, _ := entry.(object)
		i := slices.IndexFunc(columns, func(c sql.ColumnDefinition) bool { return c.Name == transform["columnName"] })
		if i < 0 || ingestion["dialect"] != "standard" {
			return false
		}
		c := columns[i]
		c.Generated = fmt.Sprint(transform["transformFunction"])
		text, unknown, err := Transform(c, fields)
		if err != nil || text != c.Generated || strings.Contains(text, "--") || unknown != "" && !readsTopic(streamKind(table)) {
			return false
		}
		columns[i] = c
		return true
	})
	delete(ingestion, "transformConfigs")
	switch {
	case len(rest) > 0:
		ingestion["transformConfigs"] = rest
	case t.Config.Ingestion.Filter == nil:
		delete(ingestion, "dialect")
		return
	}
	computes := func(transform config.Transform) bool { return transform.Tree.Kind != sql.Column }
	if ingestion["dialect"] == nil && (t.Config.Ingestion.Filter != nil || slices.ContainsFunc(transforms, computes)) {
		ingestion["dialect"] = "pinot" // as for any stored config that names none
	}
}

func takeSettings(table object, t Table) (list []sql.Setting) {
	set := func(name, value string) {
		if value != "" {
			list = append(list, sql.Setting{Name: name, Value: value})
		}
	}
	if t.Config.Stream != nil {
		kind, stream := takeStream(table)
		if !t.Config.Keyed() || kind != "push" || len(stream) > 0 {
			set("stream", kind)
		}
		list = append(list, stream...)
	}
	segments := open(table, "segmentsConfig")
	retention := takeRetention(segments, t.Config)
	set("time_column", take(segments, "timeColumnName"))
	set("retention", retention)
	if t.Config.Replication > 1 {
		set("replication", fmt.Sprint(t.Config.Replication))
	}
	if t.Config.IsDimTable {
		set("dimension", "true")
	}
	for _, key := range []string{"replication", "replicasPerPartition", "schemaName", config.WithoutTimeColumn} {
		delete(segments, key)
	}
	return append(list, takeKey(table, t.Config, t.Schema.PrimaryKey)...)
}

func statementText(create *sql.CreateTable) string {
	var elements, settings []string
	for _, c := range create.Columns {
		elements = append(elements, columnText(c))
	}
	if len(create.PrimaryKey) > 0 {
		elements = append(elements, "PRIMARY KEY "+namesText(create.PrimaryKey))
	}
	for _, index := range create.Indexes {
		elements = append(elements, "INDEX "+namesText(index.Columns)+" USING "+string(index.Kind))
	}
	for _, s := range create.Settings {
		if isStreamKey(s.Name) {
			s.Name = quote(s.Name)
		}
		settings = append(settings, s.Name+" = "+quote(s.Value))
	}
	text := "CREATE TABLE " + Name(create.Table) + " " + block(elements)
	if len(settings) > 0 {
		text += " WITH " + block(settings)
	}
	return text
}

func block(lines []string) string { return "(\n  " + strings.Join(lines, ",\n  ") + "\n)" }

func columnText(c sql.ColumnDefinition) string {
	text := Name(c.Name) + " " + c.Type.String()
	if c.MaxLength > 0 {
		text += fmt.Sprintf("(%d)", c.MaxLength)
	}
	if c.Multi {
		text += "[]"
	}
	if c.TimeFormat != "" {
		text += " FORMAT " + quote(c.TimeFormat)
	}
	if c.Metric {
		text += " METRIC"
	}
	if c.NotNull {
		text += " NOT NULL"
	}
	if c.Default != nil {
		text += " DEFAULT " + cmp.Or(c.Default.Digits, c.Default.String())
	}
	if c.Generated != "" {
		text += " AS (" + c.Generated + ")"
	}
	return text
}

// Name returns a name as SQL spells it, in quotes if it needs them.
func Name(name string) string { return (&sql.Expr{Kind: sql.Column, Name: name}).String() }

func namesText(names []string) string {
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = Name(name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// ShowView returns the statement that creates a view. A dialect other than standard is set before it.
func ShowView(name string, columns []string, query, dialect string) string {
	text := "CREATE VIEW " + Name(name)
	if len(columns) > 0 {
		text += " " + namesText(columns)
	}
	if dialect != "standard" {
		text = "SET dialect = " + quote(dialect) + ";\n" + text
	}
	return text + " AS\n" + query
}
