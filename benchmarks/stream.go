package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/traffic"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

const (
	batchRows = 1000
	pushers   = 8
	// probeEvery is how many batches go by for each one whose freshness is measured. Probes are load too.
	probeEvery = 5
	probePause = time.Millisecond
)

func measureStream(ctx context.Context, s *session) error {
	for i, api := range s.apis {
		err := s.queryUnderStream(ctx, s.engines[i].Name(), api)
		if err := errors.Join(err, api.EndStream(context.WithoutCancel(ctx), s.suite.Table)); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) queryUnderStream(ctx context.Context, name string, api *target.API) error {
	s.cycle(ctx, api, s.duration/10) // warms up
	idle := s.cycle(ctx, api, s.duration/3)
	if err := api.BeginStream(ctx, s.suite.Table); err != nil {
		return err
	}
	stream := &stream{api: api, table: s.suite.Table}
	var pushing sync.WaitGroup
	pushing.Go(func() { stream.run(ctx, s.duration, float64(s.streamRate)) })
	busy := s.cycle(ctx, api, s.duration)
	pushing.Wait()
	if err := errors.Join(ctx.Err(), stream.verify(ctx)); err != nil {
		return err
	}
	after := s.cycle(ctx, api, s.duration/3)

	table := s.newTable("latency on "+name+" under a stream, median ms", 3, "idle", "streaming", "afterwards", "slowdown", "p99 idle", "p99 streaming")
	for i, query := range s.suite.Queries {
		if err := errors.Join(idle[i].err, busy[i].err, after[i].err); err != nil {
			s.problem("%s fails on %s: %v", query.Name, name, err)
		}
		table.Add(query.Name, idle[i].median(), busy[i].median(), after[i].median(), busy[i].median()/idle[i].median(),
			idle[i].times.Percentile(99), busy[i].times.Percentile(99))
	}
	table.Note("slowdown: streaming over idle. afterwards: the stream has stopped, and the table still has its rows.")
	s.publishWithMean(table)

	table = s.newTable("pushing to "+name+", from when a batch is due", 4, "p50 ms", "p99 ms", "p99.9 ms", "max ms", "batches", "rows/s")
	table.Add("until acknowledged", append(percentiles(stream.pushes.Times), float64(len(stream.pushes.Times)), stream.pushes.PerSecond()*batchRows)...)
	table.Add("until queryable", append(percentiles(stream.freshness), float64(len(stream.freshness)), math.NaN())...)
	s.publish(table)
	return nil
}

// cycle runs the suite's queries one after another, over and over for a time. It returns a trial for each.
func (s *session) cycle(ctx context.Context, engine target.Engine, duration time.Duration) []trial {
	began := time.Now()
	return s.cycleWhile(ctx, engine, func() bool { return time.Since(began) < duration })
}

func (s *session) cycleWhile(ctx context.Context, engine target.Engine, more func() bool) []trial {
	trials := make([]trial, len(s.suite.Queries))
	for round := 0; round == 0 || more() && ctx.Err() == nil; round++ {
		for i, query := range s.suite.Queries {
			trials[i].run(ctx, engine, s.suite.SQL(query, round), true)
			trials[i].sql, trials[i].answers = nil, nil // they change as rows arrive, so none is compared
		}
	}
	return trials
}

// stream pushes the rows that continue a loaded log.
type stream struct {
	api    *target.API
	table  *workload.Table
	pushes traffic.Result

	mutex      sync.Mutex
	freshness  traffic.Times
	probeError error
}

func (s *stream) run(ctx context.Context, duration time.Duration, rowsPerSecond float64) {
	// Times are a little out of order, so the gap keeps every new row after the table's time boundary.
	firstRow := s.table.Rows + s.table.Rows/1000 + 1
	var buffers [pushers][]byte
	var probes sync.WaitGroup
	plan := traffic.Plan{Workers: pushers, Duration: duration, Rate: rowsPerSecond / batchRows}
	s.pushes = plan.Run(ctx, func(request traffic.Request) error {
		first, lines := firstRow+request.Number*batchRows, &buffers[request.Worker]
		*lines = s.table.AppendRows((*lines)[:0], workload.JSON, first, first+batchRows)
		err := s.api.Push(ctx, s.table, *lines)
		if err == nil && request.Number%probeEvery == 0 {
			probes.Go(func() { s.probe(ctx, first+batchRows-1, request.Due) })
		}
		return err
	})
	probes.Wait()
}

// probe asks for a row until it is there.
func (s *stream) probe(ctx context.Context, row int64, due time.Time) {
	rows := s.table.Name() + " WHERE " + workload.FindLogRow(s.table, row)
	err := target.Await(ctx, probePause, func() error { return target.CheckRows(ctx, s.api, rows, 1) })
	took := time.Since(due)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.freshness, s.probeError = append(s.freshness, took), cmp.Or(s.probeError, err)
}

// verify checks that the table has gained exactly the rows that were pushed.
func (s *stream) verify(ctx context.Context) error {
	if s.pushes.Errors > 0 {
		return fmt.Errorf("%d pushes fail, first with: %w", s.pushes.Errors, s.pushes.FirstError)
	}
	want := s.table.Rows + int64(len(s.pushes.Times))*batchRows
	return errors.Join(s.probeError, target.Await(ctx, 20*time.Millisecond, func() error {
		return target.CheckRows(ctx, s.api, s.table.Name(), want)
	}))
}
