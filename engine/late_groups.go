package engine

import (
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
)

// groupLate reports whether a value that a join would have dropped may have failed the query, and then has the next
// attempt join first.
func (q *query) groupLate(err error) bool {
	if !q.groupsEarly || q.committed() || q.execution.Context.Err() != nil {
		return false
	}
	blamesValue := func(failure *fault.Error) bool {
		return failure.Code == fault.Execution || failure.Code == fault.Overflow
	}
	if !slices.ContainsFunc(q.reply.Exceptions, blamesValue) && (err == nil || !blamesValue(fault.From(err, fault.Execution))) {
		return false
	}
	q.groupsEarly, q.groupsLate = false, true
	return true
}
