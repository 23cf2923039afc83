package physical

import (
	"slices"

	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/internal/sql"
)

// keyFilter says that a join above drops the rows whose column is not among its keys. Nulls are not among them.
type keyFilter struct {
	*exec.KeyFilter
	column logical.ID
}

// renamed returns the filters of those columns that are copies of others, for those others.
func renamed(filters []keyFilter, columns []logical.ID, values []*sql.Expr) (passed []keyFilter) {
	for _, f := range filters {
		if i := slices.Index(columns, f.column); i >= 0 && values[i].Kind == sql.Column {
			passed = append(passed, keyFilter{f.KeyFilter, values[i].ID})
		}
	}
	return passed
}

// renamedBack undoes renamed.
func renamedBack(filters []keyFilter, columns []logical.ID, values []*sql.Expr) (passed []keyFilter) {
	for _, f := range filters {
		if i := slices.IndexFunc(values, func(e *sql.Expr) bool { return e.Kind == sql.Column && e.ID == f.column }); i >= 0 {
			passed = append(passed, keyFilter{f.KeyFilter, columns[i]})
		}
	}
	return passed
}

// filtersFor returns those of the filters above a join that hold for one of its sides.
func (j *joining) filtersFor(side int, filters []keyFilter) (passed []keyFilter) {
	for _, f := range filters {
		// Without a row that it would have matched, a left row gets nulls, which the filter drops too. Under ASOF it gets another.
		if j.sides[side].columns.Has(f.column) && (side == left || j.Exprs == nil) {
			passed = append(passed, f)
		}
		if !j.dropsUnmatched(side) {
			continue
		}
		for _, key := range j.keys {
			if own, other := key.sides[side], key.sides[1-side]; key.filters() && own.Kind == sql.Column && other.Kind == sql.Column && other.ID == f.column {
				passed = append(passed, keyFilter{f.KeyFilter, own.ID})
			}
		}
	}
	return passed
}

// dropsUnmatched reports whether the rows of a side that have no match make no difference.
func (j *joining) dropsUnmatched(side int) bool {
	if side == left {
		return j.Kind == logical.Inner || j.Kind == logical.Semi
	}
	return j.Kind != logical.Full
}
