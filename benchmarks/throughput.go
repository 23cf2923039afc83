package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"time"

	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/traffic"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// distinctRequests are encoded beforehand, and sent in a circle.
const distinctRequests = 50_000

func measureThroughput(ctx context.Context, s *session) error {
	// Idle threads of the client would spin on cores that the server needs.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(1, runtime.NumCPU()/4)))
	if s.suite.Name == "dashboard" && s.only == nil {
		s.suite = s.suite.Named(workload.PointQuery)
	}
	for i, api := range s.apis {
		if err := s.flood(ctx, s.engines[i].Name(), api); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) flood(ctx context.Context, name string, api *target.API) error {
	queries := s.suite.Queries
	requests := make([][]byte, distinctRequests)
	for i := range requests {
		requests[i] = api.EncodeQuery(s.suite.SQL(queries[i%len(queries)], i))
	}
	connections := make([]*target.Connection, s.connections)
	for i := range connections {
		connection, err := api.Connect()
		if err != nil {
			return err
		}
		defer connection.Close()
		connections[i] = connection
	}
	what := fmt.Sprintf("%d queries in turn", len(queries))
	if len(queries) == 1 {
		what = queries[0].Name
	}
	send := func(request traffic.Request) error {
		hasRows, err := connections[request.Worker].Send(requests[request.Number%distinctRequests])
		if err == nil && !hasRows && what == workload.PointQuery {
			return errors.New("no rows for a user who has some")
		}
		return err
	}

	table := s.newTable(fmt.Sprintf("%s on %s over %d connections", what, name, s.connections), 4,
		"p50 ms", "p99 ms", "p99.9 ms", "max ms", "queries/s", "errors", "client µs/query")
	runLoop := func(label string, rate count) {
		spent := processorTime()
		result := traffic.Plan{Workers: s.connections, Duration: s.duration, Rate: float64(rate)}.Run(ctx, send)
		spent = processorTime() - spent
		table.Add(label, append(percentiles(result.Times), result.PerSecond(), float64(result.Errors),
			float64(spent.Microseconds())/float64(len(result.Times)))...)
		if result.Errors > 0 {
			s.problem("%s on %s, %s: %d fail, first with: %v", what, name, label, result.Errors, result.FirstError)
		}
	}
	traffic.Plan{Workers: s.connections, Duration: s.duration / 5}.Run(ctx, send) // warms up
	runLoop("closed loop", 0)
	if s.rate > 0 {
		runLoop(fmt.Sprintf("open loop at %s/s", &s.rate), s.rate)
	}
	s.publish(table)
	return nil
}

// percentiles returns p50, p99, p99.9 and the maximum.
func percentiles(times traffic.Times) []float64 {
	return []float64{times.Percentile(50), times.Percentile(99), times.Percentile(99.9), times.Percentile(100)}
}

// processorTime returns what this process has used.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for other arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
