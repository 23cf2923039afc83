package scan

import (
	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// streamer is the sink of a scan that passes on every row.
type streamer struct {
	*lane
	number int
	values vector.Batch
	packer packer
	rows   vector.Batch // all so far, if nothing consumes them
}

func (s *streamer) enter(v *view) error { return s.packer.enter(v) }
func (s *streamer) firstBatch() int     { return segment.BlockRows }
func (s *streamer) readsColumns() bool  { return true }
func (s *streamer) size() int           { return s.rows.Size() }

func (s *streamer) cutoff(int, int) filter {
	if s.run.enough.Load() {
		return verdict(false)
	}
	return nil
}

func (s *streamer) add() (err error) {
	s.values = s.values[:0]
	if s.run.plan.Packing != nil {
		s.values = append(s.values, s.packer.pack(s.lane))
	}
	if s.values, err = s.cursor.evalAll(s.values, s.run.plan.selected); err != nil {
		return err
	}
	if s.run.Consume != nil {
		if !s.run.Consume(s.number, s.values) {
			s.run.enough.Store(true)
		}
		return nil
	}
	if s.rows == nil {
		s.rows = NewBatch(s.run.plan.Output)
	}
	return order.Extend(s.run.ctx, s.rows, s.values)
}

// kept returns the rows that the lanes of a streamed scan have kept.
func (r *run) kept() (vector.Batch, error) {
	rows := NewBatch(r.plan.Output)
	for _, l := range r.lanes {
		if l == nil {
			continue
		}
		for i, v := range l.sink.(*streamer).rows {
			rows[i].ExtendBorrowed(v)
		}
	}
	return rows, r.Memory.Add(rows.Size(), "the rows of a scan")
}
