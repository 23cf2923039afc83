package expr

import (
	"encoding/base64"
	"math"
	"math/bits"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sketch"
)

func init() {
	estimate := func(call, result string) []Example {
		return []Example{{"getThetaSketchEstimate(" + call + ")", result}}
	}
	register("Sketches", Function{
		Signature: "toHLL(x[, precision])", Returns: "BYTES", bind: bindToHLL,
		Doc:      "A sketch of a value, or of the elements of an array, which distinctCountHLL merges. The precision is 12 by default.",
		Examples: []Example{{"toHLL(ARRAY['a', 'a']) = toHLL('a')", "true"}},
	}, Function{
		Signature: "toPercentileSketch(x[, size])", Returns: "BYTES", bind: bindToQuantiles,
		Doc:      "A sketch of a number, or of the elements of an array, which percentileTDigest and its like merge.",
		Examples: []Example{{"toPercentileSketch(0)", "030080080001"}},
	}, Function{
		Signature: "toThetaSketch(x[, logEntries])", Returns: "BYTES", bind: bindToTheta,
		Doc:      "A sketch of a value, or of the elements of an array, that keeps up to 2^logEntries of them: 4,096 by default.",
		Examples: estimate("toThetaSketch('a')", "1"),
	}, Function{
		Signature: "getThetaSketchEstimate(sketch)", Returns: "LONG", bind: bindThetaEstimate,
		Doc:      "Estimates the number of distinct values in a sketch.",
		Examples: estimate("toThetaSketch(ARRAY[1, 2, 1])", "2"),
	}, Function{
		Signature: "thetaSketchUnion(a, b, ...)", Returns: "BYTES", bind: ofThetas((*sketch.Theta).Union),
		Doc:      "A sketch of the values that are in any.",
		Examples: estimate("thetaSketchUnion(toThetaSketch(1), toThetaSketch(2))", "2"),
	}, Function{
		Signature: "thetaSketchIntersect(a, b, ...)", Returns: "BYTES", bind: ofThetas((*sketch.Theta).Intersect),
		Doc:      "A sketch of the values that are in all.",
		Examples: estimate("thetaSketchIntersect(toThetaSketch(1), toThetaSketch(2))", "0"),
	}, Function{
		Signature: "thetaSketchDiff(a, b)", Returns: "BYTES", bind: ofThetas((*sketch.Theta).Subtract),
		Doc:      "A sketch of the values that are in a but not in b.",
		Examples: estimate("thetaSketchDiff(toThetaSketch(ARRAY[1, 2]), toThetaSketch(2))", "1"),
	})
}

// sketchSetting returns the second argument, a constant within bounds, or absent if it is left out.
func (c *call) sketchSetting(what string, low, high, absent int) int {
	if !c.has(1) {
		return absent
	}
	n := c.fixed(1, format.Long).Int
	if n < int64(low) || n > int64(high) {
		c.failf("the %s must be from %d to %d", what, low, high)
		return absent
	}
	return int(n)
}

func bindToHLL(c *call) *Expr {
	precision := c.sketchSetting("precision", sketch.MinPrecision, sketch.MaxPrecision, sketch.StoredPrecision)
	return perRow(format.Bytes, func(r *row) string {
		set := sketch.NewHLL(precision)
		for v := range r.elements {
			set.Add(sketch.Hash(v))
		}
		return r.keep(set.AppendBytes(r.buffer()))
	}, c.args[0])
}

func bindToQuantiles(c *call) *Expr {
	buckets := sketch.BucketsFor(c.sketchSetting("size", 1, math.MaxUint16, 1))
	return perRow(format.Bytes, func(r *row) string {
		numbers := sketch.NewQuantiles(buckets)
		for v := range r.elements {
			numbers.Add(v.Float)
		}
		return r.keep(numbers.AppendBytes(r.buffer()))
	}, c.convert(c.args[0], format.Double))
}

func bindToTheta(c *call) *Expr {
	log2 := func(n uint) int { return bits.Len(n) - 1 }
	entries := 1 << c.sketchSetting("logarithm of the entries", log2(sketch.MinEntries), log2(sketch.MaxEntries), log2(sketch.DefaultEntries))
	return perRow(format.Bytes, func(r *row) string {
		set := sketch.NewTheta(entries)
		for v := range r.elements {
			set.Add(sketch.Hash(v))
		}
		return r.keep(set.AppendBytes(r.buffer()))
	}, c.args[0])
}

// thetas returns the arguments, which have to be sketches.
func (c *call) thetas() []*Expr {
	for i, e := range c.allSingle() {
		if e.Type != format.Bytes && e.Type != format.String {
			c.failf("argument %d must be a sketch, as BYTES or as base64 text", i+1)
		}
	}
	return c.args
}

func (r *row) theta(operand int) *sketch.Theta {
	data := vector.UnsafeBytes(r.text(operand))
	if r.args[operand].Type == format.String {
		data, _ = base64.StdEncoding.DecodeString(r.text(operand)) // what is no base64 is no sketch either
	}
	set, err := sketch.ParseTheta(data)
	r.check(err)
	return &set
}

func bindThetaEstimate(c *call) *Expr {
	return tryPerRow(format.Long, func(r *row) int64 { return r.theta(0).Estimate() }, c.thetas()...)
}

func ofThetas(operate func(a, b *sketch.Theta)) func(*call) *Expr {
	return func(c *call) *Expr {
		return tryPerRow(format.Bytes, func(r *row) string {
			set := r.theta(0)
			for operand := 1; operand < len(r.args); operand++ {
				operate(set, r.theta(operand))
			}
			return r.keep(set.AppendBytes(r.buffer()))
		}, c.thetas()...)
	}
}
