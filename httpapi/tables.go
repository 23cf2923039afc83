package httpapi

import (
	"strings"

	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

func (s *Server) listTables(r *request) error {
	only := r.tableType()
	return r.reply(object{"tables": s.listing(r).TableNames(only)}, r.faulty)
}

func (s *Server) getTable(r *request) error {
	return r.reply(s.report(r).Configs(r.table.String()))
}

func (s *Server) readTable(r *request) (*config.Table, error) {
	text, err := r.document()
	if err != nil {
		return nil, err
	}
	return s.parseTable(r, text)
}

// parseTable returns a table config, if the user may store it.
func (s *Server) parseTable(r *request, text []byte) (*config.Table, error) {
	table, err := config.ParseTable(text)
	if err != nil {
		return nil, refusal.Invalid.Wrap(err)
	}
	if err := r.claimTable(table.Name); err != nil {
		return nil, err
	}
	if r.table.Type != "" && r.table.Type != table.Type {
		return nil, refusal.Invalid.Errorf("the path names %s, but the body names %s", r.table, table.NameWithType())
	}
	return table, s.checkStreamSettings(r, table)
}

func (s *Server) addTable(r *request) error {
	table, err := s.readTable(r)
	if err != nil {
		return err
	}
	err = s.parts.Controller.Tables.Add(r.ctx, table)
	return r.stored(err, table.Unrecognized, table.Warnings(), "Table %s successfully added", table.NameWithType())
}

func (s *Server) updateTable(r *request) error {
	table, err := s.readTable(r)
	if err != nil {
		return err
	}
	err = s.parts.Controller.Tables.Update(r.ctx, table)
	return r.stored(err, table.Unrecognized, table.Warnings(), "Table config updated for %s", r.param(0))
}

func (s *Server) validateTable(r *request) error {
	table, err := s.readTable(r)
	if err != nil {
		return err
	}
	echo := object{string(table.Type): table.Redacted(), "unrecognizedProperties": orEmpty(table.Unrecognized)}
	return r.reply(echo, s.parts.Controller.Tables.Validate(nil, table))
}

func (s *Server) deleteTable(r *request) error {
	keep := r.retention()
	if r.faulty != nil {
		return r.faulty
	}
	dropped, err := s.parts.Controller.Tables.Delete(r.ctx, r.table.String(), keep)
	return r.status(err, "Tables: [%s] deleted", strings.Join(dropped, ", "))
}

func (s *Server) tableSize(r *request) error {
	size, err := s.report(r).Size(r.ctx, r.table.String(), r.flag("verbose", true), r.list("columns"))
	return r.reply(size, r.orFault(err))
}

func (s *Server) tableTiers(r *request) error {
	return r.reply(s.report(r).Tiers(r.table.String()))
}

func (s *Server) tableMetadata(r *request) error {
	return r.reply(s.report(r).TableMetadata(r.ctx, r.table.String(), r.list("columns")))
}

func (s *Server) tableHealth(r *request) error {
	return r.reply(s.report(r).Problems(r.table.String()))
}

func (s *Server) idealState(r *request) error {
	return r.reply(s.report(r).IdealState(r.table.String()))
}

func (s *Server) externalView(r *request) error {
	return r.reply(s.report(r).ExternalView(r.table.String()))
}
