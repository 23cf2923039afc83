package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/internal/dialect"

	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/engine/physical"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/sql"
)

// Request is a query as a client sends it.
type Request struct {
	SQL     string
	Options string // k=v;k=v
	Trace   bool
	Caller  string
	// MultiStage says that the request came by the route of Pinot's multi-stage engine.
	MultiStage bool
}

// query is a request on its way to a reply.
type query struct {
	engine    *Engine
	catalog   Catalog
	info      QueryInfo // the engine's mutex guards changes to it once it is admitted
	options   queryOptions
	cancel    context.CancelFunc
	stopTimer context.CancelFunc

	execution  exec.Execution
	snapshot   snapshot
	dimensions []planned
	reply      *Reply
	// interrupted says that a scan left out rows after it had handed on others, so that it could not try again itself.
	interrupted bool
	restarted   bool
}

// Run answers a request. Failures are in the reply. The request's strings are not kept.
func (e *Engine) Run(ctx context.Context, request Request, catalog Catalog) *Reply {
	q := &query{engine: e, catalog: catalog, reply: &Reply{node: e.options.Name, memory: e.memory.Open()}}
	q.info = QueryInfo{SQL: strings.Clone(request.SQL), Caller: strings.Clone(request.Caller), Started: time.Now()}
	q.execution.Resources = e.resources("", q.reply.memory)
	q.execution.Context, q.cancel = context.WithCancel(ctx)
	defer q.cancel()

	if err := q.run(request); err != nil {
		e.logPanic(err, q.info.SQL)
		q.reply.Release()
		q.reply.columns, q.reply.rows = nil, nil
		q.reply.Exceptions = append([]*Exception{fault.From(err, fault.Execution)}, q.reply.Exceptions...)
	}
	q.reply.info, q.reply.stats, q.reply.trace = q.info, q.execution.Stats, q.execution.Trace
	q.reply.info.Elapsed = time.Since(q.info.Started)
	q.reply.reduceTime = q.reply.info.Elapsed - q.execution.ScanTime
	return q.reply
}

func (q *query) run(request Request) (err error) {
	defer pool.Recover(&err)
	statement, err := q.parse(dialect.Standard)
	if err != nil {
		return err
	}
	if q.options, err = readOptions(request, statement, q.engine.options.Dialect); err != nil {
		return err
	}
	if statement.DependsOnDialect && q.options.Dialect != dialect.Standard { // which the statement itself may have set
		if statement, err = q.parse(q.options.Dialect); err != nil {
			return err
		}
	}
	q.info.ClientID = q.options.Option("clientqueryid")
	if err := q.engine.admit(q); err != nil {
		return err
	}
	defer q.engine.retire(q)
	base := q.execution.Context
	q.setDeadline(base, 0)
	defer func() { q.stopTimer() }()
	for {
		err = q.answerFromSnapshot(base, statement)
		if err == nil && len(q.reply.Exceptions) == 0 || !q.worthRetrying(err) {
			return err
		}
		q.reply.memory.Rewind(0)
		*q.reply = Reply{node: q.reply.node, memory: q.reply.memory}
		q.execution, q.dimensions = exec.Execution{Context: q.execution.Context, Resources: q.execution.Resources}, nil
		if statement, err = q.parse(q.options.Dialect); err != nil { // so that a query that waits for memory holds no tree
			return err
		}
	}
}

func (q *query) worthRetrying(err error) bool {
	widened := q.widen(err)
	switch {
	case q.execution.Context.Err() != nil:
		return false
	case q.reply.memory.Crowded():
		return q.awaitMemory(q.execution.Context)
	}
	return widened || q.overtaken() || q.restart()
}

// restart reports, once, whether a scan was interrupted.
func (q *query) restart() bool {
	again := q.interrupted && !q.restarted
	q.restarted = q.restarted || again
	return again
}

// widen reports whether a number outgrew 64 bits, and then has the next attempt use wider ones.
func (q *query) widen(err error) bool {
	failures := q.reply.Exceptions
	if err != nil {
		failures = append(slices.Clip(failures), fault.From(err, fault.Execution))
	}
	overflowed := false
	for _, failure := range failures {
		if failure.Code == fault.Overflow {
			failure.Code, overflowed = fault.Execution, true
		}
	}
	if !overflowed || q.options.Width == expr.WideDecimals {
		return false
	}
	q.options.Width++
	return true
}

// answer plans the statement and runs it.
func (q *query) answer(base context.Context, statement *sql.Statement) error {
	plan, err := q.plan(base, statement.Query)
	if err != nil {
		return err
	}
	r := q.reply
	r.Warnings = append(r.Warnings, plan.Warnings...)
	if r.rows, err = q.execution.Collect(plan.Root); err != nil {
		return fault.From(err, fault.Execution)
	}
	r.columns, r.zone = plan.Columns, q.options.zone
	if statement.Explain {
		r.explanation = plan.Explain(q.options.verbose)
		r.columns, r.rows = r.explanation.Columns, r.explanation.Rows
	} else if !q.options.Dialect.StandardClauses && !strings.EqualFold(q.options.Option("exacttypes"), "true") {
		r.labels = logical.PinotLabels(statement.Query, r.columns)
	}
	return r.memory.Add(r.encodedSize(), "the reply")
}

// termBytes is about what a term of an expression takes, as syntax and once it is bound.
const termBytes = 512

func (q *query) plan(base context.Context, query *sql.Query) (*physical.Plan, error) {
	x := &q.execution
	x.Disk, x.SpillThreshold = &q.engine.disk, q.options.spillThreshold
	env := logical.Environment{
		Settings: &x.Settings,
		Table:    func(name string) (*logical.Table, error) { return q.table(base, name) },
		Charge: func(terms int) error {
			return cmp.Or(x.Context.Err(), x.Memory.Add(terms*termBytes, "its expressions"))
		},
		LongLists: map[*sql.Query]bool{},
	}
	for {
		q.snapshot.end()
		x.Settings = q.options.Settings
		x.Settings.Now = q.info.Started.UnixMilli()
		bound, err := logical.New(query, env)
		if err == nil {
			err = q.snapshot.prepare(bound)
		}
		if err != nil {
			return nil, err
		}
		if plan, err := physical.New(bound, x); !errors.Is(err, physical.ErrLongList) {
			if err != nil {
				return nil, fault.From(err, fault.Execution)
			}
			return plan, nil
		}
	}
}

// setDeadline applies the query's timeout, or else its table's, or else the engine's.
func (q *query) setDeadline(base context.Context, tableTimeout time.Duration) {
	if q.stopTimer != nil {
		q.stopTimer()
	}
	timeout := cmp.Or(q.options.timeout, tableTimeout, q.engine.options.Timeout)
	q.execution.Context, q.stopTimer = context.WithDeadline(base, q.info.Started.Add(timeout))
}

// table opens a table for the planner. The first decides the query's timeout and whose turn it waits for.
func (q *query) table(base context.Context, name string) (*logical.Table, error) {
	table, err := q.catalog.Table(name)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return nil, unknownTable(name, q.catalog.TableNames())
	}
	info := table.Info()
	if len(q.info.Tables) == 0 {
		q.execution.Account = pool.NewAccount(info.Name)
		if info.Timeout > 0 {
			q.setDeadline(base, info.Timeout)
		}
	}
	opened := &logical.Table{Name: info.Name, Schema: info.Schema, Rows: table.Rows, Local: info.Local, Dimension: q.dimension(name, info.Dimension)}
	q.snapshot.track(opened, table, &info)
	return opened, q.engine.admitTo(q, &info)
}

func unknownTable(name string, known []string) error {
	err := fault.New(fault.TableDoesNotExist, "there is no table %s", name)
	if nearest, ok := sql.Nearest(name, known); ok {
		err.Message += ": did you mean " + nearest + "?"
	}
	return err
}

func (q *query) gather(ctx context.Context, table Table, s *Scan) ([]*scan.Partial, error) {
	gathered, err := table.Scan(ctx, s)
	q.interrupted = q.interrupted || s.HasDelivered() && (len(gathered.Exceptions) > 0 || isOverload(err))
	r := q.reply
	r.Exceptions, r.Warnings = append(r.Exceptions, gathered.Exceptions...), append(r.Warnings, gathered.Warnings...)
	r.serversQueried += gathered.ServersQueried
	r.serversResponded += gathered.ServersResponded
	r.prunedByBroker += gathered.SegmentsPruned
	if err != nil {
		return nil, fault.From(err, fault.Execution)
	}
	partials := make([]*scan.Partial, len(gathered.Partials))
	for i, partial := range gathered.Partials {
		partials[i] = partial.partial
	}
	return partials, nil
}

// logPanic logs err if it stands for a bug.
func (e *Engine) logPanic(err error, query string) {
	if bug, ok := errors.AsType[*pool.PanicError](err); ok {
		e.options.Logger.Error("a query met a bug", "query", query[:min(len(query), slowBytes)], "panic", bug.Value, "stack", string(bug.Stack))
	}
}

func isOverload(err error) bool {
	coded, ok := errors.AsType[*fault.Error](err)
	return ok && coded.Overloaded
}
