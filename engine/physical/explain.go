package physical

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/logical"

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

	builder *builder
	shown   []*exec.Step
	verbose bool
	lastID  int
}

// Explain describes a plan that has been run with Settings.Explain. Unless verbose, it shows of each scan only
// the plan that most segments share, and one that reads rows if any does.
func (p *Plan) Explain(verbose bool) *Explanation {
	e := &Explanation{builder: p.builder, verbose: verbose, Columns: []format.Field{
		{Name: "Operator", Type: format.String}, {Name: "Operator_Id", Type: format.Int}, {Name: "Parent_Id", Type: format.Int},
	}}
	e.Rows = vector.NewBatch(&format.Schema{Fields: e.Columns})
	if e.readsTable() {
		e.step(p.Root, 0)
	} else {
		e.row("BROKER_EVALUATE", 0, -1)
	}
	return e
}

func (e *Explanation) readsTable() bool {
	for step := range e.builder.nodes {
		if _, ok := step.Operator.(*exec.Scan); ok {
			return true
		}
	}
	return false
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

func (e *Explanation) step(step *exec.Step, parent int) {
	reduce, step := e.builder.reduce(step)
	if parent == 0 || reduce != "BROKER_REDUCE()" {
		parent = e.add(reduce, parent)
	}
	if n := e.builder.nodes[step]; len(step.Inputs) > 0 && n != nil && (n.Op == logical.Sort || n.Op == logical.Filter) {
		e.step(step, parent)
		return
	}
	id := e.add(step.Describe(), parent)
	if scan, ok := step.Operator.(*exec.Scan); ok {
		e.segmentPlans(scan.SegmentPlans, id)
	}
	if slices.Contains(e.shown, step) { // a shared one
		return
	}
	e.shown = append(e.shown, step)
	for _, input := range step.Inputs {
		e.step(input, id)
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
