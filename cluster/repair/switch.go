package repair

// finishSwitch gives a table that was fed by push the partitions of its stream, once the deep store has its last
// pushed segment. Partition 0 carries on from the push log's, and so keeps its servers and its keys.
func (p *planner) finishSwitch() {
	if p.table.Switching == nil {
		return
	}
	for range p.table.Unsettled() {
		return
	}
	pushed := p.table.Partition(0)
	for _, first := range p.table.Switching {
		p.change.Partitions[first.ID] = first
		if first.ID == pushed.ID {
			next := new(*pushed)
			next.Offset, next.Fingerprint, next.Bookmark = first.Offset, first.Fingerprint, first.Bookmark
			p.change.Partitions[first.ID] = next
		}
	}
	p.change.Record = new(*p.table.TableRecord)
	p.change.Record.Switching, p.change.Record.SwitchedAt = nil, pushed.Offset
}
