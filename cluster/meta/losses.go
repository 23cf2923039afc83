package meta

import (
	"iter"
	"time"
)

// OpenLosses yields the losses that make the table's answers incomplete, each with its partition. A loss is closed once
// an operator has accepted it, or once retention would have deleted the rows anyway.
func (t *Table) OpenLosses(now time.Time) iter.Seq2[int, Loss] {
	return func(yield func(int, Loss) bool) {
		for _, p := range t.Partitions() {
			for _, loss := range p.Losses {
				expired := t.Config.Retention > 0 && now.Sub(time.UnixMilli(loss.At)) > t.Config.Retention
				if !loss.Chosen && !expired && !yield(p.ID, loss) {
					return
				}
			}
		}
	}
}

// HasLosses reports whether any loss is on record, open or not. It is cheap enough for each query.
func (t *Table) HasLosses() bool {
	for _, p := range t.partitions {
		if len(p.Losses) > 0 {
			return true
		}
	}
	return false
}
