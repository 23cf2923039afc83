package scan

import (
	"cmp"
	"errors"
)

// ManyGroups says that a scan has given up, since its rows are grouped sooner by partitioning them.
type ManyGroups struct {
	// Packing, unless it is nil, makes that quicker still.
	Packing *Packing
}

func (*ManyGroups) Error() string { return "the groups are too many for the cache" }

const (
	// cachedGroupBytes is the size from which a lane's hash tables wait for memory on every row.
	cachedGroupBytes = 8 << 20
	// maxWastedShare is how much of the work, 1 in so many, is worth doing again.
	maxWastedShare = 5
)

// checkGrowth gives up on tables that are still growing quickly, with most rows yet to come.
func (a *aggregator) checkGrowth() error {
	const bytesPerRow = 8 // that a table gains if a good part of the rows are new to it
	if !a.run.FewGroups || a.table != a.hashed || a.outgrewCache {
		return nil
	}
	size := a.hashed.Size()
	a.outgrewCache = size > cachedGroupBytes
	if !a.outgrewCache || int64(size) < bytesPerRow*a.stats.Docs {
		return nil
	}
	// The memo hashes only what is new, which is little if its codes are few or have been repeating.
	fewCodes := len(a.memo.computed)+len(a.memo.steady.keys) == 0 && 4*len(a.memo.groups) <= a.view.estimate
	if a.memo.usable && (fewCodes || size < 4*bytesPerRow*int(a.stats.Docs)) {
		return nil
	}
	if done, all := a.run.progress(); done*maxWastedShare > all {
		return nil
	}
	return new(ManyGroups)
}

// advise adds a packing to the error of a grouped scan that has given up.
func (r *run) advise(gaveUp error) (err error) {
	many, ok := errors.AsType[*ManyGroups](gaveUp)
	if ok && r.plan.Grouped {
		many.Packing, err = r.packKeys()
	}
	return cmp.Or(err, gaveUp)
}

// progress returns about how many rows lanes have claimed, and how many there are.
func (r *run) progress() (done, all int) {
	for i := range r.views {
		v := &r.views[i]
		done, all = done+min(int(v.claimed.Load())*partRows, v.snapshot.Len()), all+v.snapshot.Len()
	}
	return done, all
}
