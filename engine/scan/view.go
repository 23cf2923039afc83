package scan

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format/segment"
)

// partRows is the rows that one step scans: a roaring container, and a fraction of a millisecond.
const partRows = 1 << 16

// view is a segment as one scan sees it. The first lane to come prepares it; after that it does not change,
// and lanes claim its parts.
type view struct {
	run      *run
	plan     *Plan
	snapshot *segment.Snapshot
	rank     int // in the order of visiting
	split    split

	prepared sync.Once
	err      error

	columns  []column // by slot
	rows     int
	from, to int      // the range of rows that can pass
	driver   lister   // lists the candidates in that range, or is nil if all are
	filters  []filter // that the candidates have to pass
	estimate int      // of the candidates
	// hidesRows says that the plan's policy keeps some of the segment's rows from the user.
	hidesRows bool
	// partials holds, if the rows are the records of a star-tree, the columns of each aggregate.
	partials [][]segment.Column

	// These say, for EXPLAIN, which filters the range and the driver stand for.
	sorted []filter
	driven filter
	meters []*meter // under trace

	partRows, parts int
	claimed         atomic.Int32
	matched         atomic.Bool
}

// guard runs read, and returns its error or the damage that cut it short.
func (v *view) guard(read func() error) (err error) {
	if damage := v.snapshot.Guard(func() { err = read() }); damage != nil {
		return v.damaged(damage)
	}
	return err
}

// damaged tells the segment's owner of damage, and returns the query's error.
func (v *view) damaged(damage error) error {
	if v.snapshot.Damaged != nil {
		v.snapshot.Damaged(damage)
	}
	return fault.New(fault.SegmentsUnavailable, "segment %s is damaged: %v", v.snapshot.Name, damage)
}

// prepare chooses the access path and cuts the work into parts. A segment that is pruned has none.
func (v *view) prepare(f *fitter) error {
	v.rows = v.snapshot.Len()
	v.from, v.to = v.split.span(v.rows)
	if v.rows == 0 {
		return nil
	}
	if some, err := f.fitPolicy(); !some {
		return err
	}
	where, err := f.fitWhere()
	if err != nil || where == verdict(false) {
		return err
	}
	if valid := v.snapshot.Valid; valid != nil && !v.scansRemainder() {
		v.filters = slices.Insert(v.filters, 0, filter(newInBitmap(valid, false, "VALID_ROWS")))
	}
	if where != verdict(true) {
		v.filters = appendConjunct(v.filters, where)
	}
	for slot := range v.columns {
		if err := v.open(slot); err != nil {
			return err
		}
	}
	if !v.useStarTree() {
		v.chooseAccess()
		v.addRemainder()
		v.addKeyFilters()
	}
	v.cut()
	return nil
}

func (v *view) cut() {
	if v.from >= v.to || v.estimate == 0 {
		return
	}
	v.partRows = partRows
	if v.driver != nil { // a listed row costs about as much as sixteen scanned ones
		v.partRows *= max(1, (v.to-v.from)/(16*v.estimate))
	}
	v.parts = (v.to-1)/v.partRows - v.from/v.partRows + 1
}

// claim returns a range of rows that no lane has had.
func (v *view) claim() (from, to int, ok bool) {
	if int(v.claimed.Load()) >= v.parts {
		return 0, 0, false
	}
	part := int(v.claimed.Add(1)) - 1
	if part >= v.parts {
		return 0, 0, false
	}
	if v.run.backwards {
		part = v.parts - 1 - part
	}
	from = (v.from/v.partRows + part) * v.partRows
	return max(from, v.from), min(from+v.partRows, v.to), true
}

// whole reports whether every row of the segment passes.
func (v *view) whole() bool {
	return v.driver == nil && len(v.filters) == 0 && v.from == 0 && v.to == v.rows
}
