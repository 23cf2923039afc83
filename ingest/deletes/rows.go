package deletes

import (
	"github.com/RoaringBitmap/roaring/v2"
	"github.com/bits-and-blooms/bitset"

	"github.com/gamaydb/gamay/index"
)

// Remaining returns the places in a file of the rows that are not deleted. It is nil, for all, if deleted is.
func Remaining(deleted *roaring.Bitmap, file *index.Segment) (*roaring.Bitmap, error) {
	if deleted == nil {
		return nil, nil
	}
	order, err := file.ArrivalOrder()
	if err != nil {
		return nil, err
	}
	return roaring.Flip(Places(deleted, order), 0, uint64(file.Source().Len())), nil
}

// Places returns where some rows lie in a file with the given order of arrival. It may be rows itself.
func Places(rows *roaring.Bitmap, order []uint32) *roaring.Bitmap {
	if order == nil {
		return rows
	}
	listed, places := bitset.From(rows.ToDense()), bitset.New(uint(len(order)))
	for place, row := range order {
		if listed.Test(uint(row)) {
			places.Set(uint(place))
		}
	}
	return roaring.FromDense(places.Words(), false)
}

// Rows undoes Places.
func Rows(places *roaring.Bitmap, order []uint32) *roaring.Bitmap {
	if order == nil {
		return places
	}
	rows := bitset.New(uint(len(order)))
	for place := range roaring.Values(places) {
		rows.Set(uint(order[place]))
	}
	return roaring.FromDense(rows.Words(), false)
}
