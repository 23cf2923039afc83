package scan

import (
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

// filter is a condition fitted to one segment. Filters are shared by lanes, and never change.
type filter interface {
	// narrow drops from s, which is not empty, the rows that fail.
	narrow(l *lane, s *selection) error
	// cost ranks the work per row, so that cheap filters can go first.
	cost() int
}

// The costs of filters.
const (
	costPacked = iota + 1
	costUnpacked
	costText
	costExpression
)

// selection is the rows that are still in, out of a whole block or a list.
type selection struct {
	of    segment.Rows
	count int
	mask  segment.Mask // by position; it means nothing while all rows or none are in
}

func (s *selection) reset(of segment.Rows) { s.of, s.count = of, of.N }

// bits returns the mask, made to agree with count.
func (s *selection) bits() *segment.Mask {
	if s.count == s.of.N || s.count == 0 {
		s.mask.Fill(0, s.count)
	}
	return &s.mask
}

// keep drops the rows that are clear in m or, if negated, set.
func (s *selection) keep(m *segment.Mask, negated bool) {
	switch {
	case negated:
		s.bits().AndNot(m)
	case s.count == s.of.N:
		s.mask = *m
	default:
		s.mask.And(m)
	}
	s.count = s.mask.Count()
}

// decide keeps all rows or none.
func (s *selection) decide(pass bool) {
	if !pass {
		s.count = 0
	}
}

// rows returns the rows that are in. A list is written to buffer, which may be the selection's own.
func (s *selection) rows(buffer []uint32) segment.Rows {
	switch {
	case s.count == s.of.N:
		return s.of
	case s.of.List != nil:
		return segment.Listed(buffer[:simd.Compress(buffer, s.of.List, s.mask[:])])
	}
	return segment.Rows{N: s.count, Block: s.of.Block, Mask: &s.mask}
}

// verdict is the filter that passes every row or none.
type verdict bool

func (v verdict) cost() int { return 0 }

func (v verdict) narrow(_ *lane, s *selection) error {
	s.decide(bool(v))
	return nil
}

type and []filter

func (a and) cost() int { return a[len(a)-1].cost() }

func (a and) narrow(l *lane, s *selection) error {
	for _, f := range a {
		if err := f.narrow(l, s); err != nil || s.count == 0 {
			return err
		}
	}
	return nil
}

type or []filter

func (o or) cost() int { return o[len(o)-1].cost() }

// narrow shows each branch only the rows that no branch before it has passed.
func (o or) narrow(l *lane, s *selection) error {
	rest, branch := l.push(), l.push()
	defer l.pop(2)
	*rest = *s
	for _, f := range o {
		*branch = *rest
		if err := f.narrow(l, branch); err != nil {
			return err
		}
		if branch.count == rest.count {
			return nil
		}
		if branch.count > 0 {
			rest.keep(branch.bits(), true)
		}
	}
	s.keep(rest.bits(), true)
	return nil
}

// codeRange compares a column's codes where they lie packed, after a look at the block's bounds.
type codeRange struct {
	slot    int
	lo, hi  int64
	negated bool
	merged  []*codeRange // for EXPLAIN
}

func (r *codeRange) cost() int { return costPacked }

// rulesOut reports whether a block's bounds show that none of its rows pass. r is not negated.
func (r *codeRange) rulesOut(col *column, block int) bool {
	lo, hi := col.stored.Bounds(block)
	return hi < r.lo || r.hi < lo
}

func (r *codeRange) narrow(l *lane, s *selection) error {
	col := &l.view.columns[r.slot]
	if s.of.List == nil {
		lo, hi := col.stored.Bounds(s.of.Block)
		if inside := r.lo <= lo && hi <= r.hi; inside || hi < r.lo || r.hi < lo {
			s.decide(inside != r.negated)
			return nil
		}
		if s.count == s.of.N && !r.negated {
			col.stored.Filter(s.of.Block, r.lo, r.hi, &s.mask)
			s.count = s.mask.Count()
			return nil
		}
		col.stored.Filter(s.of.Block, r.lo, r.hi, &l.mask)
	} else if l.cursor.move(l.view, s.of); col.dict != nil {
		simd.FilterIDs(l.mask[:], l.cursor.readIDs(r.slot), uint32(r.lo), uint32(r.hi))
	} else if col.field.Type.Kind() == format.KindInt {
		simd.FilterInts(l.mask[:], l.cursor.read(r.slot).Ints, r.lo, r.hi)
	} else {
		simd.FilterFloats(l.mask[:], l.cursor.read(r.slot).Floats, r.lo, r.hi)
	}
	s.keep(&l.mask, r.negated)
	return nil
}

// idSet passes the rows whose dictionary id is among some that do not form a range.
type idSet struct {
	slot    int
	members []uint64
	count   int
	// around holds every member, if that leaves some ids out. It is tried first, being several times as fast.
	around *codeRange
}

func (set *idSet) cost() int { return costUnpacked }

func (set *idSet) has(id uint32) bool { return set.members[id/64]>>(id%64)&1 != 0 }

func (set *idSet) narrow(l *lane, s *selection) error {
	if set.around != nil && s.of.List == nil {
		if err := set.around.narrow(l, s); err != nil || s.count == 0 {
			return err
		}
	}
	sparse := s.count < s.of.N/8
	l.cursor.move(l.view, s.of)
	if sparse {
		l.cursor.move(l.view, s.rows(l.sublist[:]))
	}
	simd.FilterMembers(l.mask[:], l.cursor.readIDs(set.slot), set.members)
	if sparse {
		l.mask = spread(&l.mask, &s.mask)
	}
	s.keep(&l.mask, false)
	return nil
}

// textEquals compares text without a dictionary in its stored form.
type textEquals struct {
	slot    int
	value   string
	negated bool
}

func (t *textEquals) cost() int { return costText }

func (t *textEquals) narrow(l *lane, s *selection) error {
	if s.of.List == nil {
		l.view.columns[t.slot].stored.FilterText(s.of.Block, t.value, &l.mask)
	} else {
		l.cursor.move(l.view, s.of)
		clear(l.mask[:])
		for i, text := range l.cursor.read(t.slot).Texts {
			if text == t.value {
				l.mask.Set(uint32(i))
			}
		}
	}
	s.keep(&l.mask, t.negated)
	return nil
}

// isNull reads a column's null bitmap.
type isNull struct {
	slot    int
	negated bool
}

func (n *isNull) cost() int { return costPacked }

func (n *isNull) narrow(l *lane, s *selection) error {
	if col := l.view.columns[n.slot].stored; s.of.List != nil {
		l.cursor.move(l.view, s.of)
		l.cursor.findNulls(col, &l.mask)
	} else if !col.Nulls(s.of.Block, &l.mask) {
		s.decide(n.negated)
		return nil
	}
	s.keep(&l.mask, n.negated)
	return nil
}

// inBitmap passes the rows that an index has found, or that upserts have left valid.
type inBitmap struct {
	rows    *roaring.Bitmap
	negated bool
	origin  string // for EXPLAIN
	words   func() []uint64
}

func newInBitmap(rows *roaring.Bitmap, negated bool, origin string) *inBitmap {
	return &inBitmap{rows: rows, negated: negated, origin: origin, words: sync.OnceValue(rows.ToDense)}
}

func (b *inBitmap) cost() int { return costPacked }

func (b *inBitmap) narrow(l *lane, s *selection) error {
	clear(l.mask[:])
	if s.of.List == nil {
		words := b.words()
		copy(l.mask[:], words[min(len(words), s.of.Block*len(l.mask)):])
		s.bits()
		l.mask.And(&s.mask) // the bitmap may reach past the rows of the snapshot
	}
	for i, row := range s.of.List {
		if b.rows.Contains(row) {
			l.mask.Set(uint32(i))
		}
	}
	s.keep(&l.mask, b.negated)
	return nil
}

// computed evaluates a condition, only for the rows that are still in.
type computed struct{ *condition }

func (c computed) cost() int { return costExpression }

func (c computed) narrow(l *lane, s *selection) error {
	l.cursor.move(l.view, s.rows(l.sublist[:]))
	values, err := l.cursor.eval(c.expr)
	if err != nil {
		return err
	}
	c.keepKnown(l, s, values)
	return nil
}

// keepKnown narrows s by the condition's value for each row that is in.
func (c computed) keepKnown(l *lane, s *selection, values *vector.Vector) {
	markKnown(&l.mask, values, !c.negated)
	if s.count < s.of.N {
		l.mask = spread(&l.mask, &s.mask)
	}
	s.keep(&l.mask, false)
}

// markKnown sets exactly the bits of the booleans that are known to be truth. A null is not, whatever its row holds.
func markKnown(m *segment.Mask, booleans *vector.Vector, truth bool) {
	want := int64(0)
	if truth {
		want = 1
	}
	simd.FilterInts(m[:], booleans.Ints, want, want)
	simd.ClearFlagged(m[:], booleans.Nulls)
}
