package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gamaydb/gamay/benchmarks/internal/target"
)

// erasedCustomer has about one row in a hundred, in every segment.
const erasedCustomer = "customer = 'customer-10'"

// measureDelete deletes one customer from a second copy of the table, and has both copies take turns at the queries.
// That copy is loaded anew each time, and dropped at the end.
func measureDelete(ctx context.Context, s *session) (err error) {
	for i, api := range s.apis {
		err = errors.Join(err, s.deleteOn(ctx, api, s.engines[i].Name()))
	}
	return err
}

func (s *session) deleteOn(ctx context.Context, api *target.API, server string) (err error) {
	erased := s.suite
	erased.Table = s.suite.Table.Copy()
	s.say("Loading %s into %s", erased.Table.Name(), server)
	defer func() { err = errors.Join(err, api.Drop(context.WithoutCancel(ctx), erased.Table)) }()
	if _, err := api.Load(ctx, erased.Table, s.suite.Table.Parts(filepath.Join(s.dir, "csv"))); err != nil {
		return err
	}
	rows, err := target.Count(ctx, api, fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE %s", s.suite.Table.Name(), erasedCustomer))
	if err != nil {
		return err
	}
	reply, err := api.Query(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s", erased.Table.Name(), erasedCustomer))
	if err != nil {
		return err
	}
	if err := target.CheckRows(ctx, api, erased.Table.Name(), erased.Table.Rows-rows); err != nil {
		return err
	}

	table := s.newTable("after a DELETE on "+server+", median ms", 3, "untouched", "at once", "after a rest", "slowdown")
	soon := make([]*trial, len(s.suite.Queries))
	for i, query := range s.suite.Queries {
		soon[i] = s.warmTrial(ctx, api, erased, query)
	}
	select {
	case <-time.After(s.idle):
	case <-ctx.Done():
	}
	for i, query := range s.suite.Queries {
		untouched, rested := new(trial), new(trial)
		for round := range s.warmups + s.runs {
			untouched.run(ctx, api, s.suite.SQL(query, round), round >= s.warmups)
			rested.run(ctx, api, erased.SQL(query, round), round >= s.warmups)
		}
		if err := errors.Join(ctx.Err(), untouched.err); err != nil {
			return err
		}
		// The same filter on the untouched table says what the answers must be.
		filtered, expected := query, new(trial)
		filtered.SQL = withoutErased(query.SQL)
		for round := range s.warmups + s.runs {
			expected.run(ctx, api, s.suite.SQL(filtered, round), false)
		}
		s.check(query, []string{"a filter", "the table at once", "the table after a rest"}, expected, soon[i], rested)
		table.Add(query.Name, untouched.median(), soon[i].median(), rested.median(), rested.median()/untouched.median())
	}
	table.Note("Deleting the %s rows of one customer took %.0f ms.", humanize.Comma(rows), float64(reply.Took)/float64(time.Millisecond))
	s.publishWithMean(table)
	return nil
}

func withoutErased(sql string) string {
	return strings.ReplaceAll(sql, "{table}", "(SELECT * FROM {table} WHERE NOT "+erasedCustomer+") AS kept")
}
