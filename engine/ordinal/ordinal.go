// Package ordinal numbers the values of a column across segments.
//
// Each segment has its own dictionary, so grouping by a column of millions of values would hash every value of
// every segment. With one numbering for all of them, an id needs only one lookup to index an array.
package ordinal

import (
	"context"
	"slices"

	"github.com/gamaydb/gamay/engine/group"
	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/simd"
)

// Map is a numbering. It never changes, and borrows nothing from segments.
type Map struct {
	// Values holds each value once, by ordinal.
	Values *vector.Vector
	// ordinals has an entry for each id of each dictionary. The keys are only compared, never read.
	ordinals map[segment.Dictionary][]uint32
	size     int
}

// Of returns the ordinal of each id of a dictionary, or nil if it is not covered.
func (m *Map) Of(dict segment.Dictionary) []uint32 { return m.ordinals[dict] }

// Source is a sorted dictionary, with the means to read it safely.
type Source struct {
	Dict  segment.Dictionary
	Guard func(read func() error) error
}

// Sorted dictionaries can be cut at the same values into ranges that no value straddles, each small enough to
// be numbered in cache.
const (
	sampleEvery     = 1024
	samplesPerRange = 32
)

// Builder makes Maps on a query's time and memory.
type Builder struct {
	Context context.Context
	Pool    *pool.Pool
	Account *pool.Account
	// Charge counts memory against the query.
	Charge func(bytes int) error
}

// Build numbers the values of the given sources.
func (b Builder) Build(t format.Type, given []Source) (*Map, error) {
	m := &Map{Values: vector.New(t, false), ordinals: map[segment.Dictionary][]uint32{}}
	var sources []Source
	for _, s := range given {
		if m.Of(s.Dict) != nil { // a segment may be given twice, but must be numbered once
			continue
		}
		if err := b.Charge(4 * s.Dict.Len()); err != nil {
			return nil, err
		}
		sources = append(sources, s)
		m.ordinals[s.Dict], m.size = hashtab.Large[uint32](s.Dict.Len()), m.size+4*s.Dict.Len()
	}
	cuts, err := b.chooseCuts(t, sources)
	if err != nil {
		return nil, err
	}
	ranges := make([]valueRange, len(cuts)+1)
	err = b.Pool.Run(b.Context, b.Account, len(ranges), func(i int) error {
		if err := ranges[i].number(m, sources, cuts, i); err != nil {
			return err
		}
		return b.Charge(2 * ranges[i].values.Size())
	})
	if err != nil {
		return nil, err
	}
	return m, b.join(m, ranges)
}

func (b Builder) chooseCuts(t format.Type, sources []Source) (cuts []format.Value, err error) {
	samples, read := vector.Batch{vector.New(t, false)}, new(vector.Vector)
	for _, s := range sources {
		ids := make([]uint32, s.Dict.Len()/sampleEvery)
		for i := range ids {
			ids[i] = uint32(i * sampleEvery)
		}
		err = s.Guard(func() error {
			for part := range slices.Chunk(ids, segment.BlockRows) {
				s.Dict.Read(part, read)
				samples.Extend(vector.Batch{read})
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	sorted, err := order.By{{}}.Top(b.Context, samples, samples.Len())
	for i := samplesPerRange; i < len(sorted); i += samplesPerRange {
		cuts = append(cuts, samples[0].Value(int(sorted[i])))
	}
	return cuts, err
}

// valueRange is the values between two cuts, numbered from 0.
type valueRange struct {
	values   *vector.Vector
	ordinals [][]uint32 // its stretch of each dictionary's
}

func (r *valueRange) number(m *Map, sources []Source, cuts []format.Value, i int) error {
	table, read := group.NewTable([]format.Type{m.Values.Type}, nil, false), new(vector.Vector)
	for _, s := range sources {
		err := s.Guard(func() error {
			from, to := uint32(0), uint32(s.Dict.Len())
			if i > 0 {
				from, _ = s.Dict.Find(cuts[i-1])
			}
			if i < len(cuts) {
				to, _ = s.Dict.Find(cuts[i])
			}
			ordinals := m.ordinals[s.Dict][from:to]
			for k := range ordinals {
				ordinals[k] = from + uint32(k)
			}
			for part := range slices.Chunk(ordinals, segment.BlockRows) {
				s.Dict.Read(part, read)
				table.Assign(part, vector.Batch{read})
			}
			r.ordinals = append(r.ordinals, ordinals)
			return nil
		})
		if err != nil {
			return err
		}
	}
	r.values = table.Partials()[0]
	return nil
}

// join lays the ranges end to end.
func (b Builder) join(m *Map, ranges []valueRange) error {
	firsts, total := make([]int, len(ranges)), 0
	for i, r := range ranges {
		firsts[i], total = total, total+r.values.Len()
	}
	m.Values.Resize(m.Values.Type, total)
	m.size += m.Values.Size()
	for _, r := range ranges {
		for _, text := range r.values.Texts {
			m.size += len(text)
		}
	}
	return b.Pool.Run(b.Context, b.Account, len(ranges), func(i int) error {
		r, first := ranges[i], firsts[i]
		switch m.Values.Type.Kind() {
		case format.KindInt:
			copy(m.Values.Ints[first:], r.values.Ints)
		case format.KindFloat:
			copy(m.Values.Floats[first:], r.values.Floats)
		default:
			copy(m.Values.Texts[first:], r.values.Texts)
		}
		for _, ordinals := range r.ordinals {
			simd.ScaleIDs(ordinals, uint32(first), 1)
		}
		return nil
	})
}
