package expr

import (
	"encoding/binary"
	"math"

	"github.com/gamaydb/gamay/format"
)

// A point is held as Pinot holds it: a byte for its kind, then x and y as big-endian doubles.
const (
	pointSize     = 1 + 8 + 8
	geographyFlag = 0x80
)

func init() {
	register("Points", Function{
		Signature: "stPoint(x, y[, geography])", Returns: "BYTES", bind: bindPoint,
		Doc:      "A point, in Pinot's encoding. Other shapes and geospatial indexes are not supported.",
		Examples: []Example{{"stPoint(1, 2)", "003ff00000000000004000000000000000"}},
	}, Function{
		Signature: "toSphericalGeography(point)", Returns: "BYTES", bind: bindToGeography,
		Doc:      "Marks a point as a longitude and a latitude.",
		Examples: []Example{{"toSphericalGeography(stPoint(1, 2)) = stPoint(1, 2, true)", "true"}},
	}, Function{
		Signature: "stX(point)", Returns: "DOUBLE", bind: coordinate(0),
		Doc:      "Its x, or longitude.",
		Examples: []Example{{"stX(stPoint(1, 2))", "1.0"}},
	}, Function{
		Signature: "stY(point)", Returns: "DOUBLE", bind: coordinate(1),
		Doc:      "Its y, or latitude.",
		Examples: []Example{{"stY(stPoint(1, 2))", "2.0"}},
	})
}

func (r *row) keepPoint(point [2]float64, geography bool) string {
	out := append(r.buffer(), byte(geographyFlag*bit(geography)))
	for _, coordinate := range point {
		out = binary.BigEndian.AppendUint64(out, math.Float64bits(coordinate))
	}
	return r.keep(out)
}

func (r *row) point(operand int) (point [2]float64) {
	encoded := r.bytes(operand)
	if len(encoded) != pointSize || encoded[0]&^geographyFlag != 0 {
		r.failf("the bytes do not hold a point")
		return point
	}
	for i := range point {
		point[i] = math.Float64frombits(binary.BigEndian.Uint64(encoded[1+8*i:]))
	}
	return point
}

func bindPoint(c *call) *Expr {
	return perRow(format.Bytes, func(r *row) string { return r.keepPoint([2]float64{r.float(0), r.float(1)}, r.int(2) != 0) },
		c.double(0), c.double(1), c.optional(2, boolValue(false)))
}

func bindToGeography(c *call) *Expr {
	return tryPerRow(format.Bytes, func(r *row) string { return r.keepPoint(r.point(0), true) }, c.as(0, format.Bytes))
}

func coordinate(axis int) func(*call) *Expr {
	return func(c *call) *Expr {
		return tryPerRow(format.Double, func(r *row) float64 { return r.point(0)[axis] }, c.as(0, format.Bytes))
	}
}
