package logical

import (
	"math/bits"

	"github.com/gamaydb/gamay/internal/sql"
)

// Set is some columns. No method changes it.
type Set []uint64

// SetOf returns the set of some columns.
func SetOf(ids ...ID) (s Set) {
	for _, id := range ids {
		s.add(id)
	}
	return s
}

// Refs returns the columns that expressions name.
func Refs(exprs ...*sql.Expr) (s Set) {
	for _, e := range exprs {
		sql.Walk(e, func(node *sql.Expr) bool {
			if node.Kind == sql.Column {
				s.add(node.ID)
			}
			return true
		})
	}
	return s
}

func (s *Set) add(id ID) {
	for len(*s) <= int(id/64) {
		*s = append(*s, 0)
	}
	(*s)[id/64] |= 1 << (id % 64)
}

func (s Set) word(w int) uint64 {
	if w < len(s) {
		return s[w]
	}
	return 0
}

// Has reports whether a column is in s.
func (s Set) Has(id ID) bool { return s.word(int(id/64))>>(id%64)&1 != 0 }

func (s Set) combine(other Set, op func(a, b uint64) uint64) Set {
	result := make(Set, max(len(s), len(other)))
	for w := range result {
		result[w] = op(s.word(w), other.word(w))
	}
	return result
}

// Union returns the columns that are in either set.
func (s Set) Union(other Set) Set {
	switch {
	case other.Within(s):
		return s
	case s.Within(other):
		return other
	}
	return s.combine(other, func(a, b uint64) uint64 { return a | b })
}

func (s Set) intersection(other Set) Set {
	return s.combine(other, func(a, b uint64) uint64 { return a & b })
}

func (s Set) without(other Set) Set {
	return s.combine(other, func(a, b uint64) uint64 { return a &^ b })
}

// Within reports whether every column of s is in other.
func (s Set) Within(other Set) bool {
	for w, word := range s {
		if word&^other.word(w) != 0 {
			return false
		}
	}
	return true
}

// Meets reports whether some column is in both sets.
func (s Set) Meets(other Set) bool {
	for w, word := range s {
		if word&other.word(w) != 0 {
			return true
		}
	}
	return false
}

// Empty reports whether s has no column.
func (s Set) Empty() bool { return s.Within(nil) }

// Len returns the number of columns.
func (s Set) Len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// IDs lists the columns in ascending order.
func (s Set) IDs() (ids []ID) {
	for w, word := range s {
		for ; word != 0; word &= word - 1 {
			ids = append(ids, ID(64*w+bits.TrailingZeros64(word)))
		}
	}
	return ids
}
