package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/ddl"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/sql"
)

// alterTable makes all of a statement's changes, or none.
func (s *Server) alterTable(c *statement, a *sql.AlterTable) (outcome, error) {
	table, tables := c.tableNamed(a.Table), s.parts.Controller.Tables
	if _, err := c.view.Named(table.String()); err != nil && a.IfExists {
		return done("There is no table %s", table), nil
	}
	var warnings []string
	err := tables.Alter(c.ctx, table.String(), func(altered *config.Alteration) error {
		editor := tableEditor{altered, table.Type, tables.Dialect()}
		for _, change := range a.Changes {
			if err := editor.apply(change); err != nil {
				return err
			}
		}
		for _, half := range altered.Tables {
			if err := cmp.Or(s.checkStreamSettings(c.request, half), checkTopic(c.view.Table(half.NameWithType()), half)); err != nil {
				return err
			}
		}
		warnings = configWarnings(altered.Tables...)
		return nil
	})
	o := done("Altered table %s", table)
	if slices.ContainsFunc(a.Changes, changesSettings) {
		o.warnings = warnings
	}
	return s.withBrokenViews(c, o, err, table.Raw)
}

func changesSettings(change sql.Change) bool {
	_, is := change.(sql.ChangeSettings)
	return is
}

// tableEditor turns the changes of a statement into those of a schema and its configs.
type tableEditor struct {
	*config.Alteration
	// half, if set, is the only one whose indexes and settings change. Columns belong to both.
	half        config.TableType
	nodeDialect string
}

func (e tableEditor) apply(change sql.Change) error {
	switch c := change.(type) {
	case sql.AddColumn:
		if c.IfNotExists && e.Column(c.Column.Name) != nil {
			return nil
		}
		return e.addColumn(c.Column)
	case sql.DropColumn:
		if c.IfExists && e.Column(c.Column) == nil {
			return nil
		}
		return e.DropColumn(c.Column)
	case sql.RenameColumn:
		return e.RenameColumn(c.Column, c.To)
	case sql.RetypeColumn:
		return e.WidenColumn(c.Column, c.To.Type, c.To.Multi, c.To.MaxLength)
	case sql.AllowNulls:
		return e.AllowNulls(c.Column)
	case sql.AddIndex:
		return e.addIndex(c.TableIndex)
	case sql.DropIndex:
		return e.dropIndex(c)
	case sql.ChangeSettings:
		return e.Reconfigure(e.half, e.nodeDialect, func(doc map[string]any) error { return ddl.ApplySettings(doc, c.Settings) })
	}
	return refusal.Invalid.Errorf("ALTER TABLE cannot make a change of the kind %T", change)
}

func (e tableEditor) addColumn(column sql.ColumnDefinition) error {
	section, spec, err := ddl.FieldSpec(column)
	if err != nil {
		return err
	}
	computed, _, err := ddl.Transform(column, nil)
	switch {
	case err != nil:
		return err
	case computed != "":
		return fmt.Errorf("column %s cannot be added with an expression, since the stored rows would not all get its value at once: "+
			"add it without, give it a transform in the table's config, and reload the segments", column.Name)
	case column.NotNull && spec["defaultNullValue"] == nil:
		return fmt.Errorf("column %s is NOT NULL, so it needs a DEFAULT for the rows that are stored", column.Name)
	}
	return e.AddColumn(section, spec)
}

func (e tableEditor) addIndex(index sql.TableIndex) error {
	spelled := sql.TableIndex{Kind: cmp.Or(index.Kind, sql.InvertedIndex)}
	for _, name := range index.Columns {
		if err := e.AllowIndex(e.half, string(spelled.Kind), name); err != nil {
			return err
		}
		spelled.Columns = append(spelled.Columns, e.Column(name).Name)
	}
	return e.Reconfigure(e.half, e.nodeDialect, func(doc map[string]any) error { return ddl.AddIndex(doc, spelled) })
}

func (e tableEditor) dropIndex(index sql.DropIndex) error {
	for _, name := range index.Columns {
		err := e.DropIndex(e.half, string(index.Kind), name)
		if err != nil && (!index.IfExists || !errors.Is(err, config.ErrNoIndex)) {
			return err
		}
	}
	return nil
}
