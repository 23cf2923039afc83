package exec

import (
	"time"

	"github.com/gamaydb/gamay/engine/codec"
	"github.com/gamaydb/gamay/engine/scan"
)

// Report is what a server says of a fragment that it has run.
type Report struct {
	Stats scan.Stats
	// steps are those of the fragment, parents first, under trace.
	steps []stepReport
}

type stepReport struct {
	time                           time.Duration
	rows, scanned, memory, spilled int64
	predicates                     []scan.Predicate
}

// Code describes r to a codec.
func (r *Report) Code(c *codec.Codec) {
	r.Stats.Code(c)
	codec.List(c, &r.steps, func(c *codec.Codec, s *stepReport) {
		codec.Int(c, &s.time)
		for _, count := range []*int64{&s.rows, &s.scanned, &s.memory, &s.spilled} {
			codec.Int(c, count)
		}
		codec.List(c, &s.predicates, scan.CodePredicate)
	})
}

// fragmentSteps appends a step and those below it, down to the receiving ends of exchanges.
func fragmentSteps(steps []*Step, step *Step) []*Step {
	steps = append(steps, step)
	if _, receives := step.Operator.(*Exchange); receives {
		return steps
	}
	for _, input := range step.Inputs {
		steps = fragmentSteps(steps, input)
	}
	return steps
}

// Report describes the fragment once this node has sent its rows.
func (e *Exchange) Report(x *Execution) *Report {
	r := &Report{Stats: x.Stats}
	if !x.Settings.Trace {
		return r
	}
	for _, s := range fragmentSteps(nil, e.Input) {
		r.steps = append(r.steps, stepReport{s.Time(), s.Rows.Load(), s.Scanned, int64(s.PeakMemory), s.Spilled.Load(), s.Predicates})
	}
	return r
}

// addReport counts what a server has done into the broker's copy of the fragment.
func (e *Exchange) addReport(x *Execution, r *Report) {
	x.Stats.Add(&r.Stats)
	if len(r.steps) == 0 {
		return
	}
	steps := fragmentSteps(nil, e.Input)
	for i, s := range steps[:min(len(steps), len(r.steps))] {
		report := &r.steps[i]
		s.Rows.Add(report.rows)
		s.Spilled.Add(report.spilled)
		s.produced += report.time
		s.Scanned += report.scanned
		s.PeakMemory += int(report.memory)
		for _, p := range report.predicates {
			s.Predicates = scan.AddPredicate(s.Predicates, p)
		}
	}
}
