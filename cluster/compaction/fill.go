package compaction

// fill returns a job for a segment to which a reload has added columns. Only its servers have their values until then.
func (p *planner) fill() *Job {
	for _, s := range p.segments {
		if p.table.AwaitsFill(s) && p.available(s, p.tasks.Compact.Settle) {
			return p.job(Fill, s)
		}
	}
	return nil
}
