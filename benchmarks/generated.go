package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/benchmarks/internal/answer"
	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

const (
	generatedQueries = 500
	// quickMillis is the time under which a query is run again, for the faster run to count. Noise matters less above it.
	quickMillis = 50
	worstListed = 25
)

// outcome is the milliseconds that a query took on Gamay and on DuckDB.
type outcome struct {
	workload.Query
	own, peer float64
}

// lead is 0 for a query that failed.
func (o outcome) lead() float64 {
	if math.IsNaN(o.own + o.peer) {
		return 0
	}
	return o.peer / o.own
}

// measureGenerated races generated queries against DuckDB, and lists those on which Gamay does worst.
func measureGenerated(ctx context.Context, s *session) error {
	if !slices.Contains(s.peers, "duckdb") {
		return errors.New("it needs the peer duckdb: see --python")
	}
	s.peers = []string{"duckdb"}
	if err := s.openShop(ctx); err != nil {
		return err
	}
	if s.only != nil {
		s.suite = s.suite.Named(s.only...)
	}
	var outcomes []outcome
	for _, query := range s.suite.Queries {
		outcomes = append(outcomes, s.raceGenerated(ctx, query))
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	slices.SortStableFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.lead(), b.lead()) })
	s.publishOutcomes(outcomes)
	return s.saveOutcomes(outcomes)
}

// openShop starts the server and DuckDB, and loads the shop's tables into each that lacks them.
func (s *session) openShop(ctx context.Context) error {
	folder := func(engine string) string {
		return filepath.Join(s.dir, engine, fmt.Sprint("generated-", int64(s.rows)))
	}
	loaded := filepath.Join(folder(target.ServerName), "loaded")
	_, err := os.Stat(loaded)
	mustLoad := err != nil || s.reload
	if mustLoad {
		if err := errors.Join(os.RemoveAll(folder(target.ServerName)), os.RemoveAll(folder("duckdb")), os.MkdirAll(folder("parquet"), 0o755)); err != nil {
			return err
		}
	}
	if err := s.startOwn(ctx, folder); err != nil {
		return err
	}
	for _, engine := range s.engines {
		s.report.Setting[engine.Name()] = engine.Version()
	}
	if !mustLoad {
		return nil
	}
	s.say("Making and loading the shop's tables")
	if _, err := s.engines[1].Query(ctx, workload.ShopTables(folder("parquet"), int64(s.rows))); err != nil {
		return err
	}
	entries, err := os.ReadDir(folder("parquet"))
	if err != nil {
		return err
	}
	var files []string
	for _, entry := range entries {
		files = append(files, filepath.Join(folder("parquet"), entry.Name()))
	}
	for _, engine := range s.engines {
		if _, err := engine.(target.FileLoader).LoadFiles(ctx, files); err != nil {
			return fmt.Errorf("loading into %s: %w", engine.Name(), err)
		}
	}
	return os.WriteFile(loaded, nil, 0o644)
}

func (s *session) raceGenerated(ctx context.Context, query workload.Query) outcome {
	var own, peer trial
	for i, t := range []*trial{&own, &peer} {
		t.run(ctx, s.engines[i], query.SQL, true)
		if t.fastest() < quickMillis {
			t.run(ctx, s.engines[i], query.SQL, true)
		}
	}
	for _, rows := range slices.Concat(own.answers, peer.answers) {
		trimTimes(rows)
	}
	s.check(query, []string{target.ServerName, "duckdb"}, &own, &peer)
	return outcome{query, own.fastest(), peer.fastest()}
}

// fastest is in milliseconds, and NaN for a query that failed.
func (t *trial) fastest() float64 {
	if t.err != nil {
		return math.NaN()
	}
	return slices.Min(t.times).Seconds() * 1000
}

var wholeSecond = regexp.MustCompile(`^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\.0+$`)

// trimTimes drops an empty fraction of a second, which only Gamay writes.
func trimTimes(rows answer.Rows) {
	for _, row := range rows {
		for i, cell := range row {
			if text, isText := cell.(string); isText {
				row[i] = wholeSecond.ReplaceAllString(text, "$1")
			}
		}
	}
}

// publishOutcomes takes them with the worst first.
func (s *session) publishOutcomes(outcomes []outcome) {
	worst := s.newTable("the worst queries, ms", 2, target.ServerName, "duckdb", "lead")
	for _, o := range outcomes[:min(len(outcomes), worstListed)] {
		worst.Add(o.Name, o.own, o.peer, o.lead())
		worst.Note("%s: %s", o.Name, o.SQL)
	}
	s.publish(worst)

	leads := s.newTable(fmt.Sprintf("DuckDB's time over Gamay's, on %d queries", len(outcomes)), 1, "lead")
	for i, label := range []string{"worst", "lower quartile", "median", "upper quartile", "best"} {
		leads.Add(label, outcomes[(len(outcomes)-1)*i/4].lead())
	}
	under := func(lead float64) int {
		count, _ := slices.BinarySearchFunc(outcomes, lead, func(o outcome, lead float64) int { return cmp.Compare(o.lead(), lead) })
		return count
	}
	leads.Note("%d queries are under 1, and %d under 0.5.", under(1), under(0.5))
	s.publish(leads)
}

// saveOutcomes writes every query with its times into the report's folder.
func (s *session) saveOutcomes(outcomes []outcome) error {
	var text strings.Builder
	for _, o := range outcomes {
		fmt.Fprintf(&text, "-- %s\n-- %.1f ms against %.1f ms: %.2f\n%s\n\n", o.Name, o.own, o.peer, o.lead(), o.SQL)
	}
	if err := os.MkdirAll(s.out, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.out, "generated.sql"), []byte(text.String()), 0o644)
}
