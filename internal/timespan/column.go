package timespan

import (
	"maps"
	"math"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// NoTime stands for the time of a value that spells none.
const NoTime = math.MaxInt64

// Column is a table's time column. A null has the time of the column's default.
type Column struct {
	*format.Field
	Format timefmt.Format
	Millis func(format.Value) (int64, error)
}

// Time returns the time of a value, or NoTime.
func (c *Column) Time(v format.Value) int64 {
	v.Null = false
	ms, err := c.Millis(v)
	if err != nil {
		return NoTime
	}
	return ms
}

// Monotonic reports whether a greater value never has an earlier time. Text and patterns do not promise that:
// "946684800000" sorts after "1700000000000", and a skipped 02:30 is read as later than 03:00.
func (c *Column) Monotonic() bool { return c.Format.Pattern == nil && c.Type != format.String }

// Between returns limits on the times of the values from lo to hi, if they follow from those two.
func (c *Column) Between(lo, hi format.Value) (_ Span, known bool) {
	if !c.Monotonic() || lo.Null || hi.Null {
		return Always, false
	}
	span := Span{c.Time(lo), c.Time(hi)}
	return span, span.First != NoTime && span.Last != NoTime
}

// Resolution returns how far apart two times can be without the column having a value between them.
func (c *Column) Resolution() int64 {
	if c.Format.Pattern == nil {
		return max(1, c.Format.Step.Size*c.Format.Step.Unit.Millis())
	}
	// A pattern resolves the longest of these steps that it cannot see inside.
	const midnight = 1_699_920_000_000
	start, err := c.Format.Parse(string(c.Format.Append(nil, midnight)))
	for _, step := range []int64{timefmt.Day, timefmt.Hour, timefmt.Minute, timefmt.Second} {
		if err == nil && slices.Equal(c.Format.Append(nil, start), c.Format.Append(nil, start+step-1)) {
			return step
		}
	}
	return 1
}

// EachTime calls visit with the position and the time of each value.
func (c *Column) EachTime(values *vector.Vector, visit func(i int, ms int64)) {
	var previous format.Value
	var ms int64
	for i := range values.Len() {
		v := values.Value(i)
		if i == 0 || v != previous {
			previous, ms = v, c.Time(v)
		}
		visit(i, ms)
	}
}

// extremes returns the least and the greatest time of some values, if that takes only two conversions.
func (c *Column) extremes(values *vector.Vector) (Span, bool) {
	if c.Type.Kind() != format.KindInt || !c.Monotonic() {
		return Always, false
	}
	return c.Between(c.number(slices.Min(values.Ints)), c.number(slices.Max(values.Ints)))
}

func (c *Column) number(n int64) format.Value { return format.Value{Type: c.Type, Int: n} }

// blockLimits returns limits on the times in a block, if they are known without reading it.
func (c *Column) blockLimits(stored segment.Column, block int) (Span, bool) {
	dictionary := stored.Dictionary()
	if c.Type.Kind() != format.KindInt || !c.Monotonic() || dictionary != nil && !dictionary.Sorted() {
		return Always, false
	}
	lo, hi := stored.Bounds(block)
	if dictionary == nil {
		return c.Between(c.number(lo), c.number(hi))
	}
	var ends vector.Vector
	dictionary.Read([]uint32{uint32(max(lo, 0)), uint32(min(hi, int64(dictionary.Len()-1)))}, &ends)
	return c.Between(ends.Value(0), ends.Value(1))
}

// walk goes through the times of a segment's rows from a row on. It first offers rows in bulk, with limits on their
// times, and visits them one by one only if bulk declines. A segment without the column has no times.
func (c *Column) walk(src segment.Source, from int, bulk func(limits Span, rows int) bool, visit func(ms int64)) error {
	return src.Guard(func() {
		stored := segment.ColumnOf(src, c.Field)
		if stored == nil || from >= src.Len() {
			return
		}
		limits, known := c.Between(stored.Stats().Min, stored.Stats().Max)
		if known && bulk(limits, src.Len()-from) {
			return
		}
		var values vector.Vector
		for block := from / segment.BlockRows; block < segment.Blocks(src.Len()); block++ {
			rows, skipped := segment.WholeBlock(block, src.Len()), max(0, from-block*segment.BlockRows)
			limits, known = c.blockLimits(stored, block)
			if known && bulk(limits, rows.N-skipped) {
				continue
			}
			if skipped > 0 {
				rows = segment.Rows{N: rows.N - skipped, Block: block, Mask: new(segment.Mask)}
				rows.Mask.Fill(skipped, skipped+rows.N)
			}
			stored.Read(rows, &values)
			limits, known = c.extremes(&values)
			if !known || !bulk(limits, rows.N) {
				c.EachTime(&values, func(_ int, ms int64) { visit(ms) })
			}
		}
	})
}

// Count returns how many of a segment's rows, from a row on, lie in each span of a set, by the span's position.
// Spans without rows are left out.
func (c *Column) Count(src segment.Source, from int, spans Set) (counts map[int]int, err error) {
	add := func(limits Span, rows int) bool {
		i := spans.Search(limits.First)
		switch {
		case i == len(spans) || spans[i].First > limits.Last:
			return true
		case spans[i].First > limits.First || spans[i].Last < limits.Last:
			return false
		case counts == nil:
			counts = map[int]int{}
		}
		counts[i] += rows
		return true
	}
	err = c.walk(src, from, add, func(ms int64) { add(Span{ms, ms}, 1) })
	return counts, err
}

// Discount takes some of a segment's rows out of what Count has returned for all of them.
func (c *Column) Discount(counts map[int]int, src segment.Source, rows []uint32, spans Set) error {
	return src.Guard(func() {
		stored := segment.ColumnOf(src, c.Field)
		if stored == nil {
			return
		}
		var values vector.Vector
		for list := range slices.Chunk(rows, segment.BlockRows) {
			stored.Read(segment.Listed(list), &values)
			c.EachTime(&values, func(_ int, ms int64) {
				i := spans.Search(ms)
				if i < len(spans) && spans[i].First <= ms {
					counts[i]--
				}
			})
		}
		maps.DeleteFunc(counts, func(_, rows int) bool { return rows == 0 })
	})
}

// Limits returns limits on the times of a segment's rows from a row on. They end before they start if there are none.
func (c *Column) Limits(src segment.Source, from int) (Span, error) {
	all := Span{Always.Last, Always.First}
	add := func(limits Span, _ int) bool {
		all = all.Extended(limits)
		return true
	}
	err := c.walk(src, from, add, func(ms int64) { add(Span{ms, ms}, 1) })
	return all, err
}
