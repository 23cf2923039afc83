package keys

import (
	"github.com/RoaringBitmap/roaring/v2"
	"github.com/bits-and-blooms/bitset"

	"github.com/gamaydb/gamay/format/segment"
)

// Rows gives a segment's rows as they stand.
type Rows interface{ Source() segment.Source }

// Segment is a segment as an Index takes it.
type Segment struct {
	Sequence int
	Rows     Rows
	// Order is the segment's ArrivalOrder, and nil for one that is consuming.
	Order  []uint32
	Expiry Expiry
	// Erased, which may be nil, is the rows that Undelete leaves dead whatever else is known of them.
	Erased *roaring.Bitmap
}

// part is one segment's share of an Index.
//
// Queries see a row that is visible, and the index has an entry for a row that is tracked. A key's newest row is both.
// A row that deletes its key is only tracked, one whose key has expired is only visible, and a dead one is neither.
type part struct {
	sequence int
	rows     Rows
	len      int
	digest   uint64 // of the rows applied, for Matches
	// position gives the place in rows of each row by order of arrival. It is empty if the two are the same.
	position         array[uint32]
	visible, tracked bitset.BitSet   // by place
	valid            *roaring.Bitmap // visible, as queries take it
	changed          bool            // since valid was made
}

func (x *Index) newPart(s Segment) (*part, error) {
	position, err := x.invert(s.Order)
	return &part{sequence: s.Sequence, rows: s.Rows, position: position, changed: true}, err
}

func (x *Index) invert(order []uint32) (position array[uint32], err error) {
	if len(order) == 0 {
		return position, nil
	}
	if position, err = allocate[uint32](x.memory, len(order), 1); err != nil {
		return position, err
	}
	for place, row := range order {
		position.Words[row] = uint32(place)
	}
	return position, nil
}

func (p *part) place(row uint32) uint {
	if p.position.Words != nil {
		return uint(p.position.Words[row])
	}
	return uint(row)
}

// byArrival returns the rows, by order of arrival, whose places are marked.
func (p *part) byArrival(marks *bitset.BitSet) *roaring.Bitmap {
	if p.position.Words != nil {
		places := marks
		marks = bitset.New(uint(p.len))
		for row := range uint32(p.len) {
			marks.SetTo(uint(row), places.Test(p.place(row)))
		}
	}
	return roaring.FromDense(marks.Words(), true)
}
