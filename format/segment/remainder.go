package segment

import "github.com/RoaringBitmap/roaring/v2"

// Remainder is the rows that DELETE has left of a sealed segment, in the form that is quickest to scan by.
// It is made once, and serves every query until more rows are deleted.
type Remainder struct {
	// Masks holds the rows of each block, or nil for a block that has lost none.
	Masks []*Mask
	Count int
	// StarTrees, if set, returns the segment's trees as they would be without the deleted rows. It never waits, and so
	// returns none while they are being built.
	StarTrees func() []StarTree
}

// NewRemainder returns the remainder that has the valid ones of a segment's rows.
func NewRemainder(valid *roaring.Bitmap, rows int) *Remainder {
	r, words := &Remainder{Masks: make([]*Mask, Blocks(rows)), Count: int(valid.GetCardinality())}, valid.ToDense()
	masks := make([]Mask, len(r.Masks))
	for block := range masks {
		mask := &masks[block]
		copy(mask[:], words[min(len(words), block*len(mask)):])
		if mask.Count() < WholeBlock(block, rows).N {
			r.Masks[block] = mask
		}
	}
	return r
}

// Has reports whether a row is left.
func (r *Remainder) Has(row uint32) bool {
	mask := r.Masks[row/BlockRows]
	return mask == nil || mask.Has(row)
}
