package exec

import (
	"fmt"
	"sync/atomic"
	"time"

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

	Rows atomic.Int64
	// Elapsed runs from its start to its end, and so includes its inputs and whatever takes its rows.
	Elapsed time.Duration
	// PeakMemory and Spilled are in bytes.
	PeakMemory int
	Spilled    atomic.Int64
}

// Columns implements Operator.
func (s *Step) Columns() []format.Field { return s.Fields }

// Run implements Operator.
func (s *Step) Run(env Env, sink Sink) error {
	if err := env.Context.Err(); err != nil {
		return err
	}
	env = Env{Execution: env.Execution, Memory: env.Execution.Memory.Part(), step: s}
	defer env.Memory.Close()
	if !env.Settings.Trace {
		return s.Operator.Run(env, sink)
	}
	start := time.Now()
	err := s.Operator.Run(env, func(lane int, rows vector.Batch) error {
		s.Rows.Add(int64(rows.Len()))
		return sink(lane, rows)
	})
	s.Elapsed, s.PeakMemory = time.Since(start), env.Memory.Peak()
	env.trace(s.Describe(), s.Elapsed, s.Rows.Load())
	return err
}

// Traced is what one operator did.
type Traced struct {
	Operator string
	Summary  string
}

func (x *Execution) trace(operator string, took time.Duration, rows int64) {
	x.Trace = append(x.Trace, Traced{operator, fmt.Sprintf("timeMs=%.3f rows=%d", took.Seconds()*1000, rows)})
}
