package engine

import (
	"testing"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index"
	sealedfile "github.com/gamaydb/gamay/index/sealed"
)

// remainderOf returns the valid rows of a snapshot as a server keeps them, with star-trees if it has any.
func remainderOf(t testing.TB, s segment.Snapshot, options index.Options) *segment.Remainder {
	left := segment.NewRemainder(s.Valid, s.Len())
	if file, ok := s.Source.(*sealedfile.Segment); ok {
		trees, err := file.StarTreesOf(t.Context(), s.Valid.ToArray(), options.StarTrees)
		if err != nil {
			t.Fatal(err)
		}
		left.StarTrees = func() []segment.StarTree { return trees }
	}
	return left
}
