package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// The table of the measure tiers.
const (
	tierWeeks, coldWeeks = 10, 9
	segmentsPerWeek      = 2
)

const tierQueries = `
-- recent_customers
SELECT customer, SUM(bytes_out) AS sent FROM {table} WHERE ts >= {recent} GROUP BY customer ORDER BY sent DESC, customer LIMIT 20

-- recent_customer_hours
SELECT DATETRUNC('hour', ts) AS bucket, COUNT(*), MAX(duration_ms) FROM {table} WHERE ts >= {recent} AND customer = '{customer}'
GROUP BY bucket ORDER BY bucket LIMIT 200

-- latest_rows
SELECT ts, trace_id, service FROM {table} ORDER BY ts DESC, trace_id LIMIT 20

-- count_and_range
SELECT COUNT(*), MIN(ts), MAX(ts) FROM {table}

-- old_day
SELECT site, COUNT(*), SUM(bytes_out) FROM {table} WHERE ts >= {old} AND ts < {old} + 86400000 GROUP BY site ORDER BY site LIMIT 20

-- all_weeks
SET timeoutMs = 600000; SELECT service, COUNT(*), SUM(bytes_out) FROM {table} GROUP BY service ORDER BY service LIMIT 50
`

// measureTiers runs queries on a table that lies on disk, and again once its first weeks lie only in the deep store.
func measureTiers(ctx context.Context, s *session) (err error) {
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(s.dir, "tiers-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	const segments = tierWeeks * segmentsPerWeek
	segmentRows := max(1, int64(s.rows)/segments)
	logs := workload.Logs(s.seed, segments*segmentRows, tierWeeks)
	size, err := s.loadTiers(ctx, dir, logs, logs.PartsOf(dir, segmentRows))
	if err != nil {
		return err
	}
	cache := size / 5
	server, err := target.StartServer(ctx, s.binary, dir, append(slices.Clone(s.serveFlags), fmt.Sprint("--cold-cache=", cache)))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Drop(ctx, logs), server.Close()) }()

	recent := workload.LogWeek(coldWeeks).Add(time.Hour)
	millis := func(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }
	queries := strings.NewReplacer("{recent}", millis(recent), "{old}", millis(workload.LogWeek(2).Add(time.Hour))).Replace(tierQueries)
	s.suite.Table, s.suite.Queries = logs, workload.ParseQueries(queries)
	var onDisk []*trial
	for _, query := range s.suite.Queries {
		onDisk = append(onDisk, s.warmTrial(ctx, server, s.suite, query))
	}
	if err := server.Cool(ctx, logs, recent, coldWeeks*segmentsPerWeek); err != nil {
		return err
	}
	peak := watchColdBytes(server)
	s.compareTiers(ctx, server, onDisk)
	return s.publishTierDisk(server, size, cache, peak())
}

// loadTiers loads the table into a server's folder, and returns its size.
func (s *session) loadTiers(ctx context.Context, dir string, table *workload.Table, parts []workload.Part) (size int64, err error) {
	server, err := target.StartServer(ctx, s.binary, dir, s.serveFlags)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	s.say("Loading %s into %s", table.Name(), server.Name())
	if err := server.LoadNamed(ctx, table, parts); err != nil {
		return 0, err
	}
	return server.Size(ctx, table)
}

func (s *session) compareTiers(ctx context.Context, server *target.Server, onDisk []*trial) {
	table := s.newTable("latency with 90% cold, ms", 3, "on disk", "cold, first run", "cold, median", "slowdown")
	for i, query := range s.suite.Queries {
		first := new(trial)
		first.run(ctx, server, s.suite.SQL(query, 0), true)
		later := s.warmTrial(ctx, server, s.suite, query)
		s.check(query, []string{"a table on disk", "its first run when cold", "a later one"}, onDisk[i], first, later)
		table.Add(query.Name, onDisk[i].median(), first.median(), later.median(), later.median()/onDisk[i].median())
	}
	s.publish(table)
}

// watchColdBytes samples the size of a server's cache until peak is called, which returns the largest.
func watchColdBytes(server *target.Server) (peak func() int64) {
	stop, largest := make(chan struct{}), make(chan int64)
	go func() {
		var seen int64
		for {
			select {
			case <-stop:
				largest <- seen
				return
			case <-time.After(20 * time.Millisecond):
				cold, _, _ := server.SegmentBytes() // the last reading reports a failure
				seen = max(seen, cold)
			}
		}
	}()
	return func() int64 {
		close(stop)
		return <-largest
	}
}

func (s *session) publishTierDisk(server *target.Server, size, cache, peak int64) error {
	cold, hot, err := server.SegmentBytes()
	peak = max(peak, cold)
	if peak > cache {
		s.problem("the cache of %d bytes has held %d", cache, peak)
	}
	table := s.newTable("disk with 90% cold", 1, "MB")
	table.Add("whole table", float64(size)/megabyte)
	table.Add("hot segments", float64(hot)/megabyte)
	table.Add("--cold-cache", float64(cache)/megabyte)
	table.Add("peak of the cache", float64(peak)/megabyte)
	s.publish(table)
	return err
}
