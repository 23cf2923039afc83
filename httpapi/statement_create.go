package httpapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine/output"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/insert"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/ddl"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/sql"
)

func (s *Server) createTable(c *statement, create *sql.CreateTable) (o outcome, err error) {
	if err = c.checkUnused(create.Table); err == nil {
		o, err = s.createAbsentTable(c, create)
	}
	if create.IfNotExists && refusal.KindOf(err) == refusal.Conflict && c.hasTable(create.Table) {
		return done("Table %s exists already", c.tableNamed(create.Table)), nil
	}
	return o, err
}

func (c *statement) hasTable(name string) bool {
	_, err := c.view.Named(c.tableNamed(name).Raw)
	return err == nil
}

// checkUnused refuses the name of a table in any case, since a query could not tell the two apart.
func (c *statement) checkUnused(name string) error {
	switch {
	case c.hasTable(name):
		return refusal.Conflict.Errorf("table %s already exists", c.tableNamed(name).Raw)
	case c.view.SQLView(name) != nil:
		return refusal.Conflict.Errorf("%s is the name of a view", name)
	case c.view.Schema(name) != nil:
		return refusal.Conflict.Errorf("there is a schema %s without a table: DROP TABLE removes it", name)
	}
	return nil
}

func (s *Server) createAbsentTable(c *statement, create *sql.CreateTable) (outcome, error) {
	switch {
	case create.Query != nil:
		return s.createTableAs(c, create)
	case len(create.Columns) == 0:
		return s.createFromStream(c, create)
	}
	table, err := s.define(c, create)
	if err != nil {
		return outcome{}, err
	}
	return created(table, "Created table %s", create.Table), s.addDefined(c, table)
}

// define returns the table that a statement describes, if the user may store it.
func (s *Server) define(c *statement, create *sql.CreateTable) (ddl.Table, error) {
	table, err := ddl.Define(create)
	if err != nil {
		return table, refusal.Invalid.Wrap(err)
	}
	return table, s.checkStreamSettings(c.request, table.Config)
}

func (s *Server) addDefined(c *statement, table ddl.Table) error {
	return s.explainTaken(c, table.Schema.Name, s.parts.Controller.Tables.AddWithSchema(c.ctx, table.Schema, table.Halves()...))
}

// explainTaken makes a conflict of the failure to add a table, if another statement has been quicker.
func (s *Server) explainTaken(c *statement, name string, err error) error {
	if refusal.KindOf(err) != refusal.Invalid {
		return err
	}
	c.view = s.parts.View()
	return cmp.Or(c.checkFilled(name), c.checkUnused(name), err)
}

// created also warns of what has no effect in a table's configs.
func created(table ddl.Table, text string, args ...any) outcome {
	o := done(text, args...)
	o.warnings = slices.Concat(configWarnings(table.Halves()...), unrecognizedWarnings(table.Schema.Unrecognized))
	return o
}

func configWarnings(halves ...*config.Table) (warnings []string) {
	for _, half := range halves {
		warnings = slices.Concat(warnings, half.Warnings(), unrecognizedWarnings(half.Unrecognized))
		if half.Pushed() && half.Replication > 1 {
			warnings = append(warnings, "a table that is fed by push has one replica, whatever its replication says")
		}
	}
	return warnings
}

func unrecognizedWarnings(unrecognized map[string]any) (warnings []string) {
	for _, key := range slices.Sorted(maps.Keys(unrecognized)) {
		warnings = append(warnings, "nothing acts on "+key)
	}
	return warnings
}

// createFromStream infers the columns from a sample of the stream.
func (s *Server) createFromStream(c *statement, create *sql.CreateTable) (outcome, error) {
	outline, err := ddl.StreamOf(create)
	if err == nil {
		err = s.checkStreamSettings(c.request, outline)
	}
	if err != nil {
		return outcome{}, refusal.Invalid.Wrap(err)
	}
	sample, err := s.parts.Controller.Tables.Sample(c.ctx, outline)
	if err != nil {
		return outcome{}, err
	}
	table, err := sample.Complete(c.ctx, create, outline)
	if err != nil {
		return outcome{}, refusal.Invalid.Wrap(err)
	}
	o := created(table, "Created table %s", create.Table)
	o.warnings = append(o.warnings, fmt.Sprintf("the columns were inferred from %d messages: SHOW CREATE TABLE %s shows them, "+
		"and GET /tables/%s/rejectedMessages the later ones that do not fit", len(sample.Messages), ddl.Name(create.Table), create.Table))
	return o, s.addDefined(c, table)
}

// createTableAs runs the query first, and shows the table only once it has all of the rows.
func (s *Server) createTableAs(c *statement, create *sql.CreateTable) (outcome, error) {
	var table ddl.Table
	var target *insert.Target
	spool := &insert.Spool{Disk: s.parts.Engine.Disk(), Check: func(source output.Table) (err error) {
		if table, err = s.defineAs(c, create, source.Columns); err != nil {
			return err
		}
		if target, err = insert.NewTarget(table.Schema, table.Config, nil); err != nil {
			return err
		}
		return target.Check(source)
	}}
	defer spool.Close()
	warnings, err := s.spoolQuery(c, create.Query, spool)
	if err != nil {
		return outcome{}, err
	}
	filling := s.parts.Controller.Tables.NewFilling()
	defer filling.Close(c.ctx)
	add := func() (*meta.Table, error) {
		added, err := filling.Create(c.ctx, table.Schema, table.Config)
		return added, s.explainTaken(c, create.Table, err)
	}
	in := insertion{spec: &meta.Spec{Schema: table.Schema, Config: table.Config}, target: target, spool: spool, table: add, isNew: true}
	o, err := s.store(c, in)
	if err == nil {
		err = filling.Show(c.ctx)
	}
	o.warnings = slices.Concat(warnings, created(table, "").warnings, o.warnings)
	return o, err
}

// defineAs is define for a table that has the columns of a query, unless it lists its own.
func (s *Server) defineAs(c *statement, create *sql.CreateTable, columns []format.Field) (ddl.Table, error) {
	whole := *create
	if len(whole.Columns) == 0 {
		for _, column := range columns {
			whole.Columns = append(whole.Columns, ddl.ColumnOf(column))
		}
	}
	table, err := s.define(c, &whole)
	if err != nil {
		return table, err
	}
	if table.Offline != nil || table.Config.Stream != nil && !table.Config.Pushed() {
		return table, refusal.Invalid.Errorf("a table cannot both read a topic and be created AS SELECT")
	}
	// The rows are built before the table is created, so its dialect is settled here.
	if table.Config, err = table.Config.WithDialect(nil, ""); err != nil {
		return table, refusal.Invalid.Wrap(err)
	}
	return table, s.parts.Controller.Tables.Validate(table.Schema, table.Config)
}
