package httpapi

import (
	"cmp"

	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/internal/sql"
)

func (s *Server) renameTable(c *statement, r *sql.RenameTable) (outcome, error) {
	table := c.tableNamed(r.Table)
	if _, err := c.view.Named(table.String()); err != nil && r.IfExists {
		return done("There is no table %s", table), nil
	}
	// The role was checked on the table that the new name finds, in any case. Rules go by the exact name.
	if err := c.allow(auth.Admin, r.To); err != nil {
		return outcome{}, err
	}
	if err := s.checkRename(c.request, table.Raw, r.To); err != nil {
		return outcome{}, err
	}
	err := s.parts.Controller.Tables.Rename(c.ctx, table.String(), r.To)
	return s.withBrokenViews(c, done("Renamed table %s to %s", table, r.To), err, table.Raw)
}

func (s *Server) exchangeTables(c *statement, e *sql.ExchangeTables) (outcome, error) {
	table, other := c.tableNamed(e.Table), c.tableNamed(e.With)
	if err := cmp.Or(s.checkRename(c.request, table.Raw, other.Raw), s.checkRename(c.request, other.Raw, table.Raw)); err != nil {
		return outcome{}, err
	}
	err := s.parts.Controller.Tables.Exchange(c.ctx, table.String(), other.String())
	return s.withBrokenViews(c, done("Exchanged tables %s and %s", table, other), err, table.Raw, other.Raw)
}
