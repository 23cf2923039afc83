package scan

import (
	"math/rand/v2"
	"testing"

	"github.com/gamaydb/gamay/format/segment"
)

func TestSqueezeAndSpreadMoveEachBit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var byRow, places, packed segment.Mask
		share, density, position := 1.2*r.Float64(), 1.2*r.Float64(), uint32(0)
		for row := range uint32(segment.BlockRows) {
			if r.Float64() < density {
				byRow.Set(row)
			}
			if r.Float64() >= share {
				continue
			}
			places.Set(row)
			if byRow.Has(row) {
				packed.Set(position)
			}
			position++
		}
		if got := squeeze(&byRow, &places); got != packed {
			t.Fatalf("squeezing %x by %x gives %x", byRow, places, got)
		}
		byRow.And(&places)
		if got := spread(&packed, &places); got != byRow {
			t.Fatalf("spreading %x by %x gives %x", packed, places, got)
		}
	}
}
