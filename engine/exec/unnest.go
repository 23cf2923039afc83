package exec

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// Unnest repeats each row for the elements of its arrays, which it pairs by position. It adds a column for each
// array, and one for that position.
type Unnest struct {
	Input  Operator
	Arrays []*expr.Expr
	// KeepEmpty gives a row of nulls for a row without elements, and KeepNull only for one whose first array is null.
	KeepEmpty, KeepNull bool
}

// Columns implements Operator.
func (u *Unnest) Columns() []format.Field {
	elements := fieldsOf(u.Arrays)
	for i := range elements {
		elements[i].Multi = false
	}
	return slices.Concat(u.Input.Columns(), elements, []format.Field{{Type: format.Long}})
}

type unnestLane struct {
	*computer
	rows   []uint32 // of the input, for each row of output
	output vector.Batch
}

// Run implements Operator.
func (u *Unnest) Run(env Env, sink Sink) error {
	columns := u.Columns()
	nulls := nullRow(columns[len(columns)-len(u.Arrays)-1:])
	lanes := newPerLane(env, func() *unnestLane {
		return &unnestLane{computer: newComputer(env, false, u.Arrays...), output: newBatch(columns)}
	})
	return u.Input.Run(env, func(lane int, rows vector.Batch) error {
		l := lanes.of(lane)
		arrays, err := l.compute(rows, rows.Len())
		if err != nil {
			return err
		}
		flush := func() error {
			take(l.output[:len(rows)], rows, l.rows)
			err := sink(lane, l.output)
			l.rows = l.rows[:0]
			l.output.Reset()
			if err != nil {
				return err
			}
			return env.pause()
		}
		for row := range rows.Len() {
			length := longest(arrays, row)
			for at := 0; at < length || at == 0 && (u.KeepEmpty || u.KeepNull && arrays[0].IsNull(row)); at++ {
				l.rows = append(l.rows, uint32(row))
				appendElements(l.output[len(rows):], arrays, row, at, length, nulls)
				if len(l.rows) == blockRows {
					if err := flush(); err != nil {
						return err
					}
				}
			}
		}
		if len(l.rows) == 0 {
			return nil
		}
		return flush()
	})
}

func longest(arrays vector.Batch, row int) (length int) {
	for _, array := range arrays {
		if from, to := array.Span(row); !array.IsNull(row) {
			length = max(length, to-from)
		}
	}
	return length
}

func appendElements(dst, arrays vector.Batch, row, at, length int, nulls vector.Batch) {
	for i, array := range arrays {
		if from, to := array.Span(row); from+at < to && !array.IsNull(row) {
			dst[i].AppendBorrowed(array.Value(from + at))
		} else {
			dst[i].AppendBorrowed(nulls[i].Value(0))
		}
	}
	dst[len(arrays)].AppendBorrowed(format.Value{Int: int64(at + 1), Null: at >= length})
}
