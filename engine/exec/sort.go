package exec

import (
	"slices"

	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/engine/spill"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// Sort orders rows by their first columns, and gives those from Offset up to End.
type Sort struct {
	Input       Operator
	By          order.By
	Offset, End int
}

// Columns implements Operator.
func (s *Sort) Columns() []format.Field { return s.Input.Columns() }

// sorting is a run of a Sort. Each lane keeps its own rows, and writes them to disk in order when they are too many.
type sorting struct {
	*Sort
	env     Env
	columns []format.Field
	disk    disk
	lanes   perLane[sortLane]
}

type sortLane struct {
	buffer
	runs [][]spill.Frame
	// last is a row that at least End others do not come after, once one is known.
	last       vector.Batch
	candidates []uint32
	piece      vector.Batch
	scratch    []byte
}

// sortOverhead is the bytes for each row that sorting takes.
const sortOverhead = 20

// Run implements Operator.
func (s *Sort) Run(env Env, sink Sink) error {
	if s.End == 0 && !env.Settings.Explain {
		return nil
	}
	r := newSorting(env, s)
	defer r.disk.close()
	if err := s.Input.Run(env, r.add); err != nil {
		return err
	}
	if r.disk.used() {
		return r.mergeRuns(sink)
	}
	rows, first, err := r.sort(r.buffers()...)
	if err != nil {
		return err
	}
	return env.pushPicked(rows, first[min(s.Offset, len(first)):], sink)
}

func newSorting(env Env, s *Sort) *sorting {
	r := &sorting{Sort: s, env: env, columns: s.Columns(), disk: disk{env: env}}
	r.lanes = newPerLane(env, func() *sortLane {
		return &sortLane{buffer: buffer{columns: r.columns, overhead: sortOverhead, memory: env.gauge("sorting")}, piece: newVectors(len(r.columns))}
	})
	return r
}

func (r *sorting) buffers() (buffers []*buffer) {
	for l := range r.lanes.all {
		buffers = append(buffers, &l.buffer)
	}
	return buffers
}

// inOrder returns the rows in order, if none is on disk.
func (r *sorting) inOrder() (vector.Batch, error) {
	rows, first, err := r.sort(r.buffers()...)
	if err != nil {
		return nil, err
	}
	return order.Take(r.env.Context, rows, first)
}

func (r *sorting) add(lane int, rows vector.Batch) error {
	l := r.lanes.of(lane)
	if l.last != nil {
		l.candidates = l.candidates[:0]
		for row := range rows.Len() {
			if r.By.Compare(rows, row, l.last, 0) < 0 {
				l.candidates = append(l.candidates, uint32(row))
			}
		}
		rows = take(l.piece, rows, l.candidates)
	}
	switch err := l.add(rows); {
	case err != nil:
		return err
	case r.env.outgrown(l.size()):
		return r.writeRun(l)
	case l.rows-r.End > max(r.End, blockRows):
		return r.trim(l)
	}
	return nil
}

// sort returns the rows of some buffers, and the first End of them in order.
func (r *sorting) sort(buffers ...*buffer) (rows vector.Batch, first []uint32, err error) {
	if rows, err = concat(r.env.Execution, r.columns, buffers...); err != nil {
		return nil, nil, err
	}
	if len(r.By) == 0 {
		first = make([]uint32, rows.Len())
		for i := range first {
			first[i] = uint32(i)
		}
		return rows, first, nil
	}
	first, err = r.By.Top(r.env.Context, rows, r.End)
	return rows, first, err
}

// sortRows returns the first rows in some order, at most limit of them.
func sortRows(env Env, by order.By, rows vector.Batch, limit int) ([]uint32, error) {
	if err := env.Memory.Add(order.Size(rows.Len(), min(limit, rows.Len())), "sorting"); err != nil {
		return nil, err
	}
	return by.Top(env.Context, rows, limit)
}

// trim keeps only the rows that may still be among the first.
func (r *sorting) trim(l *sortLane) error {
	rows, first, err := r.sort(&l.buffer)
	if err != nil {
		return err
	}
	l.clear()
	l.last = newBatch(r.columns)
	l.last.Extend(rows.Take(first[len(first)-1:]))
	block := newVectors(len(rows)) // not l.piece, whose texts would keep the other rows alive
	for some := range slices.Chunk(first, blockRows) {
		if err := l.add(take(block, rows, some)); err != nil {
			return err
		}
	}
	return nil
}

func (r *sorting) writeRun(l *sortLane) error {
	if l.rows == 0 {
		return nil
	}
	rows, first, err := r.sort(&l.buffer)
	if err != nil {
		return err
	}
	var run []spill.Frame
	block := newVectors(len(rows))
	for some := range slices.Chunk(first, blockRows) {
		if run, err = r.disk.write(run, take(block, rows, some), &l.scratch); err != nil {
			return err
		}
	}
	l.runs = append(l.runs, run)
	l.clear()
	return nil
}

// maxMerged is the most runs that are merged at once.
const maxMerged = 64

func (r *sorting) mergeRuns(sink Sink) error {
	var runs [][]spill.Frame
	for l := range r.lanes.all {
		if err := r.writeRun(l); err != nil {
			return err
		}
		runs = append(runs, l.runs...)
	}
	var scratch []byte
	for len(runs) > maxMerged {
		var merged [][]spill.Frame
		for some := range slices.Chunk(runs, maxMerged) {
			var run []spill.Frame
			err := r.merge(some, func(_ int, rows vector.Batch) (err error) {
				run, err = r.disk.write(run, rows, &scratch)
				return err
			})
			if err != nil {
				return err
			}
			merged = append(merged, run)
		}
		runs = merged
	}
	return limit(r.Offset, r.End, sink, func(sink Sink) error { return r.merge(runs, sink) })
}
