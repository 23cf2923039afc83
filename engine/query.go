package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/internal/dialect"

	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/engine/physical"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/sql"
)

// Request is a query as a client sends it.
type Request struct {
	SQL     string
	Options string // k=v;k=v
	// Parameters holds the values of placeholders as JSON: an array for ? and $1, or an object for :name.
	Parameters string
	Trace      bool
	Caller     string
	// User is nil for a query that no quota or policy applies to.
	User *User
	// NodeAliases is set for a user who may not see the nodes, and replaces their names and addresses.
	NodeAliases *strings.Replacer
	// MultiStage says that the request came by the route of Pinot's multi-stage engine.
	MultiStage bool
	// PlanOnly has the query checked, but not run.
	PlanOnly bool
	// Statement, if it is set, is run in place of SQL, which is then only shown.
	Statement *sql.Statement
	// Output, if it is set, takes the rows in place of the reply. They are void if the reply has no columns.
	Output Output
}

// query is a request on its way to a reply.
type query struct {
	engine   *Engine
	catalog  Catalog
	info     QueryInfo // the engine's mutex guards changes to it once it is admitted
	options  queryOptions
	deadline deadline
	output   Output
	given    *sql.Statement // that of the request, if any
	shape    *sql.Shape     // nil if its plan is not to be cached
	cached   *cachedPlan    // for the first attempt, if there is one
	admitted bool
	scanned  atomic.Int64 // the rows that this node's scans have found, even those that failed

	parameters string
	user       *User
	aliases    *strings.Replacer
	load       *userLoad // nil without a user
	turn       turn

	execution   exec.Execution
	snapshot    snapshot
	dimensions  []planned
	opened      []openedTable
	firstOpened [1]openedTable // spares most queries an allocation
	reply       *Reply
	views       map[string]*sql.NamedQuery
	// groupsEarly and groupsLate are those of the latest plan and of the next.
	groupsEarly, groupsLate bool
	// interrupted says that a scan left out rows after it had handed on others, so that it could not try again itself.
	interrupted bool
	restarted   bool
}

// Run answers a request. Failures are in the reply. The request's strings are not kept.
func (e *Engine) Run(ctx context.Context, request Request, catalog Catalog) *Reply {
	q := &query{engine: e, catalog: catalog, output: request.Output, reply: &Reply{node: e.options.Name, memory: e.memory.Open()}}
	q.info = QueryInfo{SQL: strings.Clone(request.SQL), Caller: strings.Clone(request.Caller), Started: time.Now()}
	q.parameters, q.user, q.aliases = strings.Clone(request.Parameters), cmp.Or(request.User, nobody), request.NodeAliases
	q.info.Owner = q.user.Owner
	q.execution.Resources = e.resources(q.user.Name, "", q.reply.memory)
	q.execution.Scanned, q.given = &q.scanned, request.Statement
	q.deadline.Context, q.deadline.cancel = context.WithCancelCause(ctx)
	q.deadline.since, q.execution.Context = q.info.Started, &q.deadline
	defer q.deadline.stop()

	if err := q.run(request); err != nil {
		q.fail(err)
	}
	q.redact()
	q.reply.info, q.reply.stats, q.reply.trace = q.info, q.execution.Stats, q.execution.Trace
	q.reply.info.Elapsed = time.Since(q.info.Started)
	q.reply.reduceTime = q.reply.info.Elapsed - q.execution.ScanTime
	e.retire(q)
	q.turn.delayRefusal(ctx)
	return q.reply
}

// fail puts the cause first among the reply's exceptions, and takes back its rows unless some were sent.
func (q *query) fail(err error) {
	r := q.reply
	q.engine.logPanic(err, q.info.SQL)
	r.Release()
	if !q.committed() {
		r.columns, r.rows = nil, nil
		r.rowCount.Store(0)
	}
	failure := fault.From(err, fault.Execution)
	if failure.Code == fault.Cancelled && q.deadline.Err() != nil { // A context below the query's knows only that it has ended.
		failure = fault.From(q.deadline.Err(), fault.Execution)
	}
	r.Exceptions = append([]*Exception{failure}, r.Exceptions...)
}

func (q *query) run(request Request) (err error) {
	defer pool.Recover(&err)
	var statement *sql.Statement
	q.cached = q.findPlan(request)
	if q.cached != nil {
		q.options = q.cached.options
	} else if statement, err = q.read(request); err != nil {
		return err
	}
	q.info.ClientID, q.options.User = q.options.Option("clientqueryid"), q.user.Name
	if err := q.engine.admit(q); err != nil {
		return err
	}
	q.setTimeout(0)
	if err := q.awaitTurn(q.execution.Context); err != nil {
		return err
	}
	defer q.turn.end()
	for {
		err = q.answerFromSnapshot(statement)
		if err == nil && len(q.reply.Exceptions) == 0 || !q.worthRetrying(err) {
			return err
		}
		q.reply.memory.Rewind(0)
		q.reply = &Reply{node: q.reply.node, memory: q.reply.memory}
		q.scanned.Store(0)
		q.cached = nil
		q.execution, q.dimensions = exec.Execution{Context: q.execution.Context, Resources: q.execution.Resources}, nil
		if statement, err = q.parse(q.options.Dialect); err != nil { // so that a query that waits for memory holds no tree
			return err
		}
	}
}

// read parses the query's text and its options.
func (q *query) read(request Request) (*sql.Statement, error) {
	statement, err := q.parse(dialect.Standard)
	if err != nil {
		return nil, err
	}
	if q.options, err = readOptions(request, statement, q.engine.options.Dialect); err != nil {
		return nil, err
	}
	if statement.DependsOnDialect && q.options.Dialect != dialect.Standard { // which the statement itself may have set
		return q.parse(q.options.Dialect)
	}
	return statement, nil
}

func (q *query) worthRetrying(err error) bool {
	if errors.Is(err, errStalePlan) || q.groupLate(err) {
		return true
	}
	widened := q.widen(err)
	switch {
	case q.committed() || q.execution.Context.Err() != nil:
		return false
	case q.reply.memory.Crowded():
		return q.awaitMemory(q.execution.Context)
	}
	return widened || q.overtaken() || q.altered() || q.restart()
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
		if failure.Code == fault.Overflow && q.committed() && q.options.Width < expr.WideDecimals {
			q.noteLateOverflow(failure)
		} else if failure.Code == fault.Overflow {
			failure.Code, overflowed = fault.Execution, true
		}
	}
	if !overflowed || q.options.Width == expr.WideDecimals {
		return false
	}
	q.options.Width++
	q.shape = nil // other values may not need that
	return true
}

// heading is what a plan tells of its answer before it runs.
type heading struct {
	warnings        []string
	columns, labels []format.Field
	roles           []logical.Role
}

func (q *query) setHeading(h heading) {
	r := q.reply
	r.Warnings = append(r.Warnings, h.warnings...)
	r.columns, r.labels, r.roles, r.zone = h.columns, h.labels, h.roles, q.options.zone
}

// answer plans the statement and runs it.
func (q *query) answer(statement *sql.Statement) error {
	if q.cached != nil {
		return q.answerFromCache(q.cached)
	}
	plan, err := q.plan(statement.Query)
	if err != nil {
		return err
	}
	h := heading{warnings: plan.Warnings, columns: plan.Columns}
	if q.options.planOnly {
		q.setHeading(h)
		return nil
	}
	if statement.Explain {
		q.setHeading(h)
		return q.explain(plan, statement)
	}
	if !q.options.Dialect.StandardClauses && !strings.EqualFold(q.options.Option("exacttypes"), "true") {
		h.labels = logical.PinotLabels(statement.Query, h.columns)
	}
	if strings.EqualFold(q.options.Option("columnroles"), "true") {
		h.roles = plan.Roles()
	}
	if q.options.Dialect.StagedReplies {
		h.labels = stagedLabels(plan)
		defer func() { q.reply.stages = stagesOf(plan.Root) }()
	}
	kept := q.cacheable(statement.Query, plan, h)
	err = q.execute(plan.Root, h)
	if err == nil && kept != nil && !kept.template.Outgrown {
		q.engine.plans.put(q.shape.Key, kept)
	}
	return err
}

// execute runs a plan for its rows.
func (q *query) execute(root *exec.Step, h heading) (err error) {
	r := q.reply
	q.setHeading(h)
	if q.options.dropResults {
		r.columns, err = nil, q.execution.Run(root, discard)
	} else if q.output == nil {
		r.rows, err = q.execution.Collect(root)
		r.rowCount.Store(int64(r.rows.Len()))
	} else if err = q.begin(); err == nil {
		err = q.execution.Run(root, q.send)
	}
	if err != nil {
		return fault.From(err, fault.Execution)
	}
	return nil
}

func discard(int, vector.Batch) error { return nil }

func (q *query) begin() error {
	table := q.reply.table()
	table.Dialect = q.options.Dialect
	return q.output.Begin(Head{Table: table, ID: q.info.ID, CursorRows: q.options.cursorRows})
}

// explain runs a plan for what its operators say of themselves, and answers with that in place of its rows.
func (q *query) explain(plan *physical.Plan, statement *sql.Statement) error {
	if err := q.execution.Run(plan.Root, discard); err != nil {
		return fault.From(err, fault.Execution)
	}
	r := q.reply
	if statement.Analyze {
		r.columns, r.rows = plan.Analyze()
		r.redactAnalysis()
	} else {
		r.explanation = plan.Explain(q.options.verbose)
		r.columns, r.rows = r.explanation.Columns, r.explanation.Rows
		if q.options.Dialect.StagedReplies {
			r.columns, r.rows = explanationInOneRow(q.info.SQL, r.explanation, statement.AsJSON)
		}
	}
	r.rowCount.Store(int64(r.rows.Len()))
	if q.output == nil {
		return nil
	}
	if err := q.begin(); err != nil {
		return err
	}
	return q.output.Write(r.rows)
}

// termBytes is about what a term of an expression takes, as syntax and once it is bound.
const termBytes = 512

func (q *query) plan(query *sql.Query) (*physical.Plan, error) {
	x := &q.execution
	env := logical.Environment{
		Settings: &x.Settings,
		Table:    func(name string) (*logical.Table, error) { return q.table(name) },
		Charge: func(terms int) error {
			return cmp.Or(x.Context.Err(), x.Memory.Add(terms*termBytes, "its expressions"))
		},
		MaxRows:    q.options.maxRows,
		LongLists:  map[*sql.Query]bool{},
		GroupsLate: q.groupsLate,
	}
	for {
		q.startPlanning()
		bound, err := logical.New(query, env)
		if err == nil && q.straddles() {
			continue
		}
		if err == nil {
			q.groupsEarly, err = bound.GroupsEarly, q.snapshot.prepare(bound)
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

// startPlanning forgets the tables that an earlier plan has opened.
func (q *query) startPlanning() {
	x := &q.execution
	q.snapshot.end()
	q.opened = nil
	x.SpillThreshold, x.Settings = q.options.spillThreshold, q.options.Settings
	x.Settings.Now = q.info.Started.UnixMilli()
}

// setTimeout applies the query's timeout, or else its table's, or else the engine's. The user's quota caps it.
func (q *query) setTimeout(tableTimeout time.Duration) {
	timeout := cmp.Or(q.options.timeout, tableTimeout, q.engine.options.Timeout)
	q.deadline.set(min(timeout, cmp.Or(q.user.Quota.Timeout, timeout)))
}

// table opens a table for the planner. The first decides the query's timeout and whose turn it waits for.
func (q *query) table(name string) (*logical.Table, error) {
	table, err := q.catalog.Table(name)
	if err != nil || table == nil {
		return q.otherTable(name, err)
	}
	info := table.Info()
	if !info.Local { // it will wait for other nodes, and leave the core to the next
		q.turn.started()
	}
	q.noteOpened(name, &info)
	if len(q.info.Tables) == 0 {
		q.execution.Account = pool.NewUserAccount(q.user.Name, info.Name)
		if info.Timeout > 0 {
			q.setTimeout(info.Timeout)
		}
	}
	opened := &logical.Table{Name: info.Name, Schema: info.Schema, Rows: table.Rows, Local: info.Local, Dimension: q.dimension(name, info.Dimension)}
	opened.Rollup = info.Rollup
	if err := q.applyPolicy(opened, info.NameHistories); err != nil {
		return nil, err
	}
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
	if q.output != nil && s.resources.Consume != nil {
		ctx = openEnded{ctx}
	}
	gathered, err := table.Scan(ctx, s)
	q.interrupted = q.interrupted || s.HasDelivered() && (len(gathered.Exceptions) > 0 || isOverload(err))
	q.note(&gathered)
	r := q.reply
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
