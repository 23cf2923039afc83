package engine

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/engine/physical"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/rollup"
	"github.com/gamaydb/gamay/internal/sql"
)

const (
	// maxCachedText bounds the text and the options of a query whose plan is kept.
	maxCachedText = 4 << 10
	// maxCachedBytes bounds all the plans of an engine.
	maxCachedBytes = 16 << 20
)

// planCache keeps the plans of queries of one table, by their [sql.Shape] and their options. Nothing has to tell it of
// a change: each use of a plan opens the table anew, with the user's policy, and compares what the planner saw of it.
type planCache struct {
	limit int // in bytes

	mu    sync.RWMutex
	plans map[string]*cachedPlan
	bytes int
}

// cachedPlan does not change once it is in the cache.
type cachedPlan struct {
	options  queryOptions
	table    string // as the query names it
	seen     tableView
	template *physical.Template
	where    *sql.Expr // for [sql.Shape.Fill]
	heading  heading
	bytes    int
}

// tableView is all that the plan of one scan depends on in its table.
type tableView struct {
	fields                       []format.Field
	rollup                       map[string]rollup.Function
	local, hasPolicy, hidesNodes bool
}

func viewOf(t *logical.Table) tableView {
	return tableView{t.Schema.Fields, t.Rollup, t.Local, t.Policy != nil, t.HidesNodes}
}

func (v tableView) equal(other tableView) bool {
	if v.local != other.local || v.hasPolicy != other.hasPolicy || v.hidesNodes != other.hidesNodes || len(v.fields) != len(other.fields) {
		return false
	}
	if !maps.Equal(v.rollup, other.rollup) {
		return false
	}
	return len(v.fields) == 0 || &v.fields[0] == &other.fields[0] || slices.Equal(v.fields, other.fields)
}

func (c *planCache) get(key []byte) *cachedPlan {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.plans[string(key)]
}

// put makes room by evicting plans at random. One that is in use is soon back, at the cost of planning once.
func (c *planCache) put(key []byte, plan *cachedPlan) {
	if plan.bytes > c.limit/16 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evict(string(key))
	for other := range c.plans {
		if c.bytes+plan.bytes <= c.limit {
			break
		}
		c.evict(other)
	}
	c.plans[string(key)] = plan
	c.bytes += plan.bytes
}

func (c *planCache) remove(key []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evict(string(key))
}

func (c *planCache) evict(key string) {
	if plan := c.plans[key]; plan != nil {
		c.bytes -= plan.bytes
		delete(c.plans, key)
	}
}

// findPlan returns the plan of an earlier query of the same shape, or nil.
func (q *query) findPlan(request Request) *cachedPlan {
	size := len(request.SQL) + len(request.Options)
	if size > maxCachedText || q.given != nil || q.parameters != "" || request.Trace || request.PlanOnly {
		return nil
	}
	// Users of different kinds get different keys, or else they would keep replacing each other's plans.
	var kind byte
	for bit, set := range [...]bool{request.MultiStage, len(q.user.Policies) > 0, q.aliases != nil} {
		if set {
			kind |= 1 << bit
		}
	}
	prefix := strconv.AppendInt(append(make([]byte, 0, size+16), kind), int64(len(request.Options)), 10)
	shape, ok := sql.ShapeOf(append(append(prefix, ':'), request.Options...), q.info.SQL)
	if !ok {
		return nil
	}
	q.shape = shape
	return q.engine.plans.get(shape.Key)
}

// errStalePlan has a query planned in full, which also reports any mistake at its right place in the text.
var errStalePlan = errors.New("the cached plan does not fit")

// answerFromCache is answer for a query whose plan is known.
func (q *query) answerFromCache(plan *cachedPlan) error {
	root := q.build(plan)
	if root == nil {
		return errStalePlan
	}
	err := q.execute(root, plan.heading)
	if err != nil && errors.Is(err, physical.ErrOutgrown) {
		q.engine.plans.remove(q.shape.Key)
		return errStalePlan
	}
	return err
}

// build returns the operators of a cached plan, or nil if it does not fit the query.
func (q *query) build(plan *cachedPlan) *exec.Step {
	if q.shape == nil {
		return nil
	}
	q.startPlanning()
	table, err := q.table(plan.table)
	if err != nil || len(q.opened) == 0 || !plan.seen.equal(viewOf(table)) {
		return nil
	}
	root, _ := plan.template.Build(table, q.shape.Fill(plan.where), &q.execution.Settings)
	return root
}

// cacheable returns what is to be kept of a plan once it has run well, or nil.
func (q *query) cacheable(query *sql.Query, plan *physical.Plan, h heading) *cachedPlan {
	o := &q.options
	switch {
	case q.shape == nil, o.Trace, o.Dialect.StagedReplies, q.info.ClientID != "":
		return nil
	case query.From == nil || query.From.Table == "" || query.With != nil || len(q.opened) != 1 || q.views != nil:
		return nil
	}
	template := plan.Template()
	if template == nil {
		return nil
	}
	where, ok := q.shape.Open(query.Where, template.Where)
	if !ok {
		return nil
	}
	kept := &cachedPlan{options: *o, table: q.opened[0].name, template: template, where: where, heading: h}
	plan.EachScan(func(n *logical.Node) { kept.seen = viewOf(n.Table) })
	kept.bytes = q.execution.Memory.Used() + termBytes*(len(kept.seen.fields)/4+len(h.columns)+len(q.shape.Key)/8)
	return kept
}
