package window

import (
	"context"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
)

const blockRows = segment.BlockRows

// Resources are what an evaluation draws on.
type Resources struct {
	Context context.Context
	Memory  *budget.Query
	// Pause is called about every millisecond, to let others run. An error ends the evaluation.
	Pause func() error
}

// evaluation is the work on one span, on one lane.
type evaluation struct {
	Resources
	Span
	rows *Rows
	// worked counts the rows that have been visited since the last pause.
	worked int
}

// block is some consecutive rows, with the partition of each and the rows that tie with it.
type block struct {
	first             int
	rows              vector.Batch
	partitions, peers []Span
}

// failure carries an error out of the inner loops, which read rows at too many places to check each.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Evaluate gives emit the rows of a span that Split returned, a block at a time: their inputs and then each call's answer.
func (r *Rows) Evaluate(span Span, resources Resources, emit func(vector.Batch) error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	e := &evaluation{Resources: resources, Span: span, rows: r}
	var functions []function
	for _, call := range r.window.Calls {
		functions = append(functions, call.start(e))
	}
	var b block
	var output vector.Batch
	current := e.cursor()
	for b.first = span.From; b.first < span.To; b.first += b.rows.Len() {
		b.rows = current.piece(b.first, min(b.first+blockRows, span.To))
		b.partitions = spansOf(b.partitions, &r.partitions, b.first, b.rows.Len())
		b.peers = spansOf(b.peers, &r.peers, b.first, b.rows.Len())
		output = append(output[:0], b.rows...)
		for _, f := range functions {
			output = append(output, f(&b))
			e.work(b.rows.Len())
		}
		if err := emit(output); err != nil {
			return err
		}
	}
	return nil
}

// spansOf replaces the spans between marks of the rows of one block by those of the next, which has n rows.
func spansOf(spans []Span, m *marks, first, n int) []Span {
	var span Span
	if len(spans) > 0 {
		span = spans[len(spans)-1]
	}
	spans = vector.Sized(spans, n)
	for i := range spans {
		if first+i >= span.To {
			span = Span{first + i, m.next(first + i + 1)}
		}
		spans[i] = span
	}
	return spans
}

func (e *evaluation) cursor() *cursor { return &cursor{evaluation: e} }

func (e *evaluation) gauge() budget.Gauge {
	return budget.Gauge{Query: e.Memory, What: "a window function"}
}

// work counts visits to rows, and pauses after many.
func (e *evaluation) work(rows int) {
	e.worked += rows
	if e.worked >= pool.CheckEvery {
		e.pause()
	}
}

func (e *evaluation) pause() {
	e.worked = 0
	must(e.Pause())
}
