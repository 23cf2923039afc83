package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// onNewServer runs a measure on a server whose folder is empty.
func (s *session) onNewServer(ctx context.Context, run func(*target.Server) error) error {
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(s.dir, s.measure.name+"-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	server, err := target.StartServer(ctx, s.binary, dir, s.serveFlags)
	if err != nil {
		return err
	}
	return errors.Join(run(server), server.Close())
}

// measureMerges loads the dashboard's table in many small segments, twice: to be left alone, and to be optimized.
func measureMerges(ctx context.Context, s *session) (err error) {
	if s.suite, err = workload.Builtin("dashboard", s.seed, int64(s.rows), int64(s.weeks)); err != nil {
		return err
	}
	if err := s.onNewServer(ctx, func(server *target.Server) error { return s.awaitMerges(ctx, server) }); err != nil {
		return err
	}
	return s.onNewServer(ctx, func(server *target.Server) error { return s.queryUnderMerge(ctx, server) })
}

func (s *session) loadInPieces(ctx context.Context, server *target.Server, segments int64, settle string) error {
	table := s.suite.Table
	s.say("Loading %s in %d segments", table.Name(), segments)
	err := server.CreateOffline(ctx, table, settle)
	for _, part := range table.PartsOf(s.dir, (table.Rows+segments-1)/segments) {
		if err == nil {
			err = server.Upload(ctx, table, part)
		}
	}
	return err
}

const (
	handful      = 20
	mergeTimeout = 10 * time.Minute
)

func (s *session) awaitMerges(ctx context.Context, server *target.Server) error {
	table := s.suite.Table
	if err := s.loadInPieces(ctx, server, int64(s.segments), s.settle); err != nil {
		return err
	}
	loaded, left := time.Now(), int(s.segments)
	for left > min(handful, int(s.segments)/2) && time.Since(loaded) < mergeTimeout {
		time.Sleep(100 * time.Millisecond)
		var err error
		if left, err = server.Segments(ctx, table); err != nil {
			return err
		}
	}
	if left > handful {
		s.problem("%d segments are left after %v", left, mergeTimeout)
	}
	took := time.Since(loaded)
	rewritten, err := server.RowsRewritten(ctx, table)
	figures := s.newTable("small segments, with no command", 2, "loaded", "left", "seconds after the last", "times a row was rewritten")
	figures.Add("segments", float64(s.segments), float64(left), took.Seconds(), float64(rewritten)/float64(table.Rows))
	s.publish(figures)
	return errors.Join(err, target.CheckRows(ctx, server, table.Name(), table.Rows))
}

// queryUnderMerge has few enough segments for a merge to be mostly reading and writing rows.
func (s *session) queryUnderMerge(ctx context.Context, server *target.Server) error {
	const rowsPerSegment = 100_000
	if err := s.loadInPieces(ctx, server, max(2, s.suite.Table.Rows/rowsPerSegment), "1d"); err != nil {
		return err
	}
	s.cycle(ctx, server, s.duration/10) // warms up
	before := s.cycle(ctx, server, s.duration/3)
	began, optimized := time.Now(), make(chan error, 1)
	go func() {
		_, err := server.Query(ctx, "OPTIMIZE TABLE "+s.suite.Table.Name())
		optimized <- err
	}()
	during := s.cycleWhile(ctx, server, func() bool { return len(optimized) == 0 })
	took := time.Since(began)
	if err := <-optimized; err != nil {
		return err
	}
	after := s.cycle(ctx, server, s.duration/3)

	table := s.newTable("latency under a merge, median ms", 3, "before", "merging", "afterwards", "slowdown", "p99 before", "p99 merging")
	for i, query := range s.suite.Queries {
		if err := errors.Join(before[i].err, during[i].err, after[i].err); err != nil {
			s.problem("%s fails: %v", query.Name, err)
		}
		table.Add(query.Name, before[i].median(), during[i].median(), after[i].median(), during[i].median()/before[i].median(),
			before[i].times.Percentile(99), during[i].times.Percentile(99))
	}
	table.Note("slowdown: merging over before. OPTIMIZE TABLE took %.1f s.", took.Seconds())
	s.publishWithMean(table)
	return target.CheckRows(ctx, server, s.suite.Table.Name(), s.suite.Table.Rows)
}

const (
	churnKeys    = 1000
	churnPause   = 100 * time.Millisecond
	churnPeriods = 10
)

// measureChurn updates the same keys over and over, and watches the server's whole folder.
func measureChurn(ctx context.Context, s *session) error {
	return s.onNewServer(ctx, func(server *target.Server) error {
		keys := workload.Keys(churnKeys)
		if err := server.CreateStream(ctx, keys, "id", s.settle); err != nil {
			return err
		}
		table := s.newTable("disk use while 1,000 keys are updated", 1, "most MB", "updates so far", "rows stored", "segments")
		lines, updates := keys.AppendRows(nil, workload.JSON, 0, churnKeys), 0
		for period, began := 1, time.Now(); period <= churnPeriods; period++ {
			end, most := s.churnFor*time.Duration(period)/churnPeriods, server.DiskUse()
			for ; updates == 0 || time.Since(began) < end; updates += churnKeys {
				if err := server.Push(ctx, keys, lines); err != nil { // a tie goes to the later row
					return err
				}
				time.Sleep(churnPause)
				most = max(most, server.DiskUse())
			}
			stored, err := target.Count(ctx, server, "SET skipUpsert = true; SELECT COUNT(*) FROM "+keys.Name())
			segments, failure := server.Segments(ctx, keys)
			if err := errors.Join(err, failure); err != nil {
				return err
			}
			table.Add(fmt.Sprint("until ", end), float64(most)/megabyte, float64(updates), float64(stored), float64(segments))
		}
		table.Note("The folder has the deep store with its trash, the server's copies, the push log and the metadata.")
		s.publish(table)
		return target.Await(ctx, churnPause, func() error { return target.CheckRows(ctx, server, keys.Name(), churnKeys) })
	})
}
