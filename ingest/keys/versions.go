package keys

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format/segment"
)

// VersionSearch finds the rows that have the same key as some others.
type VersionSearch struct {
	chosen *Index // has their keys, and no segment
}

// NewVersionSearch returns a search for no key.
func NewVersionSearch(rules Rules, memory Memory) *VersionSearch {
	return &VersionSearch{New(rules, memory)}
}

// Close frees the search.
func (v *VersionSearch) Close() { v.chosen.Close() }

// Choose adds the keys of the rows at some places.
func (v *VersionSearch) Choose(source segment.Source, places *roaring.Bitmap) error {
	x := v.chosen
	return x.scan(source, nil, listed(places), func([]uint32) error {
		if err := x.table.reserve(x.columns.hashes); err != nil {
			return err
		}
		for _, hash := range x.columns.hashes {
			x.table.find(hash)
		}
		return nil
	})
}

// Find returns those of some places whose rows have a chosen key.
func (v *VersionSearch) Find(source segment.Source, places *roaring.Bitmap) (*roaring.Bitmap, error) {
	x, found := v.chosen, roaring.New()
	err := x.scan(source, nil, listed(places), func(places []uint32) error {
		for i, hash := range x.columns.hashes {
			if x.table.lookup(hash) != nil {
				found.Add(places[i])
			}
		}
		return nil
	})
	return found, err
}
