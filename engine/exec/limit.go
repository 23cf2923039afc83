package exec

import (
	"errors"
	"sync/atomic"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// Limit gives the rows from Offset up to End, as they come, and then stops its input.
type Limit struct {
	Input       Operator
	Offset, End int
}

// Columns implements Operator.
func (l *Limit) Columns() []format.Field { return l.Input.Columns() }

// Run implements Operator.
func (l *Limit) Run(env Env, sink Sink) error {
	if l.End == 0 && !env.Settings.Explain {
		return nil
	}
	return limit(l.Offset, l.End, sink, func(sink Sink) error { return l.Input.Run(env, sink) })
}

// limit gives sink only some of the rows that run pushes.
func limit(offset, end int, sink Sink, run func(Sink) error) error {
	enough := errors.New("enough rows") // its own, as limits nest
	var seen, failed atomic.Int64
	var failure error
	err := run(func(lane int, rows vector.Batch) error {
		last := int(seen.Add(int64(rows.Len())))
		first := last - rows.Len()
		if from, to := max(offset, first), min(end, last); from < to {
			if to-from < rows.Len() {
				rows = rows.Slice(from-first, to-first)
			}
			if err := sink(lane, rows); err != nil {
				if failed.Add(1) == 1 {
					failure = err
				}
				return err
			}
		}
		if last >= end {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) { // which another lane may have met before this one failed
		return failure
	}
	return err
}
