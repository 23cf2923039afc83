package gapfill

import (
	"errors"
	"fmt"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
)

// series is what is known of a series as time advances.
type series struct {
	keyRow   int // any of its rows
	previous int // its latest row so far, or -1
	lastStep int // the latest step at which it had a real row, counted from 1
}

// ErrTooManyRows is in the error of a fill that would give more rows than it may.
var ErrTooManyRows = errors.New("exceeds the limit")

// Apply returns rows with the gaps filled, in order of time. Rows after the end or without a time are
// dropped. Those before the start only supply previous values. More than maxRows is an error.
func (f *Fill) Apply(rows vector.Batch, maxRows int, checkpoint pool.Checkpoint) (vector.Batch, error) {
	samples, all, err := f.samples(rows, checkpoint)
	if err != nil {
		return nil, err
	}
	filled := make(vector.Batch, len(rows))
	for i, column := range rows {
		filled[i] = vector.New(column.Type, column.Multi)
	}
	steps := (f.end - f.start) / f.step
	if len(all) == 0 {
		return filled, nil
	}
	tooMany := fmt.Errorf("GAPFILL over %d series and %d steps %w of %d rows", len(all), steps, ErrTooManyRows, maxRows)
	if steps > int64(maxRows/len(all)) {
		return nil, tooMany
	}
	for step := 1; step <= int(steps); step++ {
		checkpoint.Check()
		now := f.start + int64(step-1)*f.step
		shown, err := f.timeValue(now-(now-f.start)%f.outerStep, rows[f.timeColumn].Type)
		if err != nil {
			return nil, err
		}
		for ; len(samples) > 0 && samples[0].time <= now; samples = samples[1:] {
			checkpoint.CheckAt(len(samples))
			if s := samples[0]; s.time < f.start {
				all[s.series].previous = s.row
			} else if s.time == now {
				all[s.series].previous, all[s.series].lastStep = s.row, step
				f.appendRow(filled, rows, shown, func(rule) int { return s.row })
			}
		}
		for i, s := range all {
			checkpoint.CheckAt(i)
			if s.lastStep != step {
				f.appendRow(filled, rows, shown, s.source)
			}
		}
		if filled.Len() > maxRows {
			return nil, tooMany
		}
	}
	return filled, nil
}

// source returns the row from which a column of a made-up row is copied, or -1 for its default.
func (s series) source(r rule) int {
	return [...]int{fillDefault: -1, fillPrevious: s.previous, fillKey: s.keyRow}[r]
}

func (f *Fill) appendRow(dst, src vector.Batch, time format.Value, source func(rule) int) {
	for i, column := range dst {
		switch row := source(f.rules[i]); {
		case i == f.timeColumn:
			column.Append(time)
		case row >= 0:
			column.AppendRow(src[i], row)
		case f.standard && f.rules[i] == fillPrevious && column.Multi:
			column.EndRow(true)
		case f.standard && f.rules[i] == fillPrevious:
			column.Append(format.Value{Null: true})
		case column.Multi:
			column.EndRow(false)
		case column.Type == format.BigDecimal:
			column.Append((&format.Field{Type: format.BigDecimal}).NullDefault())
		default:
			column.Append(format.Value{})
		}
	}
}
