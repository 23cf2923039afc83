package window

import (
	"iter"

	"github.com/gamaydb/gamay/format/vector"
)

// Ranking is a way to number the rows of a partition. It depends only on the rows before.
type Ranking uint8

// The rankings.
const (
	RowNumber Ranking = iota + 1
	Rank
	DenseRank
)

// Limit says that only the first places of each partition are wanted, so that other rows may be left out.
type Limit struct {
	Ranking Ranking
	Places  int
}

// LimitTo notes that only the rows in which a call is at most so many places are wanted. It does nothing unless every
// call is a ranking, since the others read rows that would be left out.
func (w *Window) LimitTo(call, places int) {
	for _, c := range w.Calls {
		if c.ranking == 0 {
			return
		}
	}
	if w.Limit == nil || places < w.Limit.Places {
		w.Limit = &Limit{w.Calls[call].ranking, max(places, 1)}
	}
}

// Place is where a row stands in its partition.
type Place struct {
	// Reached is its ranking. Filled counts the places that it and the rows before it take up.
	Reached, Filled int
}

// Places yields some sorted rows, each with its place by the ranking of the limit.
func (w *Window) Places(rows vector.Batch, sorted []uint32) iter.Seq2[uint32, Place] {
	return func(yield func(uint32, Place) bool) {
		var place Place
		previous := -1
		for _, row := range sorted {
			same := 0 // leading keys
			for previous >= 0 && same < len(w.By) && !differs(rows[same], int(row), rows[same], previous) {
				same++
			}
			switch {
			case previous < 0 || same < w.PartitionKeys:
				place = Place{1, 1}
			case same < len(w.By) || w.Limit.Ranking == RowNumber:
				place = Place{place.Filled + 1, place.Filled + 1}
			case w.Limit.Ranking == Rank:
				place.Filled++
			}
			previous = int(row)
			if !yield(row, place) {
				return
			}
		}
	}
}
