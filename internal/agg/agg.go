// Package agg holds the aggregate functions: one copy for queries, star-trees and the wire.
//
// A State keeps one aggregate for many groups, in arrays. What it has seen can be taken out as partials, which
// are ordinary vectors with a row per group, and fed to another State. That is how lanes and servers merge, and
// a star-tree stores partials as columns.
package agg

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/simd"
)

// Func is an aggregate function whose arguments are known.
type Func struct {
	// Result is the type of the answer.
	Result Shape
	// Partials are the types of the partial vectors.
	Partials []Shape
	// Inputs is how many leading arguments are evaluated for each row. The rest were constants.
	Inputs int
	// Keys is how many of the last inputs are the keys of an ORDER BY, and not arguments. They may be null.
	Keys int
	// KeepsNulls lets the arguments be null too, where other functions skip such rows.
	KeepsNulls bool
	// Numeric inputs reach the state as integers or floats: decimals and text are converted first.
	Numeric bool
	// Counts marks a function that answers for no input even under null handling, where the others give null.
	Counts bool
	// EmptyIsNull makes it answer null for no input even without null handling, unless it Counts.
	EmptyIsNull bool
	// IgnoresRepeats marks a function whose answer depends only on which values a group has seen.
	IgnoresRepeats bool
	// TakesOrdinals marks a function whose accumulator has AddOrdinals.
	TakesOrdinals bool
	// Stored names the partials in a star-tree. Functions that share a name can read each other's. If it is
	// empty, they cannot be stored.
	Stored   string
	NewState func() State
	// CountsRows marks a function that needs to know only which rows have a value.
	CountsRows bool
	// Rank is set if the answer is one of a group's n values. It gives that value's position, from 0, once they are sorted.
	Rank func(n int64) int64
	// Place is set instead if the answer is interpolated between two of them. Its position need not be whole.
	Place func(n int64) float64
	// InFloats is Pinot's form of an exact function. Its partials, which star-trees store, serve this one too if
	// TakesTotals says so.
	InFloats *Func

	exact bool // its totals have to be whole numbers that a float holds exactly
}

// Shape is the type of a vector.
type Shape struct {
	Type  format.Type
	Multi bool
}

// NewPartials returns empty vectors for f's partials.
func (f *Func) NewPartials() vector.Batch {
	batch := make(vector.Batch, len(f.Partials))
	for i, shape := range f.Partials {
		batch[i] = vector.New(shape.Type, shape.Multi)
	}
	return batch
}

// Key names the partials of f over a column ("*" for none) in a star-tree, such as "sum(price)".
func Key(f *Func, column string) string { return f.Stored + "(" + column + ")" }

// State is an aggregate for groups numbered from 0. Use it through an Accumulator.
type State interface {
	// Grow makes sure that there are n groups.
	Grow(n int, check pool.Checkpoint)
	// Add gives value i of inputs to groups[i]. Inputs are single-value and borrowed, with only the nulls that Func allows.
	Add(groups []uint32, inputs vector.Batch) error
	// Partials fills dst, which is empty, with a row per group. It may share the state's memory.
	Partials(dst vector.Batch)
	// AddPartials merges row i of partials into groups[i]. They may come from a file or another node, so
	// contents that make no sense are an error.
	AddPartials(groups []uint32, partials vector.Batch) error
	// Result fills dst, which is empty, with the answer of each group. It is the last call, and may share memory.
	Result(dst *vector.Vector) error
	// Size returns the bytes of memory held. It is called often, so it must not visit every group.
	Size() int
}

// totaler is a State that needs only the totals of its values, which kernels and block statistics supply.
type totaler interface {
	want() segment.Want
	addTotals(group uint32, n int, totals segment.Totals)
}

// merger is a State that has a faster way than partials to take in another of its kind.
type merger interface {
	merge(groups []uint32, other State)
}

// watcher is a State with operations long enough to need interrupting.
type watcher interface {
	watch(pool.Checkpoint)
}

type number interface{ int64 | float64 }

// prefetch starts to load the states of a batch's groups, if they are too many to be in cache.
func prefetch[T any](states []T, groups []uint32) {
	if len(groups) <= segment.BlockRows {
		simd.PrefetchLarge(states, groups)
	}
}
