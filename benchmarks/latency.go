package main

import (
	"context"
	"math"
	"slices"

	"github.com/gamaydb/gamay/benchmarks/internal/answer"
	"github.com/gamaydb/gamay/benchmarks/internal/report"
	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/traffic"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// trial is the runs of one query on one engine. It ends at the first that fails.
type trial struct {
	sql     []string
	answers []answer.Rows
	// times leaves out the warm-up runs.
	times traffic.Times
	err   error
}

func (t *trial) run(ctx context.Context, engine target.Engine, sql string, timed bool) {
	if t.err != nil {
		return
	}
	var reply target.Reply
	if reply, t.err = engine.Query(ctx, sql); t.err != nil {
		return
	}
	t.sql, t.answers = append(t.sql, sql), append(t.answers, reply.Rows)
	if timed {
		t.times = append(t.times, reply.Took)
	}
}

// median is in milliseconds, and NaN for a query that failed.
func (t *trial) median() float64 {
	if t.err != nil {
		return math.NaN()
	}
	return t.times.Percentile(50)
}

// warmTrial runs a query on one engine.
func (h *harness) warmTrial(ctx context.Context, engine target.Engine, suite workload.Suite, query workload.Query) *trial {
	t := new(trial)
	for round := range h.warmups + h.runs {
		t.run(ctx, engine, suite.SQL(query, round), round >= h.warmups)
	}
	return t
}

// check reports each trial that failed, and the first answer in which each differs from the first trial.
func (h *harness) check(query workload.Query, names []string, trials ...*trial) {
	for i, t := range trials {
		if t.err != nil {
			h.problem("%s fails on %s: %v", query.Name, names[i], t.err)
		}
		for round := range min(len(t.answers), len(trials[0].answers)) {
			if difference := answer.Difference(t.sql[round], trials[0].answers[round], t.answers[round]); difference != "" {
				h.problem("%s differs between %s and %s: %s\n%s", query.Name, names[0], names[i], difference, t.sql[round])
				break
			}
		}
	}
}

func measureLatency(ctx context.Context, s *session) error {
	return s.race(ctx, "warm latency, median ms", s.warmups, s.runs, func(target.Engine) error { return nil })
}

func measureCold(ctx context.Context, s *session) error {
	restart := func(engine target.Engine) error { return engine.(target.Restartable).RestartCold(ctx) }
	return s.race(ctx, "cold latency, median ms", 0, s.coldRuns, restart)
}

// race runs each query on all engines. They take turns, so that a change in the machine's speed affects them alike.
func (s *session) race(ctx context.Context, what string, warmups, runs int, before func(target.Engine) error) error {
	var names []string
	for _, engine := range s.engines {
		names = append(names, engine.Name())
	}
	table := s.newTable(what, len(names), slices.Clone(names)...)
	for _, query := range s.suite.Queries {
		trials := make([]*trial, len(s.engines))
		for i := range trials {
			trials[i] = new(trial)
		}
		for round := range warmups + runs {
			for i, engine := range s.engines {
				if err := before(engine); err != nil {
					return err
				}
				trials[i].run(ctx, engine, s.suite.SQL(query, round), round >= warmups)
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		s.check(query, names, trials...)
		var medians []float64
		for _, t := range trials {
			medians = append(medians, t.median())
		}
		if len(medians) > 1 {
			medians = append(medians, slices.Min(medians[1:])/medians[0])
		}
		table.Add(query.Name, medians...)
	}
	if len(names) > 1 {
		table.Columns = append(table.Columns, "lead")
		table.Note("lead: the time of the fastest other engine, over that of %s.", names[0])
	}
	s.publishWithMean(table)
	return nil
}

func (s *session) publishWithMean(table *report.Table) {
	if len(table.Rows) > 1 {
		table.AddGeometricMean()
	}
	if s.suite.Name == "tpch" {
		table.Note("Derived from TPC-H, and not comparable to published TPC-H results.")
	}
	s.publish(table)
}
