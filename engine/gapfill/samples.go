package gapfill

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// sample is a real row.
type sample struct {
	time   int64
	row    int
	series uint32
}

// samples returns the rows from before the end in order of time, and the series that they belong to.
func (f *Fill) samples(rows vector.Batch, checkpoint pool.Checkpoint) ([]sample, []series, error) {
	for _, at := range append([]int{f.timeColumn}, f.series...) {
		if rows[at].Multi {
			return nil, nil, fmt.Errorf("GAPFILL: item %d is multi-value, so it cannot be the time or name a series", at+1)
		}
	}
	times, samples := rows[f.timeColumn], hashtab.Grow[sample](nil, rows.Len(), checkpoint)[:0]
	for row := range rows.Len() {
		checkpoint.CheckAt(row)
		if times.IsNull(row) {
			continue
		}
		ms, err := f.millis(times.Value(row))
		if err != nil {
			return nil, nil, fmt.Errorf("GAPFILL: %w", err)
		}
		ms = timefmt.ToWall(ms, f.days)
		if ms >= f.end {
			continue
		}
		if f.standard && ms > f.start && (ms-f.start)%f.step != 0 {
			return nil, nil, fmt.Errorf("GAPFILL: the time %s lies between two steps: round the times to the step first, as DATE_TRUNC does",
				expr.AppendText(nil, times.Value(row)))
		}
		samples = append(samples, sample{time: ms, row: row})
	}
	comparisons := 0
	slices.SortFunc(samples, func(a, b sample) int {
		comparisons++
		checkpoint.CheckAt(comparisons)
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.row, b.row))
	})
	return samples, f.numberSeries(rows, samples, checkpoint), nil
}

// numberSeries tells each sample its series, and returns these in the order in which they first appear.
func (f *Fill) numberSeries(rows vector.Batch, samples []sample, checkpoint pool.Checkpoint) (all []series) {
	var (
		tuples           hashtab.Tuples
		picked           vector.Vector
		scratch          []int64
		listed, assigned [segment.BlockRows]uint32
	)
	tuples.Checkpoint = checkpoint
	encoders, keys := make([]hashtab.Words, len(f.series)), make([][]int64, 2*len(f.series))
	for block := range slices.Chunk(samples, segment.BlockRows) {
		checkpoint.Check()
		for i, s := range block {
			listed[i] = uint32(s.row)
		}
		for k, at := range f.series {
			picked.Take(rows[at], listed[:len(block)])
			words, nulls := append(keys[2*k][:0], encoders[k].Encode(&picked, &scratch)...), vector.Sized(keys[2*k+1], len(block))
			for i := range block {
				nulls[i] = 0
				if picked.IsNull(i) {
					words[i], nulls[i] = 0, 1
				}
			}
			keys[2*k], keys[2*k+1] = words, nulls
		}
		tuples.Assign(assigned[:len(block)], keys)
		for i := range block {
			block[i].series = assigned[i]
			if int(assigned[i]) == len(all) {
				all = append(all, series{keyRow: block[i].row, previous: -1})
			}
		}
	}
	return all
}
