package agg

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"unsafe"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/sketch"
)

func init() {
	register(Definition{
		Names: []string{"distinctCountHLL"}, Signature: "x[, precision]", MinArgs: 1, MaxArgs: 2, Bind: ofHLL(format.Long, 8),
		Doc:     "Estimates the number of distinct values, as a LONG, with a standard error of 1.04 / √2^precision: 6.5% at the default, 8.",
		Example: Example{"distinctCountHLL(s)", "3"},
	})
	register(Definition{
		Names: []string{"distinctCountHLLPlus", "approxCountDistinct"}, Signature: "x[, precision[, sparse]]", MinArgs: 1, MaxArgs: 3, Bind: ofHLL(format.Long, 14),
		Doc:     "The same, by default with a precision of 14: 0.8%.",
		Example: Example{"distinctCountHLLPlus(s)", "3"},
	})
	register(Definition{
		Names: []string{"distinctCountRawHLL", "distinctCountRawHLLPlus"}, Signature: "x[, precision]", MinArgs: 1, MaxArgs: 2,
		Bind:    ofHLL(format.Bytes, sketch.StoredPrecision),
		Doc:     "The sketch itself, as BYTES, by default with a precision of 12: 1.6%. See [rollups](rollups.md).",
		Example: Example{"distinctCountRawHLL(NULL)", "010c"},
	})
	register(Definition{
		Names: []string{"percentileTDigest", "percentileKLL"}, Signature: "x, percent[, size]", MinArgs: 2, MaxArgs: 3, Percent: true,
		Bind: ofQuantiles(format.Double),
		Doc: "Estimates percentile in bounded memory. Exact up to 1,024 distinct values, or ten times size if that is more; " +
			"beyond, within 1.6% for values from 1 to 65,000.",
		Example: Example{"percentileTDigest(n, 75)", "5.0"},
	})
	register(Definition{
		Names: []string{"percentileEst"}, Signature: "x, percent", MinArgs: 2, MaxArgs: 2, Percent: true, Bind: ofQuantiles(format.Long),
		Doc:     "The same, as a LONG.",
		Example: Example{"percentileEst50(n)", "2"},
	})
	register(Definition{
		Names: []string{"percentileRawTDigest", "percentileRawKLL", "percentileRawEst"}, Signature: "x, percent[, size]", MinArgs: 2, MaxArgs: 3,
		Percent: true, Bind: ofQuantiles(format.Bytes),
		Doc:     "The sketch itself, as BYTES. It serves for any percent. See [rollups](rollups.md).",
		Example: Example{"percentileRawTDigest(n * 0, 50)", "030080080004"},
	})
}

// holdsSketches reports whether an argument is read as stored sketches, which are merged, and not as values.
func (a Arg) holdsSketches() bool { return a.Type == format.Bytes }

func ofHLL(result format.Type, usualPrecision int) func([]Arg) (*Func, error) {
	return func(args []Arg) (*Func, error) {
		precision, err := setting(args, 1, "precision", sketch.MinPrecision, sketch.MaxPrecision, usualPrecision)
		empty := sketches[sketch.HLL, *sketch.HLL]{empty: sketch.NewHLL(precision)}
		stored := "hll" + strconv.Itoa(precision)
		if args[0].holdsSketches() {
			empty.empty, stored = sketch.NewHLLUnion(), "hllunion"
		}
		return &Func{
			Result: Shape{Type: result}, Partials: []Shape{{Type: format.Bytes}}, Inputs: 1, Counts: true, IgnoresRepeats: true,
			Stored:   stored,
			NewState: func() State { return &cardinality{empty} },
		}, err
	}
}

func ofQuantiles(result format.Type) func([]Arg) (*Func, error) {
	return func(args []Arg) (*Func, error) {
		percent, errPercent := args[1].percent()
		size, errSize := setting(args, 2, "size", 1, math.MaxUint16, 1)
		buckets := sketch.BucketsFor(size)
		empty := sketches[sketch.Quantiles, *sketch.Quantiles]{empty: sketch.NewQuantiles(buckets)}
		f := &Func{
			Result: Shape{Type: result}, Partials: []Shape{{Type: format.Bytes}}, Inputs: 1, Numeric: true,
			Stored:   "quantiles" + strconv.Itoa(buckets),
			NewState: func() State { return &quantile{empty, percent} },
		}
		if args[0].holdsSketches() {
			empty.empty, f.Stored, f.Numeric = sketch.NewQuantilesUnion(), "quantilesunion", false
			return f, errors.Join(errPercent, errSize)
		}
		return f, errors.Join(errPercent, errSize, args[0].checkNumeric())
	}
}

// sketches holds a sketch for each group. It is all of a State but Add and Result.
type sketches[S any, P interface {
	*S
	AppendBytes([]byte) []byte
	MergeBytes([]byte) error
	Size() int
}] struct {
	empty  S
	groups []S
	held   int // by all of them, beyond themselves
}

func (s *sketches[S, P]) Grow(n int, _ pool.Checkpoint) {
	for len(s.groups) < n {
		s.groups = append(s.groups, s.empty)
	}
}

func (s *sketches[S, P]) Size() int { return int(unsafe.Sizeof(s.empty))*cap(s.groups) + s.held }

func (s *sketches[S, P]) Partials(dst vector.Batch) {
	var serialised []byte
	for g := range s.groups {
		serialised = P(&s.groups[g]).AppendBytes(serialised[:0])
		dst[0].Append(format.Value{Text: vector.UnsafeText(serialised)})
	}
}

func (s *sketches[S, P]) AddPartials(groups []uint32, partials vector.Batch) error {
	for i, g := range groups {
		if err := s.merge(g, partials[0].Texts[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *sketches[S, P]) merge(group uint32, serialised string) error {
	target := P(&s.groups[group])
	before := target.Size()
	err := target.MergeBytes(vector.UnsafeBytes(serialised))
	s.held += target.Size() - before
	return err
}

// addStored merges the sketches of a BYTES column. Without null handling, a null is read as empty bytes.
func (s *sketches[S, P]) addStored(groups []uint32, column *vector.Vector) error {
	for i, g := range groups {
		if column.Texts[i] == "" {
			continue
		}
		if err := s.merge(g, column.Texts[i]); err != nil {
			return fmt.Errorf("BYTES are read as serialised sketches that Gamay has made, so cast other values to STRING: %w", err)
		}
	}
	return nil
}

type cardinality struct {
	sketches[sketch.HLL, *sketch.HLL]
}

func (c *cardinality) Add(groups []uint32, inputs vector.Batch) error {
	if inputs[0].Type == format.Bytes {
		return c.addStored(groups, inputs[0])
	}
	eachHash(inputs[0], func(row int, hash uint64) {
		target := &c.groups[groups[row]]
		before := target.Size()
		target.Add(hash)
		c.held += target.Size() - before
	})
	return nil
}

func eachHash(v *vector.Vector, add func(row int, hash uint64)) {
	for i, n := range v.Ints {
		add(i, sketch.HashInt(n))
	}
	for i, f := range v.Floats {
		add(i, sketch.HashFloat(f))
	}
	for i, text := range v.Texts {
		add(i, sketch.HashText(text))
	}
}

func (c *cardinality) Result(dst *vector.Vector) error {
	if dst.Type == format.Bytes {
		c.Partials(vector.Batch{dst})
		return nil
	}
	for g := range c.groups {
		dst.Ints = append(dst.Ints, c.groups[g].Estimate())
	}
	return nil
}

type quantile struct {
	sketches[sketch.Quantiles, *sketch.Quantiles]
	percent float64
}

func (q *quantile) Add(groups []uint32, inputs vector.Batch) error {
	if inputs[0].Type == format.Bytes {
		return q.addStored(groups, inputs[0])
	}
	for i, g := range groups {
		target := &q.groups[g]
		before := target.Size()
		target.Add(floatAt(inputs[0], i))
		q.held += target.Size() - before
	}
	return nil
}

func (q *quantile) Result(dst *vector.Vector) error {
	if dst.Type == format.Bytes {
		q.Partials(vector.Batch{dst})
		return nil
	}
	for g := range q.groups {
		answer := format.Value{Float: math.NaN(), Int: math.MinInt64}
		if f, ok := q.groups[g].Percentile(q.percent); ok {
			answer.Float, answer.Int = f, nearestLong(f)
		}
		dst.Append(answer)
	}
	return nil
}

// nearestLong rounds f into the range of a LONG. As in sorting, NaN is above every number.
func nearestLong(f float64) int64 {
	if f < math.MaxInt64 {
		return int64(max(math.MinInt64, math.Round(f)))
	}
	return math.MaxInt64
}
