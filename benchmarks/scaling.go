package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

const growth = 10

// measureScaling compares the log with one that was kept ten times as long. Both begin with the same rows, so a query
// that is bounded in time has the same rows in range, and must give the same answer.
func measureScaling(ctx context.Context, small *session) (err error) {
	longer := small.step
	longer.suite.Table = workload.Logs(small.seed, growth*int64(small.rows), growth*int64(small.weeks))
	large, err := small.open(ctx, longer)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, large.close()) }()
	bounded, err := workload.Builtin("dashboard", small.seed, int64(small.rows), int64(small.weeks))
	if err != nil {
		return err
	}
	for i := range small.apis {
		if err := compareSizes(ctx, small, large, i, small.suite.Queries); err != nil {
			return err
		}
		if small.only != nil {
			continue
		}
		if err := compareSizes(ctx, small, large, i, bounded.Only(workload.Query.TimeBounded).Queries); err != nil {
			return err
		}
	}
	return nil
}

// compareSizes runs queries that are all bounded in time, or all scans, on one server of both sessions.
func compareSizes(ctx context.Context, small, large *session, server int, queries []workload.Query) error {
	names := []string{humanize.Comma(small.suite.Table.Rows) + " rows", humanize.Comma(large.suite.Table.Rows) + " rows"}
	kind, bounded := "scans", queries[0].TimeBounded()
	if bounded {
		kind = "time-bounded queries"
	}
	table := small.newTable(fmt.Sprintf("%s on %s, median ms", kind, small.engines[server].Name()), 2, names[0], names[1], "growth")
	for _, query := range queries {
		before := small.warmTrial(ctx, small.engines[server], small.suite, query)
		after := large.warmTrial(ctx, large.engines[server], large.suite, query)
		if err := ctx.Err(); err != nil {
			return err
		}
		if !bounded {
			after.answers = nil // a scan of more rows has another answer
		}
		small.check(query, names, before, after)
		table.Add(query.Name, before.median(), after.median(), after.median()/before.median())
	}
	if bounded {
		for i, s := range []*session{small, large} {
			day := workload.Query{SQL: "SELECT COUNT(*) FROM {table} WHERE ts >= {from} AND ts < {day_later}"}
			rows, err := target.Count(ctx, s.engines[server], s.suite.SQL(day, 0))
			if err != nil {
				return err
			}
			table.Note("A day in the table of %s holds %s.", names[i], humanize.Comma(rows))
		}
	}
	small.publishWithMean(table)
	return nil
}
