package mutable

import (
	"slices"
	"sync/atomic"
)

// flags holds a 1 or a 0 for each row or element. It takes no room, and no time, until it is first needed.
type flags struct {
	numbers
	// kept is set before the rows that need it are published, and after the flags of all earlier ones are written.
	kept atomic.Bool
}

// add appends n flags to the first ones. set has one for each, or is empty. needed starts keeping them, as does a
// flag that is set.
func (f *flags) add(first, n int, set []bool, needed bool) {
	if !f.kept.Load() {
		if !needed && !slices.Contains(set, true) {
			return
		}
		f.appendEach(first, func(int) int64 { return 0 })
		defer f.kept.Store(true)
	}
	f.appendEach(n, func(i int) int64 {
		if len(set) > 0 && set[i] {
			return 1
		}
		return 0
	})
}
