package sealed

import (
	"slices"
	"sort"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/radix"
)

// rangeShare says when the range index wins: for up to one row in so many. See BenchmarkRange.
const rangeShare = 128

// AppendRange implements segment.Ranger. The index lists the rows in order of code, so a range is a stretch of it.
func (c *column) AppendRange(dst []uint32, lo, hi int64) ([]uint32, bool) {
	if c.ranked == nil {
		return dst, false
	}
	code := func(rank int) int64 { return c.numbers.Code(int(c.ranked.Code(rank))) }
	from := sort.Search(c.rows, func(rank int) bool { return code(rank) >= lo })
	limit := min(max(c.rows/rangeShare, fewRows), c.rows-from)
	if from+limit < c.rows && code(from+limit) <= hi {
		return dst, false
	}
	n := sort.Search(limit, func(i int) bool { return code(from+i) > hi })
	if n == 0 {
		return dst, true
	}
	dst = slices.Grow(dst, 2*n)
	rows, scratch := dst[len(dst):][:n], dst[len(dst):][n:2*n]
	for i := range rows {
		rows[i] = uint32(from + i)
	}
	c.ranked.IDs(segment.Listed(rows), rows)
	radix.Rows(rows, scratch, c.rows)
	return dst[:len(dst)+n], true
}
