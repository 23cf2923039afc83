package scan

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timespan"
)

// Restriction keeps a scan to the rows at some times. It compares times, not values, whose order may differ.
type Restriction struct {
	Column *timespan.Column
	Times  timespan.Set
	// Limits holds, by segment, limits on its times where the extremes of the column give none. It may lack any.
	Limits map[string]timespan.Span
}

type restriction struct {
	Restriction
	slot int
}

// Restrict returns a plan for those of p's rows that pass a restriction. It binds nothing anew.
func (p *Plan) Restrict(r Restriction) *Plan {
	restricted := *p
	restricted.restriction = restriction{r, p.identified(r.Column.Identity())}
	if restricted.restriction.slot < 0 {
		restricted.restriction.slot, restricted.slots = len(p.slots), append(slices.Clip(p.slots), r.Column.Field)
	}
	return &restricted
}

// fitWhere returns the filter for the plan's condition and its restriction together.
func (f *fitter) fitWhere() (filter, error) {
	where, err := f.fit(f.plan.where, f.rows)
	if err != nil || where == verdict(false) || f.plan.restriction.Column == nil {
		return where, err
	}
	if err := f.open(f.plan.restriction.slot); err != nil {
		return nil, err
	}
	times := f.fitRestriction(&f.plan.restriction)
	switch {
	case times == verdict(true):
		return where, nil
	case times == verdict(false) || where == verdict(true):
		return times, nil
	}
	both := appendConjunct(appendConjunct(nil, times), where)
	slices.SortStableFunc(both, func(a, b filter) int { return a.cost() - b.cost() })
	return and(both), nil
}

// maxTimeRanges is the most ranges of one segment that are worth a packed comparison each.
const maxTimeRanges = 8

func (f *fitter) fitRestriction(r *restriction) filter {
	col := &f.columns[r.slot]
	limits, known := r.Column.Between(col.stats.Min, col.stats.Max)
	if !known {
		limits, known = r.Limits[f.snapshot.Name]
	}
	switch {
	case !known:
	case r.Times.Covers(limits):
		return verdict(true)
	case !r.Times.Overlaps(limits):
		return verdict(false)
	}
	fitted := f.fitTimeRanges(r, limits)
	switch {
	case fitted != nil:
	case col.numbered() && col.dict.Len() <= max(f.rows/2, 64):
		fitted = f.fitTimeDictionary(r)
	default:
		fitted = atTimes{r}
	}
	if f.sources != nil {
		f.rememberRestriction(fitted, r)
	}
	return fitted
}

func (f *fitter) rememberRestriction(fitted filter, r *restriction) {
	leaves, several := fitted.(or)
	if !several {
		leaves = or{fitted}
	}
	column := &sql.Expr{Kind: sql.Column, Name: r.Column.Name}
	for _, leaf := range leaves {
		f.sources[leaf] = &condition{source: &sql.Expr{Kind: sql.Call, Name: "timeboundary", Args: []*sql.Expr{column}}}
	}
}

// fitTimeRanges turns the times into ranges of the column's codes, or returns nil.
func (f *fitter) fitTimeRanges(r *restriction, limits timespan.Span) filter {
	col := &f.columns[r.slot]
	if !r.Column.Monotonic() || col.field.Type.Kind() != format.KindInt || !col.bounded() {
		return nil
	}
	spans := r.Times.Within(limits)
	if len(spans) > maxTimeRanges {
		return nil
	}
	var ranges or
	for _, span := range spans {
		test := expr.Test{Range: true, Low: col.stats.Min, High: col.stats.Max, LowInclusive: true, HighInclusive: true}
		if span.First > limits.First {
			test.Low.Int = r.firstValueFrom(span.First, col.stats)
		}
		if span.Last < limits.Last {
			test.High.Int = r.firstValueFrom(span.Last+1, col.stats) - 1
		}
		if test.Low.Int > test.High.Int {
			continue
		}
		fitted := f.fitValues(r.slot, &test)
		switch fitted {
		case nil, verdict(true):
			return fitted
		case verdict(false):
		default:
			ranges = append(ranges, fitted)
		}
	}
	switch len(ranges) {
	case 0:
		return verdict(false)
	case 1:
		return ranges[0]
	}
	return ranges
}

// firstValueFrom returns the least value whose time is at least ms, which that of the column's greatest value is.
func (r *restriction) firstValueFrom(ms int64, stats *segment.Stats) int64 {
	lo, hi := stats.Min.Int, stats.Max.Int
	for lo < hi {
		middle := lo + int64(uint64(hi-lo)/2)
		if r.Column.Time(format.Value{Type: stats.Min.Type, Int: middle}) >= ms {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return lo
}

// fitTimeDictionary tests each entry of the column's dictionary once.
func (f *fitter) fitTimeDictionary(r *restriction) filter {
	dict := f.columns[r.slot].dict
	entries := dict.Len()
	members := make([]uint64, (entries+63)/64)
	var values vector.Vector
	for first := 0; first < entries; first += segment.BlockRows {
		ids := f.cursor.ids[:min(segment.BlockRows, entries-first)]
		for i := range ids {
			ids[i] = uint32(first + i)
		}
		dict.Read(ids, &values)
		r.Column.EachTime(&values, func(i int, ms int64) {
			if r.Times.Contains(ms) {
				members[ids[i]/64] |= 1 << (ids[i] % 64)
			}
		})
	}
	return newIDFilter(r.slot, members, entries)
}

// atTimes reads the time of each row that is still in.
type atTimes struct{ *restriction }

func (a atTimes) cost() int { return costExpression }

func (a atTimes) narrow(l *lane, s *selection) error {
	l.cursor.move(l.view, s.rows(l.sublist[:]))
	values := l.cursor.read(a.slot)
	clear(l.mask[:])
	a.Column.EachTime(values, func(i int, ms int64) {
		if a.Times.Contains(ms) {
			l.mask.Set(uint32(i))
		}
	})
	if s.count < s.of.N {
		l.mask = spread(&l.mask, &s.mask)
	}
	s.keep(&l.mask, false)
	return nil
}
