package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gamaydb/gamay/benchmarks/internal/target"
)

// minAllowed keeps a run from hanging. With much less, the server does nothing but read its own code from disk.
const minAllowed = 32 * megabyte

// measureLimit runs the suite without a limit, and then in a cgroup that has a quarter of the table's size.
func measureLimit(ctx context.Context, s *session) (err error) {
	size, err := s.server.Size(ctx, s.suite.Table)
	if err != nil {
		return err
	}
	allowed := cmp.Or(int64(s.resident), size/4)
	if allowed < minAllowed {
		return fmt.Errorf("%d MB of memory is too little for the server's own code, which needs %d: raise --rows or --resident",
			allowed/megabyte, minAllowed/megabyte)
	}
	cgroup, err := target.NewCgroup(s.cgroup, allowed)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.server.Close(), cgroup.Close()) }()
	var free []*trial
	for _, query := range s.suite.Queries {
		free = append(free, s.warmTrial(ctx, s.server, s.suite, query))
	}
	if err := s.server.RestartWithin(ctx, cgroup); err != nil {
		return err
	}

	table := s.newTable("latency under a memory limit, median ms", 2, "no limit", "limit", "slowdown")
	for i, query := range s.suite.Queries {
		limited := s.warmTrial(ctx, s.server, s.suite, query)
		if err := ctx.Err(); err != nil {
			return err
		}
		s.check(query, []string{"a server without a limit", "one under the limit"}, free[i], limited)
		table.Add(query.Name, free[i].median(), limited.median(), limited.median()/free[i].median())
		if s.server.Crashed() != nil {
			break
		}
	}
	s.publishWithMean(table)

	memory, err := s.server.Memory(ctx)
	if err != nil {
		memory.PeakResident = math.NaN()
	}
	table = s.newTable("memory under the limit", 1, "MB")
	table.Add("table on disk", float64(size)/megabyte)
	table.Add("allowed", float64(allowed)/megabyte)
	table.Add("peak of the cgroup, page cache included", cgroup.Peak()/megabyte)
	table.Add("peak resident, mappings included", memory.PeakResident/megabyte)
	s.publish(table)
	if s.server.Crashed() != nil {
		return nil // closing the server reports it
	}
	return err
}
