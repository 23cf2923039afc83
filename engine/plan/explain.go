package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// Explanation is the answer to EXPLAIN PLAN FOR.
type Explanation struct {
	Columns []format.Field
	Rows    vector.Batch
	// These count the segments whose statistics decide the filter.
	EmptySegments, MatchAllSegments int

	verbose bool
	lastID  int
}

// Explain describes op, which has been run with Settings.Explain. Unless verbose, it shows of each scan only
// the plan that most segments share, and one that reads rows if any does.
func Explain(op Operator, verbose bool) *Explanation {
	e := &Explanation{verbose: verbose, Columns: []format.Field{
		{Name: "Operator", Type: format.String}, {Name: "Operator_Id", Type: format.Int}, {Name: "Parent_Id", Type: format.Int},
	}}
	e.Rows = vector.NewBatch(&format.Schema{Fields: e.Columns})
	if readsTable(op) {
		e.operator(op, 0)
	} else {
		e.row("BROKER_EVALUATE", 0, -1)
	}
	return e
}

func readsTable(op Operator) bool {
	c, ok := op.(*combine)
	return ok && c.from.table != nil || slices.ContainsFunc(op.inputs(), readsTable)
}

func (e *Explanation) row(text string, id, parent int) {
	e.Rows[0].Append(format.Value{Text: text})
	e.Rows[1].Append(format.Value{Int: int64(id)})
	e.Rows[2].Append(format.Value{Int: int64(parent)})
}

func (e *Explanation) add(text string, parent int) (id int) {
	e.lastID++
	e.row(text, e.lastID, parent)
	return e.lastID
}

func (e *Explanation) operator(op Operator, parent int) {
	id := e.add(op.String(), parent)
	if c, ok := op.(*combine); ok {
		e.segmentPlans(c.segmentPlans, id)
	}
	for _, input := range op.inputs() {
		e.operator(input, id)
	}
}

func (e *Explanation) segmentPlans(plans []scan.SegmentPlan, combineID int) {
	endingIn := func(step string, plan scan.SegmentPlan) int {
		if slices.ContainsFunc(plan.Steps, func(s scan.Step) bool { return s.Text == step }) {
			return plan.Segments
		}
		return 0
	}
	slices.SortStableFunc(plans, func(a, b scan.SegmentPlan) int {
		return cmp.Or(endingIn(scan.StepEmpty, a)-endingIn(scan.StepEmpty, b), b.Segments-a.Segments)
	})
	for i, plan := range plans {
		e.EmptySegments += endingIn(scan.StepEmpty, plan)
		e.MatchAllSegments += endingIn(scan.StepMatchAll, plan)
		if i > 0 && !e.verbose {
			continue
		}
		e.row(fmt.Sprintf("PLAN_START(numSegmentsForThisPlan:%d)", plan.Segments), -1, -1)
		parents := []int{combineID}
		for _, step := range plan.Steps {
			parents = parents[:min(max(step.Depth, 0)+1, len(parents))]
			parents = append(parents, e.add(step.Text, parents[len(parents)-1]))
		}
	}
}
