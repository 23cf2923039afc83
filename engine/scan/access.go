package scan

import (
	"math/bits"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
)

// sparseShare is the share of rows, 1 in so many, below which fetching them one by one beats scanning for them.
const sparseShare = 32

// lister yields the rows that an index has found.
type lister interface {
	// count returns how many there are at most.
	count() int
	// appendRows appends those in [from, to), ascending.
	appendRows(dst []uint32, from, to int) []uint32
}

// chooseAccess decides how to reach the rows that pass the view's filters. Sorted columns and block bounds
// narrow the range of rows. Within it, the most selective index lists candidates if they are few enough;
// otherwise blocks are scanned.
func (v *view) chooseAccess() {
	v.filters = slices.DeleteFunc(v.filters, v.narrowRange)
	v.estimate = max(0, v.to-v.from)
	best := -1
	for i, f := range v.filters {
		rows := v.lister(f)
		if rows == nil && best < 0 {
			rows = v.rangeIndex(f)
		}
		if rows == nil || rows.count() > v.rows/sparseShare && f.cost() < costExpression {
			continue
		}
		if best < 0 || rows.count() < v.driver.count() {
			best, v.driver = i, rows
		}
	}
	if best >= 0 {
		v.driven = v.filters[best]
		v.filters = slices.Delete(v.filters, best, best+1)
		v.estimate = min(v.estimate, v.driver.count()*v.estimate/v.rows+1)
	}
}

// narrowRange trims the view to the rows that f can pass, and reports whether that leaves f nothing to do.
func (v *view) narrowRange(f filter) bool {
	if t, ok := f.(*textEquals); ok && !t.negated {
		v.narrowToZones(t.slot, format.Value{Type: format.String, Text: t.value})
	}
	if set, ok := f.(*zonedSet); ok {
		v.from, v.to = max(v.from, set.from), min(v.to, set.to)
	}
	r, ok := f.(*codeRange)
	if !ok || r.negated {
		return false
	}
	col := &v.columns[r.slot]
	if r.lo == r.hi && col.dict == nil {
		v.narrowToZones(r.slot, format.Value{Type: format.Long, Int: r.lo}) // numbers are hashed by their codes
	}
	if col.stats.Sorted {
		from, to := col.stored.SortedRange(r.lo, r.hi)
		v.from, v.to, v.sorted = max(v.from, from), min(v.to, to), append(v.sorted, f)
		return true
	}
	if col.stored.Postings() != nil {
		return false
	}
	outside := func(row int) bool { return r.rulesOut(col, row/segment.BlockRows) }
	for v.from < v.to && outside(v.from) {
		v.from = (v.from/segment.BlockRows + 1) * segment.BlockRows
	}
	for v.from < v.to && outside(v.to-1) {
		v.to = (v.to - 1) / segment.BlockRows * segment.BlockRows
	}
	return false
}

func (v *view) narrowToZones(slot int, value format.Value) {
	if zoned, ok := v.columns[slot].stored.(segment.Zoner); ok {
		from, to := zoned.RowsThatMayHold(value)
		v.from, v.to = max(v.from, from), min(v.to, to)
	}
}

// maxPassing returns a bound on the rows that f passes.
func (v *view) maxPassing(f filter) int {
	if rows := v.lister(f); rows != nil {
		return rows.count()
	}
	return v.rows
}

// maxMerged is the most posting lists that one filter reads. Past it, merging them costs more than a scan.
const maxMerged = 64

// lister returns the index that finds exactly the rows that f passes, or nil.
func (v *view) lister(f filter) lister {
	switch f := f.(type) {
	case *codeRange:
		if f.negated || v.columns[f.slot].dict == nil || f.hi-f.lo >= maxMerged {
			return nil
		}
		ids := make([]uint32, 0, maxMerged)
		for id := f.lo; id <= f.hi; id++ {
			ids = append(ids, uint32(id))
		}
		return v.postings(f.slot, ids)
	case *idSet:
		if f.count <= maxMerged && v.columns[f.slot].stored.Postings() != nil {
			return v.postings(f.slot, f.appendIDs(make([]uint32, 0, maxMerged)))
		}
	case *anyElement:
		return v.postings(f.slot, f.ids)
	case *inBitmap:
		if !f.negated {
			return f
		}
	case or:
		branches := make(union, len(f))
		for i, branch := range f {
			branches[i] = v.lister(branch)
			if branches[i] == nil {
				return nil
			}
		}
		return branches
	}
	return nil
}

// rangeIndex returns the rows that f passes if a range index finds them sooner than a scan would, or nil.
func (v *view) rangeIndex(f filter) lister {
	if r, ok := f.(*codeRange); ok && !r.negated {
		if index, ok := v.columns[r.slot].stored.(segment.Ranger); ok {
			if rows, ok := index.AppendRange(nil, r.lo, r.hi); ok {
				return rowList(rows)
			}
		}
	}
	return nil
}

func (v *view) postings(slot int, ids []uint32) lister {
	index := v.columns[slot].stored.Postings()
	if index == nil {
		return nil
	}
	if len(ids) == 1 {
		return &posting{index, ids[0], index.Count(ids[0])}
	}
	lists := make(union, len(ids))
	for i, id := range ids {
		lists[i] = &posting{index, id, index.Count(id)}
	}
	return lists
}

func (set *idSet) appendIDs(ids []uint32) []uint32 {
	for w, word := range set.members {
		for ; word != 0; word &= word - 1 {
			ids = append(ids, uint32(64*w+bits.TrailingZeros64(word)))
		}
	}
	return ids
}

type posting struct {
	index segment.Postings
	id    uint32
	rows  int
}

func (p *posting) count() int { return p.rows }

func (p *posting) appendRows(dst []uint32, from, to int) []uint32 {
	return p.index.AppendRows(dst, p.id, from, to)
}

type union []lister

func (u union) count() (n int) {
	for _, rows := range u {
		n += rows.count()
	}
	return n
}

func (u union) appendRows(dst []uint32, from, to int) []uint32 {
	start := len(dst)
	for _, rows := range u {
		dst = rows.appendRows(dst, from, to)
	}
	slices.Sort(dst[start:])
	return dst[:start+len(slices.Compact(dst[start:]))]
}

func (b *inBitmap) count() int { return int(b.rows.GetCardinality()) }

func (b *inBitmap) appendRows(dst []uint32, from, to int) []uint32 {
	rows := b.rows.Iterator()
	for rows.AdvanceIfNeeded(uint32(from)); rows.HasNext() && int(rows.PeekNext()) < to; {
		dst = append(dst, rows.Next())
	}
	return dst
}

// rowList is rows that are known in advance.
type rowList []uint32

func (l rowList) count() int { return len(l) }

func (l rowList) appendRows(dst []uint32, from, to int) []uint32 {
	first, _ := slices.BinarySearch(l, uint32(from))
	end, _ := slices.BinarySearch(l, uint32(to))
	return append(dst, l[first:end]...)
}
