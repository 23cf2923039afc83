package engine

import (
	"strings"

	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// The names that information_schema gives the cluster and its one database.
const catalogName, schemaName = "gamay", "default"

// description is a table of information_schema.
type description struct {
	// columns names them. One that is followed by # holds numbers.
	columns string
	rows    func(in inventory, add func(cells ...any))
}

// informationTable returns nil if a name is not that of a table of information_schema.
func informationTable(name string) *description {
	const ofTable = "table_catalog table_schema table_name "
	switch strings.ToLower(name) {
	case "information_schema.schemata":
		return &description{"catalog_name schema_name", describeSchemata}
	case "information_schema.tables":
		return &description{ofTable + "table_type", describeTables}
	case "information_schema.views":
		return &description{ofTable + "view_definition", describeViews}
	case "information_schema.columns":
		const ofColumn = "column_name ordinal_position# column_default is_nullable data_type numeric_precision# numeric_scale#"
		return &description{ofTable + ofColumn, describeColumns}
	}
	return nil
}

func describeSchemata(_ inventory, add func(...any)) {
	add(catalogName, schemaName)
	add(catalogName, "information_schema")
}

func describeTables(in inventory, add func(...any)) {
	for _, t := range in.tables() {
		add(catalogName, schemaName, t.name, "BASE TABLE")
	}
	for _, v := range in.views() {
		add(catalogName, schemaName, v.name, "VIEW")
	}
}

func describeViews(in inventory, add func(...any)) {
	for _, v := range in.views() {
		add(catalogName, schemaName, v.name, v.definition)
	}
}

func describeColumns(in inventory, add func(...any)) {
	for _, t := range append(in.tables(), in.views()...) {
		for i, f := range t.columns {
			var byDefault, precision, scale any
			nullable, dataType := "YES", f.Type.String()
			if f.Default.Type != 0 {
				byDefault = string(expr.AppendText(nil, f.Default))
			}
			if f.Type.IsDecimal() {
				precision, scale = f.Type.Precision(), f.Type.Scale()
			}
			if in.NotNull(t.name, f.Name) {
				nullable = "NO"
			}
			if f.Multi {
				dataType += "[]"
			}
			add(catalogName, schemaName, t.name, f.Name, i+1, byDefault, nullable, dataType, precision, scale)
		}
	}
}

func (d *description) schema() *format.Schema {
	schema := new(format.Schema)
	for column := range strings.FieldsSeq(d.columns) {
		field := format.Field{Name: column, Type: format.String, Nullable: true}
		if name, isNumber := strings.CutSuffix(column, "#"); isNumber {
			field.Name, field.Type = name, format.Int
		}
		schema.Fields = append(schema.Fields, field)
	}
	return schema
}

// information makes a segment of what the query's user may see, and opens that.
func (q *query) information(name string, database Database, d *description) (*logical.Table, error) {
	schema := d.schema()
	batch := vector.NewBatch(schema)
	d.rows(inventory{q, database}, func(cells ...any) {
		for i, cell := range cells {
			value := schema.Fields[i].NullDefault()
			switch cell := cell.(type) {
			case string:
				value.Text = cell
			case int:
				value.Int = int64(cell)
			default:
				value.Null = true
			}
			batch[i].Append(value)
		}
	})
	if err := q.execution.Context.Err(); err != nil { // or a view that ran out of time would pass for a hidden one
		return nil, err
	}
	rows := index.NewMutable(schema, index.Options{})
	if err := rows.Append(batch); err != nil {
		return nil, err
	}
	table := &localTable{engine: q.engine, segments: []segment.Snapshot{{Name: name, Source: rows.Source()}}}
	opened := &logical.Table{Name: name, Schema: schema, Rows: table.Rows, Local: true}
	q.snapshot.track(opened, table, new(table.Info()))
	return opened, q.execution.Memory.Add(rows.Size(), "information_schema")
}

// inventory lists the tables and views that a query could read.
type inventory struct {
	query *query
	Database
}

type listed struct {
	name, definition string
	columns          []format.Field
}

func (in inventory) tables() (tables []listed) {
	for _, name := range in.TableNames() {
		table, err := in.stored(name)
		if err != nil {
			continue
		}
		entry := listed{name: name}
		for _, field := range table.Schema.Fields {
			if !strings.HasPrefix(field.Name, "$") {
				entry.columns = append(entry.columns, field)
			}
		}
		tables = append(tables, entry)
	}
	return tables
}

// stored opens a table as a query would, but only to look at its columns.
func (in inventory) stored(name string) (*logical.Table, error) {
	table, err := in.Table(name)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return nil, unknownTable(name, nil)
	}
	info := table.Info()
	opened := &logical.Table{Name: info.Name, Schema: info.Schema, Rows: table.Rows, Dimension: in.query.dimension(name, info.Dimension)}
	return opened, in.query.applyPolicy(opened, info.NameHistories)
}

// views leaves out those that do not bind, whether their tables are closed to the user or gone.
func (in inventory) views() (views []listed) {
	for _, name := range in.ViewNames() {
		view := in.View(name)
		if view == nil {
			continue
		}
		if columns, err := in.columnsOf(view); err == nil {
			views = append(views, listed{view.Name, view.SQL, columns})
		}
	}
	return views
}

// columnsOf binds a view in its own dialect.
func (in inventory) columnsOf(view *View) (_ []format.Field, err error) {
	binding := &query{options: in.query.options, user: in.query.user}
	if binding.options.Dialect, err = dialect.Parse(view.Dialect); err != nil {
		return nil, err
	}
	open := func(name string) (*logical.Table, error) {
		if inner := in.View(name); inner != nil {
			return binding.view(inner)
		}
		if d := informationTable(name); d != nil {
			return &logical.Table{Name: name, Schema: d.schema(), Rows: func() int64 { return 0 }}, nil
		}
		return in.stored(name)
	}
	table, err := binding.view(view)
	if err != nil {
		return nil, err
	}
	return logical.ViewColumns(table, logical.Environment{
		Settings: &binding.options.Settings, Table: open, LongLists: map[*sql.Query]bool{},
		Charge: func(int) error { return in.query.execution.Context.Err() },
	})
}
