package expr

import (
	"encoding/base64"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sketch"
)

func init() {
	estimate := func(call, result string) []Example {
		return []Example{{"getThetaSketchEstimate(" + call + ")", result}}
	}
	register("Sketches", Function{
		Signature: "toThetaSketch(x)", Returns: "BYTES", bind: bindToTheta,
		Doc:      "A sketch of a value, or of the elements of an array. The aggregate distinctCountRawThetaSketch makes one of a column.",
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

func bindToTheta(c *call) *Expr {
	return perRow(format.Bytes, func(r *row) string {
		set := sketch.NewTheta(sketch.DefaultEntries)
		for v := range r.elements {
			switch v.Type.Kind() {
			case format.KindInt:
				set.Add(sketch.HashInt(v.Int))
			case format.KindFloat:
				set.Add(sketch.HashFloat(v.Float))
			default:
				set.Add(sketch.HashText(v.Text))
			}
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
