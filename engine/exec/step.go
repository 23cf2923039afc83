package exec

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// Step is an operator in its place in a plan. It gives the operator its own memory, and records what it did.
type Step struct {
	Operator
	Inputs []*Step
	// Fields are its columns, with what the plan knows of them besides their types.
	Fields []format.Field
	// Describe names the operator for people.
	Describe func() string

	// The rest is recorded only if Settings ask for a trace.

	Rows atomic.Int64
	// PeakMemory and Spilled are in bytes.
	PeakMemory int
	Spilled    atomic.Int64
	// Scanned counts the rows that passed the Predicates of its scans.
	Scanned    int64
	Predicates []scan.Predicate
	// Ran lists the steps that it has run. They differ from Inputs where it stopped early or changed its plan.
	Ran []*Step

	mu sync.Mutex
	// produced is the time that it took to produce its rows, and consumed the part of that which its inputs took.
	produced, consumed time.Duration
}

// Time returns what the operator itself took, on all lanes together, without its inputs or whatever takes its rows.
func (s *Step) Time() time.Duration { return max(0, s.produced-s.consumed) }

// Columns implements Operator.
func (s *Step) Columns() []format.Field { return s.Fields }

// Run implements Operator.
func (s *Step) Run(env Env, sink Sink) error {
	if err := env.Context.Err(); err != nil {
		return err
	}
	parent := env.step
	env = Env{Execution: env.Execution, Memory: env.Execution.Memory.Part(), step: s}
	defer env.Memory.Close()
	if !env.Settings.Trace && !env.Settings.Dialect.StagedReplies {
		return s.Operator.Run(env, sink)
	}
	return s.measure(env, parent, sink)
}

func (s *Step) measure(env Env, parent *Step, sink Sink) error {
	var inSink atomic.Int64
	start, work := time.Now(), env.Account.Work()
	err := s.Operator.Run(env, func(lane int, rows vector.Batch) error {
		defer func(start time.Time) { inSink.Add(int64(time.Since(start))) }(time.Now())
		s.Rows.Add(int64(rows.Len()))
		return sink(lane, rows)
	})
	took := env.Account.Work() - work - time.Duration(inSink.Load())
	s.produced += took
	s.PeakMemory = max(s.PeakMemory, env.Memory.Peak())
	if parent == nil {
		env.Roots = append(env.Roots, s)
	} else {
		parent.noteInput(s, took)
	}
	if env.Settings.Trace {
		env.trace(s.Describe(), time.Since(start), s.Rows.Load())
	}
	return err
}

func (s *Step) noteInput(input *Step, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.consumed += took
	if !slices.Contains(s.Ran, input) {
		s.Ran = append(s.Ran, input)
	}
}

// Traced is what one operator did.
type Traced struct {
	Operator string
	Summary  string
}

func (x *Execution) trace(operator string, took time.Duration, rows int64) {
	x.Trace = append(x.Trace, Traced{operator, fmt.Sprintf("timeMs=%.3f rows=%d", took.Seconds()*1000, rows)})
}
