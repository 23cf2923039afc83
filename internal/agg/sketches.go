package agg

import (
	"errors"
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
		Names: []string{"distinctCountHLL"}, Signature: "x[, precision]", MinArgs: 1, MaxArgs: 2, Bind: ofHLL(8),
		Doc:     "Estimates the number of distinct values, as a LONG, with a standard error of 1.04 / √2^precision: 6.5% at the default, 8.",
		Example: Example{"distinctCountHLL(s)", "3"},
	})
	register(Definition{
		Names: []string{"distinctCountHLLPlus", "approxCountDistinct"}, Signature: "x[, precision[, sparse]]", MinArgs: 1, MaxArgs: 3, Bind: ofHLL(14),
		Doc:     "The same, by default with a precision of 14: 0.8%.",
		Example: Example{"distinctCountHLLPlus(s)", "3"},
	})
	register(Definition{
		Names: []string{"distinctCountThetaSketch"}, Signature: "x[, settings]", MinArgs: 1, MaxArgs: 2,
		Bind:    func(args []Arg) (*Func, error) { return ofHLL(14)(args[:1]) },
		Doc:     "Answered as distinctCountHLLPlus is. For set operations, use distinctCountRawThetaSketch.",
		Example: Example{"distinctCountThetaSketch(s)", "3"},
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
}

// errSketchInput keeps a column of sketches that Pinot made from being counted as if they were plain values.
var errSketchInput = errors.New("BYTES would be read as serialised sketches, which is not supported: cast them to STRING to count them")

func ofHLL(usualPrecision int) func([]Arg) (*Func, error) {
	return func(args []Arg) (*Func, error) {
		precision, err := setting(args, 1, "precision", sketch.MinPrecision, sketch.MaxPrecision, usualPrecision)
		if args[0].Type == format.Bytes {
			err = errSketchInput
		}
		return &Func{
			Result: Shape{Type: format.Long}, Partials: []Shape{{Type: format.Bytes}}, Inputs: 1, Counts: true, IgnoresRepeats: true,
			Stored:   "hll" + strconv.Itoa(precision),
			NewState: func() State { return &cardinality{sketches[sketch.HLL, *sketch.HLL]{empty: sketch.NewHLL(precision)}} },
		}, err
	}
}

func ofQuantiles(result format.Type) func([]Arg) (*Func, error) {
	return func(args []Arg) (*Func, error) {
		percent, errPercent := args[1].percent()
		size, errSize := setting(args, 2, "size", 1, math.MaxUint16, 1)
		buckets := min(max(10*size, sketch.DefaultBuckets), sketch.MaxBuckets)
		return &Func{
			Result: Shape{Type: result}, Partials: []Shape{{Type: format.Bytes}}, Inputs: 1, Numeric: true,
			Stored: "quantiles" + strconv.Itoa(buckets),
			NewState: func() State {
				return &quantile{sketches[sketch.Quantiles, *sketch.Quantiles]{empty: sketch.NewQuantiles(buckets)}, percent}
			},
		}, errors.Join(errPercent, errSize, args[0].checkNumeric())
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
		target := P(&s.groups[g])
		before := target.Size()
		if err := target.MergeBytes(vector.UnsafeBytes(partials[0].Texts[i])); err != nil {
			return err
		}
		s.held += target.Size() - before
	}
	return nil
}

type cardinality struct {
	sketches[sketch.HLL, *sketch.HLL]
}

func (c *cardinality) Add(groups []uint32, inputs vector.Batch) error {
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
	for i, g := range groups {
		target := &q.groups[g]
		before := target.Size()
		target.Add(floatAt(inputs[0], i))
		q.held += target.Size() - before
	}
	return nil
}

func (q *quantile) Result(dst *vector.Vector) error {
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
