package httpapi

import (
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/sql"
)

// drop drops a table with its schema, or only the half that its name's suffix picks.
func (s *Server) drop(c *statement, d *sql.Drop) (outcome, error) {
	if d.View {
		return outcome{}, refusal.Invalid.Errorf("DROP VIEW is not supported")
	}
	table := c.tableNamed(d.Name)
	_, err := c.view.Named(table.String())
	switch {
	case err != nil && d.IfExists:
		return done("There is no table %s", table), nil
	case err != nil:
	case table.Type != "":
		_, err = s.parts.Controller.Tables.Delete(c.ctx, table.String(), nil)
	default:
		err = s.parts.Controller.Tables.DeleteWithSchema(c.ctx, table.Raw)
	}
	return done("Dropped table %s", table), err
}
