package compaction

import (
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
)

const (
	// A merge waits for minInputs segments, and for each to be at most one part in growth of the result. So a row is
	// written again only to land in a segment three times as large: at most 7 times on its way to a million rows.
	minInputs = 8
	growth    = 3
	// Below minWeight rows, a segment costs more in its record and its file than in its rows.
	minWeight = 1024
	// A segment is small while at least fanIn like it fit in one merge.
	fanIn = 4
)

// merge joins small segments that lie next to each other in time, or in their stream.
func (p *planner) merge() *Job {
	if !p.tasks.Merge.On && !p.Urgent {
		return nil
	}
	small := p.limit().share(fanIn)
	if p.Urgent {
		small = p.limit()
	}
	wanted := func(s *meta.Segment) bool {
		return !p.keepsName(s) && p.costOf(s).within(small) && p.available(s, p.tasks.Merge.Settle)
	}
	for _, run := range p.runs(wanted) {
		for i := range run {
			inputs := p.worthMerging(run[i:])
			if len(inputs) > 1 {
				job := p.job(Merge, inputs...)
				job.Level = p.levelOf(inputs[0])
				return job
			}
		}
	}
	return nil
}

// worthMerging returns the longest start of a run whose merge pays for itself.
func (p *planner) worthMerging(run []*meta.Segment) (inputs []*meta.Segment) {
	fitting, _ := p.fitting(run, p.limit())
	if p.Urgent {
		return fitting
	}
	var total, largest int
	for i, s := range fitting {
		weight := max(p.costOf(s).rows, minWeight)
		total, largest = total+weight, max(largest, weight)
		if i+1 >= minInputs && growth*largest <= total {
			inputs = fitting[:i+1]
		}
	}
	// Waiting gains nothing once no further segment fits.
	if len(fitting) < len(run) && min(growth, len(fitting))*largest <= total {
		return fitting
	}
	return inputs
}

// compact rewrites a segment that has many rows which no longer count. Its neighbours join it if they have many too.
func (p *planner) compact() *Job {
	if !p.tasks.Compact.On && !p.Urgent {
		return nil
	}
	runs := p.runs(p.needsCompaction)
	if len(runs) == 0 {
		return nil
	}
	inputs, _ := p.fitting(runs[0], p.limit())
	return p.job(Compact, inputs...)
}

func (p *planner) needsCompaction(s *meta.Segment) bool {
	dropped, _ := p.Dropped(s)
	rule := &p.tasks.Compact
	switch {
	case dropped == 0:
		return false
	case p.Urgent:
		return p.available(s, 0)
	}
	return dropped >= rule.Rows && float64(dropped)*100 >= rule.Percent*float64(s.Rows) && p.available(s, rule.Settle)
}

// splitExpired lets retention at the old rows of a merged segment, where a config has changed or the inputs were long.
func (p *planner) splitExpired() *Job {
	window := p.retentionWindow()
	if window == 0 || p.Urgent || p.table.Config.Keyed() {
		return nil
	}
	cutoff := p.Now.Add(-p.table.Config.Retention).UnixMilli()
	i := slices.IndexFunc(p.segments, func(s *meta.Segment) bool {
		times := p.table.TimesOf(s)
		return s.Origin().Merged && times != nil && times.Min < cutoff-window && cutoff <= times.Max && !p.keepsName(s) && p.available(s, 0)
	})
	if i < 0 {
		return nil
	}
	job := p.job(Split, p.segments[i])
	job.Cuts = []int64{cutoff}
	return job
}
