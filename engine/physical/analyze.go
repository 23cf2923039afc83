package physical

import (
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

var analysisColumns = []format.Field{
	{Name: "Operator", Type: format.String}, {Name: "Operator_Id", Type: format.Int}, {Name: "Parent_Id", Type: format.Int},
	{Name: "Time_Ms", Type: format.Double}, {Name: "Rows_In", Type: format.Long}, {Name: "Rows", Type: format.Long},
	{Name: "Memory_Bytes", Type: format.Long}, {Name: "Spilled_Bytes", Type: format.Long},
}

// analysis is the answer to EXPLAIN ANALYZE.
type analysis struct {
	rows  vector.Batch
	shown []*exec.Step
}

// Analyze describes a plan that has been run with Settings.Trace: a row for each operator, and for each predicate of a scan.
func (p *Plan) Analyze() ([]format.Field, vector.Batch) {
	a := analysis{rows: vector.NewBatch(&format.Schema{Fields: analysisColumns})}
	a.step(p.Root, 0)
	for _, root := range p.x.Roots {
		if !slices.Contains(a.shown, root) {
			a.step(root, 0)
		}
	}
	return analysisColumns, a.rows
}

// add appends a row. Counts that are not given are null.
func (a *analysis) add(text string, parent int, took time.Duration, counts ...int64) (id int) {
	id = a.rows.Len() + 1
	a.rows[0].Append(format.Value{Text: text})
	a.rows[1].Append(format.Value{Int: int64(id)})
	a.rows[2].Append(format.Value{Int: int64(parent)})
	a.rows[3].Append(format.Value{Float: float64(took.Microseconds()) / 1000})
	for i, v := range a.rows[4:] {
		if i < len(counts) {
			v.Append(format.Value{Int: counts[i]})
		} else {
			v.Append(format.Value{Null: true})
		}
	}
	return id
}

func (a *analysis) step(step *exec.Step, parent int) {
	if slices.Contains(a.shown, step) {
		a.add(a.name(step)+" as above", parent, 0)
		return
	}
	a.shown = append(a.shown, step)
	inputs, took, rowsIn := slices.Clone(step.Inputs), step.Time(), step.Scanned
	for _, other := range step.Ran {
		if !slices.Contains(inputs, other) {
			inputs = append(inputs, other)
		}
	}
	for _, input := range inputs {
		rowsIn += input.Rows.Load()
	}
	for _, p := range step.Predicates {
		took -= time.Duration(p.Nanos)
	}
	id := a.add(a.name(step), parent, max(took, 0), rowsIn, step.Rows.Load(), int64(step.PeakMemory), step.Spilled.Load())
	for _, p := range step.Predicates {
		a.add(p.Text, id, time.Duration(p.Nanos), p.Tested, p.Passed)
	}
	for _, input := range inputs {
		a.step(input, id)
	}
}

// name adds the table to the name of a scan, since no plan of its segments follows.
func (a *analysis) name(step *exec.Step) string {
	name := step.Describe()
	if scan, ok := step.Operator.(*exec.Scan); ok && !strings.HasSuffix(name, ")") {
		return name + "(table:" + scan.Plan.Table + ")"
	}
	return name
}
