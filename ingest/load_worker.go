package ingest

import (
	"fmt"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/datafile"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// loadWorker turns the records of a chunk into rows, and commits them to its loader.
type loadWorker struct {
	loader  *Loader
	met     []bool // by slot: the file has such a field, as far as any of its workers has committed
	units   unitWatch
	rows    *pipeline.Rows
	columns *pipeline.Columns // nil if the table needs whole records
	batch   vector.Batch
}

func (w *loadWorker) Record() *decode.Record { return &w.rows.Record }

func (w *loadWorker) Take() error {
	before := w.batch.Len()
	if err := w.rows.Append(w.batch, w.loader.now); err != nil {
		return err
	}
	if within := w.loader.options.Within; within != nil {
		if err := w.checkTimes(before, within); err != nil {
			for _, v := range w.batch {
				v.Truncate(before)
			}
			return err
		}
	}
	return nil
}

func (w *loadWorker) TakeColumns(fields []decode.Column, n int) bool {
	if w.columns == nil || !w.columns.Fill(w.batch, fields, n, w.loader.now) {
		return false
	}
	if within := w.loader.options.Within; within != nil && w.checkTimes(0, within) != nil {
		w.batch.Reset()
		w.rows.TakeCounts()
		return false
	}
	return true
}

func (w *loadWorker) checkTimes(from int, within *TimeRange) error {
	field := w.loader.schema.Field(w.loader.table.TimeColumn)
	times := w.batch[w.loader.columns.Index(field.Name)]
	for row := from; row < times.Len(); row++ {
		value := times.Value(row)
		if ms, err := field.Millis(value); err != nil || !within.contains(ms) {
			return fmt.Errorf("column %s: %s lies outside the range from %s up to %s", field.Name,
				expr.AppendText(nil, value), timefmt.AppendISO(nil, within.From), timefmt.AppendISO(nil, within.To))
		}
	}
	return nil
}

func (w *loadWorker) Commit(rejects []*datafile.Reject) error {
	l := w.loader
	for _, reject := range rejects {
		if err := l.reject(reject); err != nil {
			return err
		}
	}
	if err := l.append(w.batch); err != nil {
		return err
	}
	l.stats.Rows += int64(w.batch.Len())
	l.counts.Add(w.rows.TakeCounts())
	for slot, met := range w.rows.Record.Met {
		w.met[slot] = w.met[slot] || met
	}
	w.units.add(w.batch)
	w.batch.Reset()
	if l.options.Progress != nil {
		l.options.Progress(l.Stats())
	}
	return nil
}

func (l *Loader) reject(r *datafile.Reject) error {
	l.stats.Rejected++
	switch limit := l.options.MaxErrors; {
	case limit == 0:
		return r
	case limit > 0 && l.stats.Rejected > limit:
		return fmt.Errorf("more than %d bad rows; the last is %w", limit, r)
	case l.options.Rejected != nil:
		return refusal.Internal.Wrap(l.options.Rejected(RejectedRow{File: r.File, Line: r.Position, Reason: r.Err.Error(), Text: r.Text}))
	}
	return nil
}
