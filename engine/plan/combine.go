package plan

import (
	"time"

	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// combine runs a scan and merges its partial results.
type combine struct {
	plan *scan.Plan
	from *relation
	// segmentPlans is what the servers answered to EXPLAIN.
	segmentPlans []scan.SegmentPlan
}

func (c *combine) Columns() []format.Field {
	fields := make([]format.Field, len(c.plan.Output))
	for i, shape := range c.plan.Output {
		fields[i] = format.Field{Type: shape.Type, Multi: shape.Multi}
	}
	return fields
}

func (c *combine) String() string {
	switch p := c.plan; {
	case !p.Grouped && len(p.Order) > 0:
		return "COMBINE_SELECT_ORDERBY"
	case !p.Grouped:
		return "COMBINE_SELECT"
	case len(p.Aggregates) == 0:
		return "COMBINE_DISTINCT"
	case len(p.Keys) > 0:
		return "COMBINE_GROUP_BY"
	}
	return "COMBINE_AGGREGATE"
}

func (c *combine) inputs() []Operator {
	if c.from.subquery == nil {
		return nil
	}
	return []Operator{c.from.subquery}
}

func (c *combine) run(x *Execution) (vector.Batch, error) {
	gather := c.scanTable
	if c.from.table == nil {
		gather = c.scanSubquery
	}
	partials, err := gather(x)
	if err != nil {
		return nil, err
	}
	return c.plan.Combine(x.Context, partials, x.Memory)
}

func (c *combine) scanTable(x *Execution) ([]*scan.Partial, error) {
	start := time.Now()
	partials, err := c.from.table.Scan(x.Context, c.plan)
	x.ScanTime += time.Since(start)
	var stats scan.Stats
	for _, partial := range partials {
		stats.Add(&partial.Stats)
		for _, plan := range partial.Plans {
			c.segmentPlans = scan.AddPlan(c.segmentPlans, plan)
		}
	}
	if x.Stats.Add(&stats); x.Settings.Trace {
		x.trace("FILTER(table:"+c.from.table.Name+")", time.Duration(stats.ScanNanos-stats.SinkNanos), stats.Docs)
		x.trace("PROJECT_AND_ACCUMULATE", time.Duration(stats.SinkNanos), stats.Docs)
		x.trace("MERGE_LANES", time.Duration(stats.CombineNanos), stats.Docs)
	}
	return partials, err
}

func (c *combine) scanSubquery(x *Execution) ([]*scan.Partial, error) {
	source := &scan.Derived{Fields: format.Schema{Fields: c.from.fields}, Rows: 1}
	if c.from.subquery != nil {
		before := x.Memory.Used()
		rows, err := x.runSubquery(c.from.subquery)
		if err != nil {
			return nil, err
		}
		held := x.Memory.Used() - before
		defer func() { x.Memory.Rewind(x.Memory.Used() - held) }() // a partial borrows nothing from the rows
		source.Batch, source.Rows = rows, rows.Len()
	}
	partial, err := c.plan.Execute(x.Context, x.Resources, []segment.Snapshot{{Source: source}})
	return []*scan.Partial{partial}, err
}
