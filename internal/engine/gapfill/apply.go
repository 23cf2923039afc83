package gapfill

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/vector"
)

// sample is a real row.
type sample struct {
	time   int64
	row    int
	series uint32
}

// series is what is known of a series as time advances.
type series struct {
	keyRow   int // any of its rows
	previous int // its latest row so far, or -1
	lastStep int // the latest step at which it had a real row, counted from 1
}

// Apply returns rows with the gaps filled, in order of time. Rows between steps, after the end or without a
// time are dropped. Those before the start only supply previous values. More than maxRows is an error.
func (f *Fill) Apply(rows vector.Batch, maxRows int) (vector.Batch, error) {
	samples, all, err := f.samples(rows)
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
	tooMany := fmt.Errorf("GAPFILL over %d series and %d steps exceeds the limit of %d rows", len(all), steps, maxRows)
	if steps > int64(maxRows/len(all)) {
		return nil, tooMany
	}
	for step := 1; step <= int(steps); step++ {
		now := f.start + int64(step-1)*f.step
		shown, err := f.timeValue(now-(now-f.start)%f.outerStep, rows[f.timeColumn].Type)
		if err != nil {
			return nil, err
		}
		for ; len(samples) > 0 && samples[0].time <= now; samples = samples[1:] {
			if s := samples[0]; s.time < f.start {
				all[s.series].previous = s.row
			} else if s.time == now {
				all[s.series].previous, all[s.series].lastStep = s.row, step
				f.appendRow(filled, rows, shown, func(rule) int { return s.row })
			}
		}
		for _, s := range all {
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
		case column.Multi:
			column.EndRow(false)
		case column.Type == format.BigDecimal:
			column.Append((&format.Field{Type: format.BigDecimal}).NullDefault())
		default:
			column.Append(format.Value{})
		}
	}
}

// timeValue returns a time as the time column holds it.
func (f *Fill) timeValue(ms int64, t format.Type) (format.Value, error) {
	if t == format.Timestamp {
		return format.Value{Type: t, Int: ms}, nil
	}
	return expr.ParseText(string(f.format.Append(nil, ms)), t)
}

// samples returns the rows from before the end in order of time, and the series that they belong to.
func (f *Fill) samples(rows vector.Batch) ([]sample, []series, error) {
	times := rows[f.timeColumn]
	keys, err := f.seriesKeys(rows)
	if err != nil {
		return nil, nil, err
	}
	var samples []sample
	for row := range rows.Len() {
		if times.IsNull(row) {
			continue
		}
		ms, err := f.millis(times.Value(row))
		if err != nil {
			return nil, nil, fmt.Errorf("GAPFILL: %w", err)
		}
		if ms < f.end {
			samples = append(samples, sample{time: ms, row: row})
		}
	}
	slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
	var all []series
	numbers := map[uint32]uint32{}
	for i, s := range samples {
		number, known := numbers[keys[s.row]]
		if !known {
			number, all = uint32(len(all)), append(all, series{keyRow: s.row, previous: -1})
			numbers[keys[s.row]] = number
		}
		samples[i].series = number
	}
	return samples, all, nil
}

// seriesKeys returns a number for each row, which the rows of one series share.
func (f *Fill) seriesKeys(rows vector.Batch) ([]uint32, error) {
	var columns [][]int64
	for _, at := range append([]int{f.timeColumn}, f.series...) {
		if rows[at].Multi {
			return nil, fmt.Errorf("GAPFILL: item %d is multi-value, so it cannot be the time or name a series", at+1)
		}
	}
	for _, at := range f.series {
		words, nulls := slices.Clone(new(hashtab.Words).Encode(rows[at], new([]int64))), make([]int64, rows.Len())
		for row, null := range rows[at].Nulls {
			if null {
				words[row], nulls[row] = 0, 1
			}
		}
		columns = append(columns, words, nulls)
	}
	keys := make([]uint32, rows.Len())
	new(hashtab.Tuples).Assign(keys, columns)
	return keys, nil
}
