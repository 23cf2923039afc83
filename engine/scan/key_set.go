package scan

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/gamaydb/gamay/engine/codec"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
)

// KeySet holds the whole numbers that one side of a join has for a key, and perhaps a few more. The scan of the other
// side reads that column first, and the others only for the rows that may match.
type KeySet struct {
	Column string
	// Least and Greatest bound the members.
	Least, Greatest int64
	// bits has a bit for each number in those bounds or, if hashed, two in one word for each member.
	bits   []int64
	hashed bool
}

// bitsPerKey lets about one in fifty other numbers pass a hashed set.
const bitsPerKey = 16

// NewKeySet returns a set of keys, of which there are some.
func NewKeySet(keys []int64) *KeySet {
	s := &KeySet{Least: slices.Min(keys), Greatest: slices.Max(keys)}
	const cachedBits = 1 << 23
	words := uint64(s.Greatest-s.Least)/64 + 1
	s.hashed = words > uint64(max(cachedBits, 4*bitsPerKey*len(keys)))/64
	if s.hashed {
		words = 1 << bits.Len(uint(len(keys)*bitsPerKey/64))
	}
	s.bits = make([]int64, words)
	for _, key := range keys {
		word, mask := s.locate(key)
		s.bits[word] |= mask
	}
	return s
}

// Size returns the bytes of memory that s holds.
func (s *KeySet) Size() int { return 8 * len(s.bits) }

func (s *KeySet) locate(key int64) (word uint64, mask int64) {
	if !s.hashed {
		return uint64(key-s.Least) / 64, 1 << (uint64(key-s.Least) % 64)
	}
	return hashedPlace(key, len(s.bits))
}

func hashedPlace(key int64, words int) (word uint64, mask int64) {
	high, low := bits.Mul64(uint64(key), 0x9e3779b97f4a7c15)
	h := high ^ low
	return h >> 12 & uint64(words-1), 1<<(h%64) | 1<<(h>>6%64)
}

// mark sets exactly the bits of the keys that may be members.
func (s *KeySet) mark(m *segment.Mask, keys []int64) {
	clear(m[:])
	for w := 0; len(keys) > 0; w++ {
		some := keys[:min(64, len(keys))]
		keys = keys[len(some):]
		if s.hashed {
			m[w] = s.markHashed(some)
		} else {
			m[w] = markDense(s.bits, s.Least, some)
		}
	}
}

func markDense(members []int64, least int64, keys []int64) (marks uint64) {
	for i, key := range keys {
		if at := uint64(key - least); at/64 < uint64(len(members)) {
			marks |= uint64(members[at/64]) >> (at % 64) & 1 << (i % 64)
		}
	}
	return marks
}

// markHashed has no branch on the outcome, which could not be predicted where a good part of the keys pass.
func (s *KeySet) markHashed(keys []int64) (marks uint64) {
	members := s.bits
	for i, key := range keys {
		word, mask := hashedPlace(key, len(members))
		lacking := uint64(mask &^ members[word])
		marks |= (^(lacking | -lacking) >> 63) << (i % 64)
	}
	return marks
}

func codeKeySet(c *codec.Codec, s *KeySet) {
	codec.Text(c, &s.Column)
	codec.Int(c, &s.Least)
	codec.Int(c, &s.Greatest)
	codec.List(c, &s.bits, codec.Int)
	codec.Bool(c, &s.hashed)
	c.Require(len(s.bits) > 0)
}

func (p *Plan) bindKeySets() error {
	for _, set := range p.KeySets {
		column, err := p.input(set.Column)
		if err != nil {
			return err
		}
		if column.Multi || column.Type.Kind() != format.KindInt {
			return fault.New(fault.Internal, "column %s cannot be filtered by the keys of a join", set.Column)
		}
		p.keyFilters = append(p.keyFilters, &keyFilter{slot: p.slot(set.Column), set: set})
	}
	return nil
}

// addKeyFilters puts the plan's after the filters that are cheaper.
func (v *view) addKeyFilters() {
	at := slices.IndexFunc(v.filters, func(f filter) bool { return f.cost() > costUnpacked })
	if at < 0 {
		at = len(v.filters)
	}
	for i, f := range v.plan.keyFilters {
		v.filters = slices.Insert(v.filters, at+i, filter(f))
		if v.columns[f.slot].numbered() {
			v.filters[at+i] = &entryKeyFilter{keyFilter: f}
		}
	}
}

// entryKeyFilter is a keyFilter for a column with a dictionary, in one view. Once its rows have cost as much as a test
// of every entry would, it makes that test and becomes a filter of ids.
type entryKeyFilter struct {
	*keyFilter
	rows atomic.Int64
	ids  atomic.Pointer[filter]
}

func (f *entryKeyFilter) narrow(l *lane, s *selection) error {
	const entriesPerRow = 8 // that cost as much, being read in order
	dict := l.view.columns[f.slot].dict
	enough, rows := int64(dict.Len()/entriesPerRow), f.rows.Add(int64(s.count))
	if rows > enough && rows-int64(s.count) <= enough {
		f.ids.Store(new(f.testEntries(l, dict)))
	}
	if ids := f.ids.Load(); ids != nil {
		return (*ids).narrow(l, s)
	}
	return f.keyFilter.narrow(l, s)
}

func (f *entryKeyFilter) testEntries(l *lane, dict segment.Dictionary) filter {
	members := make([]uint64, (dict.Len()+63)/64)
	for block := range segment.Blocks(dict.Len()) {
		f.set.mark(&l.mask, l.cursor.readEntries(dict, block).Ints)
		copy(members[block*len(l.mask):], l.mask[:])
	}
	return newIDFilter(f.slot, members, dict.Len())
}

// keyFilter applies a KeySet, until it turns out to pass most rows.
type keyFilter struct {
	slot           int
	set            *KeySet
	tested, passed atomic.Int64
}

func (f *keyFilter) cost() int { return costUnpacked }

func (f *keyFilter) narrow(l *lane, s *selection) error {
	const trial = 16 * segment.BlockRows
	// A sample goes on, since keys that are sorted may come to differ.
	if tested := f.tested.Load(); tested > trial && f.passed.Load() > tested*3/4 && s.of.Block%16 != 0 {
		return nil
	}
	before, sparse := s.count, s.count < s.of.N/4
	l.cursor.move(l.view, s.of)
	if sparse {
		l.cursor.move(l.view, s.rows(l.sublist[:]))
	}
	f.set.mark(&l.mask, l.cursor.read(f.slot).Ints)
	if sparse {
		l.mask = spread(&l.mask, &s.mask)
	}
	s.keep(&l.mask, false)
	f.tested.Add(int64(before))
	f.passed.Add(int64(s.count))
	return nil
}
