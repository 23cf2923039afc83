package scan

import (
	"math/bits"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/simd"
)

// A segment marks every null, and stores the column's default in its place. What a query sees of the marks depends
// on its dialect.

// showsNulls reports whether a query sees the null marks of a column. The standard dialect does, unless the schema
// names a default. Pinot's does if Pinot would have stored them.
func (s *Settings) showsNulls(declared, stored *format.Field) bool {
	if s.Dialect.Nulls {
		return declared.Default.Type == 0
	}
	return stored.Nullable
}

// findNulls sets exactly the bits of the cursor's rows that are null in a column, by position. It reports whether
// there are any.
func (c *cursor) findNulls(col segment.Column, dst *segment.Mask) bool {
	if c.rows.List != nil {
		return c.findListedNulls(col, dst)
	}
	if !col.Nulls(c.rows.Block, dst) || c.rows.Mask == nil {
		return *dst != segment.Mask{}
	}
	*dst = squeeze(dst, c.rows.Mask)
	return *dst != segment.Mask{}
}

func (c *cursor) findListedNulls(col segment.Column, dst *segment.Mask) (found bool) {
	var byRow segment.Mask
	block, some := -1, false
	*dst = segment.Mask{}
	for i, row := range c.rows.List {
		if b := int(row / segment.BlockRows); b != block {
			block, some = b, col.Nulls(b, &byRow)
		}
		if some && byRow.Has(row) {
			dst.Set(uint32(i))
			found = true
		}
	}
	return found
}

// eachNull calls visit with the position of each of the cursor's rows that is null in a column.
func (c *cursor) eachNull(col segment.Column, visit func(position int)) {
	if !c.findNulls(col, &c.nulls) {
		return
	}
	for w, word := range &c.nulls {
		for ; word != 0; word &= word - 1 {
			visit(64*w + bits.TrailingZeros64(word))
		}
	}
}

// markNulls gives dst, which holds the cursor's rows of a column, its null marks.
func (c *cursor) markNulls(col segment.Column, dst *vector.Vector) {
	if c.findNulls(col, &c.nulls) {
		dst.Nulls = vector.Sized(dst.Nulls, c.rows.N)
		simd.SetFlags(dst.Nulls, c.nulls[:])
	}
}

// readIDsOrNull is readIDs with one more id for the null rows: the length of the dictionary.
func (c *cursor) readIDsOrNull(slot int) []uint32 {
	ids, col := c.readIDs(slot), &c.view.columns[slot]
	if col.stats.HasNulls {
		null := uint32(col.dict.Len())
		c.eachNull(col.stored, func(position int) { ids[position] = null })
	}
	return ids
}

// withNulls returns a filter that is f for the rows with a value in a column, and passes all others or none.
func (v *view) withNulls(slot int, f filter, nullsPass bool) filter {
	if !v.columns[slot].stats.HasNulls || f == nil || f == verdict(nullsPass) {
		return f
	}
	decided := &isNull{slot: slot, negated: !nullsPass}
	switch {
	case f == verdict(!nullsPass):
		return decided
	case nullsPass:
		return or{decided, f}
	}
	return and{decided, f}
}

// knownRows is those of an aggregator's rows that have a value in one column. Leaving the others out of the mask
// spares every later step a look at them.
type knownRows struct {
	slot   int // or -1 if the rows have changed since
	cursor *cursor
	groups assignment

	mask       segment.Mask
	list, each []uint32
	masks      agg.Masks
}

// dropNulls returns a cursor on the rows that are not null in a column, and their groups.
func (a *aggregator) dropNulls(slot int, groups assignment) (*cursor, assignment) {
	k, rows, col := &a.known, a.cursor.rows, a.view.columns[slot].stored
	if k.slot == slot {
		return k.cursor, k.groups
	}
	if k.cursor == nil {
		k.cursor = newCursor(len(a.plan.slots))
	}
	var positions segment.Mask
	a.cursor.findNulls(col, &k.mask)
	positions.Fill(0, rows.N)
	positions.AndNot(&k.mask)
	if groups.each != nil {
		k.each = vector.Sized(k.each, segment.BlockRows)
		groups.each = k.each[:simd.Compress(k.each, groups.each, positions[:])]
		groups = a.masked(groups, &k.masks)
	}
	switch n := positions.Count(); {
	case n == rows.N:
	case rows.List != nil:
		k.list = vector.Sized(k.list, segment.BlockRows)
		rows = segment.Listed(k.list[:simd.Compress(k.list, rows.List, positions[:])])
	case rows.Mask == nil:
		k.mask, rows.N, rows.Mask = positions, n, &k.mask
	default:
		col.Nulls(rows.Block, &positions)
		k.mask = *rows.Mask
		k.mask.AndNot(&positions)
		rows.N, rows.Mask = n, &k.mask
	}
	k.cursor.move(a.view, rows)
	k.slot, k.groups = slot, groups
	return k.cursor, groups
}

// showLists makes the lists of a column that has empty ones, or nulls in some, look as the dialect has them.
func (c *cursor) showLists(col *column, lists *vector.Vector) {
	if col.exactLists {
		if !col.showsNulls {
			lists.NullElements = lists.NullElements[:0]
		}
		return
	}
	// Pinot leaves nulls out of a list, and stores a null for one that is then empty.
	stored := *lists
	*lists = vector.Vector{Type: stored.Type, Multi: true}
	for row := range stored.Len() {
		before := lists.Elements()
		for i, to := stored.Span(row); i < to; i++ {
			if element := stored.Value(i); !element.Null {
				lists.Append(element)
			}
		}
		if lists.Elements() == before {
			appendDefault(lists, col.stored.Field(), col.showsNulls)
		} else {
			lists.EndRow(stored.IsNull(row))
		}
	}
}
