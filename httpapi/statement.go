package httpapi

import (
	"cmp"
	"maps"
	"math"
	"strings"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/sql"
)

// statement is a request to a query route whose SQL changes or describes tables.
type statement struct {
	*request
	query   engine.Request
	options map[string]string // those of SET
	dialect dialect.Dialect
	view    *meta.View // as it was when the request came, and so as the caller's role was checked
}

// handler is to a statement what a route is to a request.
type handler struct {
	needs  auth.Role
	tables []string // on each of which the role is needed
	at     place    // anyNode or theLeader
	run    func() (outcome, error)
}

// execute returns the handler of each kind of statement. It is without a function if there is none.
func (s *Server) execute(c *statement, action sql.Action) handler {
	switch a := action.(type) {
	case *sql.Optimize:
		return handler{auth.Admin, []string{a.Table}, theLeader, func() (outcome, error) { return s.optimize(c, a) }}
	case *sql.CreateTable:
		return handler{auth.Admin, []string{a.Table}, theLeader, func() (outcome, error) { return s.createTable(c, a) }}
	case *sql.CreateView:
		return handler{auth.Admin, []string{a.View}, theLeader, func() (outcome, error) { return s.createView(c, a) }}
	case *sql.Insert:
		return handler{auth.Ingest, []string{a.Table}, c.insertPlace(a.Table), func() (outcome, error) { return s.insert(c, a) }}
	case *sql.ShowCreate:
		return handler{auth.Read, nil, anyNode, func() (outcome, error) { return s.showCreate(c, a) }}
	case *sql.ShowTables:
		return handler{auth.Read, nil, anyNode, func() (outcome, error) { return s.showTables(c) }}
	case *sql.Describe:
		return handler{auth.Read, nil, anyNode, func() (outcome, error) { return s.describe(c, a) }}
	case *sql.AlterTable:
		return handler{auth.Admin, []string{a.Table}, theLeader, func() (outcome, error) { return s.alterTable(c, a) }}
	case *sql.RenameTable:
		return handler{auth.Admin, []string{a.Table, a.To}, theLeader, func() (outcome, error) { return s.renameTable(c, a) }}
	case *sql.ExchangeTables:
		return handler{auth.Admin, []string{a.Table, a.With}, theLeader, func() (outcome, error) { return s.exchangeTables(c, a) }}
	case *sql.Drop:
		return handler{auth.Admin, []string{a.Name}, theLeader, func() (outcome, error) { return s.drop(c, a) }}
	case *sql.Delete:
		return handler{auth.Admin, []string{a.Table}, theLeader, func() (outcome, error) { return s.deleteRows(c, a) }}
	}
	return handler{}
}

// serveSQL answers whatever comes to a query route.
func (s *Server) serveSQL(r *request, query engine.Request) error {
	if sql.IsCommand(query.SQL) {
		return s.statement(r, query)
	}
	return s.answer(r, query)
}

func (s *Server) statement(r *request, query engine.Request) error {
	encoder := r.chooseEncoder()
	if r.faulty != nil { // which must be known before anything is changed
		return r.faulty
	}
	command, err := s.parts.Engine.ParseCommand(r.ctx, query)
	if err != nil {
		return s.sendOutcome(r, encoder, outcome{}, err)
	}
	defer command.Release()
	c := &statement{request: r, query: query, options: command.Options, dialect: command.Dialect, view: s.parts.View()}
	h := s.execute(c, command.Action)
	if h.needs != auth.Read {
		r.trail.statement = command.Action.Verb() // and not the text, which may hold passwords and rows
	}
	if h.needs != auth.Read && !r.http.IsPost() {
		r.http.Response.Header.Set("Allow", "POST")
		return refusal.WrongMethod.Errorf("%s changes tables, so it must be sent with POST", command.Action.Verb())
	}
	if h.needs != auth.Read && command.ReadOnly {
		return s.sendOutcome(r, encoder, outcome{}, refusal.Invalid.Errorf("%s changes data, and the request is read-only", command.Action.Verb()))
	}
	if h.run == nil {
		return s.sendOutcome(r, encoder, outcome{}, refusal.Invalid.Errorf("%s is not supported", command.Action.Verb()))
	}
	if err := c.permit(h); err != nil {
		return s.sendOutcome(r, encoder, outcome{}, err)
	}
	if forwarded, err := s.forwardStatement(c, h); forwarded || err != nil {
		return err
	}
	for _, name := range h.tables {
		if err := cmp.Or(c.checkFilled(name), c.checkNotView(command.Action, name)); err != nil {
			return s.sendOutcome(r, encoder, outcome{}, err)
		}
	}
	result, err := h.run()
	return s.sendOutcome(r, encoder, result, err)
}

// permit checks the caller's role, whether or not the tables exist.
func (c *statement) permit(h handler) error {
	for _, name := range h.tables {
		if err := c.allow(h.needs, c.tableNamed(name).Raw); err != nil {
			return err
		}
		view := c.view.SQLView(name) // which answers to other spellings than a table does
		if view == nil {
			continue
		}
		if err := c.allow(h.needs, view.Name); err != nil {
			return err
		}
	}
	return nil
}

// checkFilled refuses a table that another statement is still creating.
func (c *statement) checkFilled(name string) error {
	halves, _ := c.view.Named(c.tableNamed(name).Raw)
	if len(halves) == 0 {
		return nil
	}
	return halves[0].CheckFilled()
}

// tableNamed returns the table that a query would read under a name, which may be in any case. If there is none, it
// returns the name as it is written.
func (c *statement) tableNamed(name string) tableName {
	raw, half := config.SplitName(name)
	if _, err := c.view.Named(name); err == nil {
		return tableName{raw, half}
	}
	for _, t := range c.view.Tables() {
		if strings.EqualFold(t.RawName, name) {
			return tableName{Raw: t.RawName}
		}
		if strings.EqualFold(t.Name(), name) {
			return tableName{t.RawName, t.Type}
		}
	}
	return tableName{raw, half}
}

// statementTimeout is the default of the option timeoutMs for the queries in a statement: an hour.
const statementTimeout = "timeoutMs=3600000;"

// runQuery runs a query of a statement as its caller. It gives every row, with its nulls, in any dialect and whatever
// the options say. out may be nil. The reply must be released.
func (s *Server) runQuery(c *statement, q *sql.Query, out engine.Output) *engine.Reply {
	if q.Limit < 0 && !c.dialect.AllRows {
		q = new(*q)
		q.Limit = math.MaxInt32
	}
	return s.runWith(c, q, out, map[string]string{"enablenullhandling": "true"})
}

// runWith runs a query as a statement's caller, with some options in place of those that the statement has set.
func (s *Server) runWith(c *statement, q *sql.Query, out engine.Output, forced map[string]string) *engine.Reply {
	options := map[string]string{}
	maps.Copy(options, c.options)
	maps.Copy(options, map[string]string{"maxrows": "", "getcursor": "false", "dropresults": "false"})
	maps.Copy(options, forced)
	query := c.query
	query.Statement = &sql.Statement{Query: q, Options: options}
	query.Output, query.Options = out, statementTimeout+query.Options
	allowed := s.asCaller(c.request, &query)
	return s.node.Run(c.ctx, query, allowed)
}
