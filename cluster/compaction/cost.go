package compaction

import (
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/internal/timespan"
)

// cost is what some inputs take of each limit on a job.
type cost struct {
	inputs, rows, periods int
	memory                int64
}

func (c cost) plus(other cost) cost {
	return cost{c.inputs + other.inputs, c.rows + other.rows, c.periods + other.periods, c.memory + other.memory}
}

func (c cost) within(limit cost) bool {
	return c.inputs <= limit.inputs && c.rows <= limit.rows && c.periods <= limit.periods && c.memory <= limit.memory
}

// share returns the limit for one of n inputs of equal size.
func (c cost) share(n int) cost {
	return cost{c.inputs, c.rows / n, c.periods / n, c.memory / int64(n)}
}

func (p *planner) limit() cost {
	return cost{p.tasks.Merge.MaxInputs, p.tasks.Merge.MaxRows, timespan.MaxSpans, p.Memory}
}

const (
	// Rows in memory take about expansion times the room that they do in a file, and at least bytesPerCell a value.
	expansion    = 4
	bytesPerCell = 8
	// bytesPerInputRow is for the lists of the rows to copy, and for their times.
	bytesPerInputRow = 16
)

func (p *planner) costOf(s *meta.Segment) cost {
	c, known := p.costs[s]
	if known {
		return c
	}
	dropped, _ := p.Dropped(s)
	c = cost{inputs: 1, rows: s.Rows - dropped}
	columns, kept := len(p.table.Schema.Fields), float64(c.rows)/float64(max(s.Rows, 1))
	size := max(int(expansion*kept*float64(s.Bytes)), c.rows*columns*bytesPerCell)
	c.memory = int64(size+s.Rows*bytesPerInputRow) + ingest.BuildMemory(c.rows, columns, size)
	if s.Periods != nil && p.keepsPeriods(s) {
		c.periods = len(s.Periods.Held)
	}
	p.costs[s] = c
	return c
}

// fitting returns as many of the first segments as fit within a limit, but at least one.
func (p *planner) fitting(segments []*meta.Segment, limit cost) (_ []*meta.Segment, total cost) {
	for i, s := range segments {
		next := total.plus(p.costOf(s))
		if i > 0 && !next.within(limit) {
			return segments[:i:i], total
		}
		total = next
	}
	return segments, total
}
