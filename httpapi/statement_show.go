package httpapi

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/ingest/insert"
	"github.com/gamaydb/gamay/internal/ddl"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/sql"
)

func statementCell(text string) outcome {
	return oneCell("statement", format.Value{Type: format.String, Text: text})
}

func (s *Server) showCreate(c *statement, show *sql.ShowCreate) (outcome, error) {
	if view := c.view.SQLView(show.Name); view != nil && !c.hasTable(show.Name) {
		// Its text names tables and columns, so it is for those who can read it, and those who could replace it.
		if !c.user.May(auth.Admin, view.Name) {
			c.options["dialect"] = view.Dialect
			if _, err := s.columnsOf(c, &sql.From{Table: view.Name}); err != nil {
				return outcome{}, err
			}
		}
		return statementCell(ddl.ShowView(view.Name, view.Columns, view.SQL, view.Dialect)), nil
	}
	name := c.tableNamed(show.Name)
	if err := c.allow(auth.Read, name.Raw); err != nil {
		return outcome{}, err
	}
	halves, err := c.view.Named(name.String())
	if err != nil {
		return outcome{}, err
	}
	last := halves[len(halves)-1]
	table := ddl.Table{Schema: last.Schema, Config: last.Config}
	if len(halves) > 1 {
		table.Offline = halves[0].Config
	}
	return statementCell(ddl.Show(table)), nil
}

func (s *Server) showTables(c *statement) (outcome, error) {
	return s.inform(c, "SELECT table_name AS name FROM information_schema.tables ORDER BY name")
}

func (s *Server) describe(c *statement, describe *sql.Describe) (outcome, error) {
	name := c.tableNamed(describe.Name).Raw
	if view := c.view.SQLView(describe.Name); view != nil && !c.hasTable(name) {
		name, c.options["dialect"] = view.Name, view.Dialect
	}
	if _, err := s.columnsOf(c, &sql.From{Table: name}); err != nil { // which says why it has none to show
		return outcome{}, err
	}
	literal := sql.Expr{Kind: sql.Literal, Value: format.Value{Type: format.String, Text: name}}
	return s.inform(c, "SELECT column_name, data_type, is_nullable, column_default FROM information_schema.columns "+
		"WHERE table_name = "+literal.String()+" ORDER BY ordinal_position")
}

// inform answers with the rows of a query on information_schema.
func (s *Server) inform(c *statement, text string) (o outcome, err error) {
	parsed, err := sql.Parse(text)
	if err != nil {
		return o, err
	}
	c.dialect, c.options["dialect"] = dialect.Standard, dialect.Standard.String()
	spool := &insert.Spool{Disk: s.parts.Engine.Disk()}
	defer spool.Close()
	if o.warnings, err = s.spoolQuery(c, parsed.Query, spool); err != nil {
		return o, err
	}
	o.columns = spool.Table.Columns
	o.rows = vector.NewBatch(&format.Schema{Fields: o.columns})
	return o, spool.Each(func(batch vector.Batch) error {
		o.rows.Extend(batch)
		return nil
	})
}
