package mmap

import (
	"slices"
	"testing"
)

func TestRegionsStartAsZerosAndOnlyMappedOnesHaveRoom(t *testing.T) {
	for n, want := range map[int]int{10: 10, mapFrom / 8: mapFrom / 4, hugePage / 8: hugePage / 4} {
		region := NewRegion[uint64](n, 2)
		if len(region.Words) != want || slices.Max(region.Words) != 0 {
			t.Errorf("a region of %d words has %d, the largest being %d", n, len(region.Words), slices.Max(region.Words))
		}
		region.Words[want-1] = 1
		region.Free()
		if region.Words != nil {
			t.Error("a freed region still has words")
		}
	}
}
