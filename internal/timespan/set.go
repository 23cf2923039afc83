// Package timespan holds sets of times, and finds the times at which a segment has rows.
// A time is a count of milliseconds since 1970.
package timespan

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sort"
)

// Span is a range of time that includes both of its ends.
type Span struct{ First, Last int64 }

// Always is all of time.
var Always = Span{math.MinInt64, math.MaxInt64}

// Through returns all of time up to and including last.
func Through(last int64) Span { return Span{math.MinInt64, last} }

// Extended returns the shortest span that holds s and other.
func (s Span) Extended(other Span) Span {
	return Span{min(s.First, other.First), max(s.Last, other.Last)}
}

// Distance returns how far a later time lies from an earlier one, which can take all 64 bits.
func Distance(earlier, later int64) uint64 { return uint64(later - earlier) }

// Set is spans that do not overlap, in order of time.
type Set []Span

// Merge returns the set of the times in spans, and of those between two spans that lie at most gap apart.
// It reuses the memory of spans.
func Merge(spans []Span, gap int64) Set {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.First, b.First) })
	set := spans[:0]
	for _, s := range spans {
		n := len(set) - 1
		if n >= 0 && (s.First <= set[n].Last || Distance(set[n].Last, s.First) <= uint64(gap)) {
			set[n].Last = max(set[n].Last, s.Last)
		} else {
			set = append(set, s)
		}
	}
	return set
}

// Search returns the position of the first span that ends at or after a time.
func (s Set) Search(ms int64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].Last >= ms })
}

// Overlaps reports whether the set has any time of a span.
func (s Set) Overlaps(span Span) bool {
	i := s.Search(span.First)
	return i < len(s) && s[i].First <= span.Last
}

// Covers reports whether one of the set's spans has every time of a span.
func (s Set) Covers(span Span) bool {
	i := s.Search(span.Last)
	return i < len(s) && s[i].First <= span.First
}

// Contains reports whether the set has a time.
func (s Set) Contains(ms int64) bool { return s.Covers(Span{ms, ms}) }

// Within returns the part of the set that lies in a span.
func (s Set) Within(span Span) Set { return s[s.Search(span.First):].Intersect(Set{span}) }

// Union returns the times that either set has.
func (s Set) Union(other Set) Set { return Merge(slices.Concat(s, other), 1) }

// Intersect returns the times that both sets have.
func (s Set) Intersect(other Set) (both Set) {
	for len(s) > 0 && len(other) > 0 {
		shared := Span{max(s[0].First, other[0].First), min(s[0].Last, other[0].Last)}
		if shared.First <= shared.Last {
			both = append(both, shared)
		}
		if s[0].Last < other[0].Last {
			s = s[1:]
		} else {
			other = other[1:]
		}
	}
	return both
}

// Without returns the times of the set that other lacks.
func (s Set) Without(other Set) Set { return s.Intersect(other.Complement()) }

// Complement returns the times that the set lacks.
func (s Set) Complement() Set {
	rest, from := make(Set, 0, len(s)+1), Always.First
	for _, span := range s {
		if span.First > from {
			rest = append(rest, Span{from, span.First - 1})
		}
		if span.Last == Always.Last {
			return rest
		}
		from = span.Last + 1
	}
	return append(rest, Span{from, Always.Last})
}

// MarshalText writes each end as its distance from the one before, in varints and then in base 64.
func (s Set) MarshalText() ([]byte, error) {
	var data []byte
	var previous int64
	for _, span := range s {
		data = binary.AppendUvarint(data, Distance(previous, span.First))
		data = binary.AppendUvarint(data, Distance(span.First, span.Last))
		previous = span.Last
	}
	return base64.RawStdEncoding.AppendEncode(nil, data), nil
}

var errDamaged = errors.New("a set of times is damaged")

// UnmarshalText undoes MarshalText.
func (s *Set) UnmarshalText(text []byte) error {
	data, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil {
		return errDamaged
	}
	var set Set
	var previous int64
	for len(data) > 0 {
		var ends [2]int64
		for i := range ends {
			distance, size := binary.Uvarint(data)
			if size <= 0 {
				return errDamaged
			}
			previous, data = previous+int64(distance), data[size:]
			ends[i] = previous
		}
		if ends[0] > ends[1] || len(set) > 0 && ends[0] <= set[len(set)-1].Last {
			return errDamaged
		}
		set = append(set, Span{ends[0], ends[1]})
	}
	*s = set
	return nil
}
