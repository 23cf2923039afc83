package httpapi

import (
	"fmt"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/upload"
	"github.com/gamaydb/gamay/ingest/insert"
	"github.com/gamaydb/gamay/internal/ddl"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/sql"
)

// insertPlace returns where an INSERT runs. Only the lead controller adds segments, but any node can push.
func (c *statement) insertPlace(name string) place {
	offline, realtime := c.view.Halves(c.tableNamed(name).String())
	if offline == nil && realtime != nil {
		return anyNode
	}
	return theLeader
}

func (s *Server) insert(c *statement, in *sql.Insert) (outcome, error) {
	t, err := c.insertTarget(in.Table)
	if err != nil {
		return outcome{}, err
	}
	target, err := insert.NewTarget(t.Schema, t.Config, in.Columns)
	if err != nil {
		return outcome{}, err
	}
	query := in.Query
	if query.Values != nil && c.dialect != dialect.Standard {
		if query, err = c.standardValues(); err != nil {
			return outcome{}, err
		}
	}
	query, err = target.TypeValues(query)
	if err != nil {
		return outcome{}, err
	}
	spool := &insert.Spool{Disk: s.parts.Engine.Disk(), Check: target.Check}
	defer spool.Close()
	warnings, err := s.spoolQuery(c, query, spool)
	if err != nil {
		return outcome{}, target.Locate(query, err)
	}
	// The rows have been fitted to the table as it was, and a column may have changed its name or type since.
	unchanged := func() (*meta.Table, error) {
		now := s.parts.View().Table(t.Name())
		if now == nil || now.ID != t.ID || now.CurrentSpec != t.CurrentSpec {
			return nil, refusal.Conflict.Errorf("nothing was stored, since table %s has changed meanwhile: run the statement again", t.RawName)
		}
		return now, nil
	}
	o, err := s.store(c, insertion{spec: t.Spec, target: target, spool: spool, table: unchanged})
	o.warnings = append(warnings, o.warnings...)
	return o, err
}

// standardValues reads the VALUES of an INSERT again, and has them run, in the standard dialect. Pinot's cannot hold every
// decimal, time and list. A call that would change its meaning is refused.
func (c *statement) standardValues() (*sql.Query, error) {
	command, err := sql.ParseCommand(c.query.SQL, c.query.Parameters, dialect.Standard)
	if err != nil {
		return nil, refusal.Invalid.Wrap(err)
	}
	c.dialect, c.options["dialect"] = dialect.Standard, dialect.Standard.String()
	values := command.Action.(*sql.Insert).Query
	for e := range values.Exprs() {
		sql.Walk(e, func(node *sql.Expr) bool {
			if node.Query != nil || expr.Ambiguous(node) {
				err = refusal.Invalid.Errorf("VALUES are in the standard dialect, where %.80s may mean something else: use INSERT with SELECT", node)
			}
			return err == nil
		})
	}
	return values, err
}

func (c *statement) insertTarget(name string) (*meta.Table, error) {
	halves, err := c.view.Named(c.tableNamed(name).String())
	if len(halves) > 1 && ddl.OnlyForCorrections(halves[0].Config) {
		halves = halves[1:]
	}
	switch {
	case err != nil && c.view.SQLView(name) != nil:
		return nil, refusal.Invalid.Errorf("%s is a view, and rows go into tables", name)
	case err != nil:
		return nil, err
	case len(halves) > 1:
		return nil, refusal.Invalid.Errorf("table %s has two halves: insert into %s or %s", name, halves[0].Name(), halves[1].Name())
	case halves[0].Realtime():
		return halves[0], insert.CheckStream(halves[0].Config)
	}
	return halves[0], nil
}

// spoolQuery runs a query to its end. An answer that is incomplete or stale is a failure.
func (s *Server) spoolQuery(c *statement, q *sql.Query, spool *insert.Spool) (warnings []string, err error) {
	reply := s.runQuery(c, q, spool)
	defer reply.Release()
	return reply.Warnings, reply.Err()
}

// insertion is the rows of a query on their way into a table.
type insertion struct {
	spec   *meta.Spec
	target *insert.Target
	spool  *insert.Spool
	// table returns the table at the last moment.
	table func() (*meta.Table, error)
	// isNew says that queries do not see the table yet, so that its rows need not be stored in one step.
	isNew bool
}

func (s *Server) store(c *statement, in insertion) (outcome, error) {
	rows, err := in.target.Rows(in.spool)
	if err != nil {
		return outcome{}, err
	}
	if in.spec.Config.Stream != nil {
		return s.storeByPush(c, in, rows)
	}
	stats, err := s.parts.Uploader.Insert(c.ctx, upload.Insertion{Spec: in.spec, Rows: rows, Bytes: in.spool.Size(), Table: in.table})
	o := counted(stats.Rows)
	if stats.Filtered > 0 {
		o.warnings = append(o.warnings, fmt.Sprintf("the table's filter dropped %d rows", stats.Filtered))
	}
	if changed := stats.Trimmed + stats.Nulled; changed > 0 {
		o.warnings = append(o.warnings, fmt.Sprintf("the table's maxLength or continueOnError changed %d values", changed))
	}
	return o, err
}
