// Benchmarks measures Gamay, or any server with Pinot's HTTP API, beside DuckDB and ClickHouse. See README.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/gamaydb/gamay/benchmarks/internal/report"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// measure is one thing that can be asked for by name.
type measure struct {
	name, about string
	// run measures a suite, on engines that hold its table.
	run func(ctx context.Context, s *session) error
	// suites are those that it runs on unless --suites says otherwise. fixed means that it can run on no others.
	suites []string
	fixed  bool
	// ownTables means that it makes its servers and tables itself, and takes no suite.
	ownTables bool
	// withPeers starts the peers too. ownServer rules out --address. onRequest leaves it out of a run that names none.
	withPeers, ownServer, onRequest bool
}

var (
	allSuites = []string{"dashboard", "scan", "text"}
	dashboard = []string{"dashboard"}
	scan      = []string{"scan"}
)

var measures = []measure{
	{name: "load", about: "time to load CSV files, and size on disk", run: measureLoad, suites: allSuites, withPeers: true},
	{name: "latency", about: "each query's warm latency, with answers compared", run: measureLatency, suites: allSuites, withPeers: true},
	{name: "cold", about: "the same after a restart, with nothing in the page cache", run: measureCold, suites: allSuites, withPeers: true, ownServer: true},
	{name: "throughput", about: "point queries over many connections, in a closed and an open loop", run: measureThroughput, suites: dashboard},
	{name: "stream", about: "latency and freshness while rows are pushed into the table", run: measureStream, suites: dashboard},
	{name: "memory", about: "resident memory and heap of an idle server", run: measureMemory, suites: dashboard, ownServer: true},
	{name: "tpch", about: "loading TPC-H from Parquet, and its 22 queries", run: measureTPCH, ownTables: true, withPeers: true, ownServer: true, onRequest: true},
	{name: "generated", about: "500 generated queries against DuckDB, and the worst of them", run: measureGenerated, ownTables: true, withPeers: true, ownServer: true, onRequest: true},
	{name: "scaling", about: "latency with ten times the rows", run: measureScaling, suites: scan, fixed: true, onRequest: true},
	{name: "delete", about: "time to delete one customer, and latency afterwards", run: measureDelete, suites: dashboard, onRequest: true},
	{name: "limit", about: "answers when the data is four times the memory allowed", run: measureLimit, suites: scan, ownServer: true, onRequest: true},
	{name: "merges", about: "small segments merging by themselves, and latency under a merge", run: measureMerges, ownTables: true, ownServer: true, onRequest: true},
	{name: "churn", about: "disk use while the same keys are updated", run: measureChurn, ownTables: true, ownServer: true, onRequest: true},
	{name: "isolation", about: "one user's point queries while another floods the server", run: measureIsolation, suites: dashboard, fixed: true, ownServer: true, onRequest: true},
	{name: "tiers", about: "latency and disk with nine tenths of a table only in the deep store", run: measureTiers, ownTables: true, ownServer: true, onRequest: true},
	{name: "pressure", about: "peak memory under loads that ask for far more than --memory-limit", run: measurePressure, ownTables: true, ownServer: true, onRequest: true},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills the process
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "benchmarks:", err)
		os.Exit(1)
	}
}

// harness is one run.
type harness struct {
	options
	output io.Writer
	report report.Report
	// loadTimes has an entry for each table that this run has loaded, by its engine's folder for it.
	loadTimes map[string]time.Duration
}

func run(ctx context.Context, arguments []string, output io.Writer) error {
	h := &harness{output: output, loadTimes: map[string]time.Duration{}}
	if err := h.parse(arguments, output); err != nil {
		return err
	}
	steps, err := h.plan()
	if err != nil {
		return err
	}
	if err := h.findEngines(ctx, steps); err != nil {
		return err
	}
	h.report.Problems = []string{}
	h.report.Setting = map[string]string{
		"began":   time.Now().UTC().Format(time.RFC3339),
		"command": strings.Join(arguments, " "),
		"machine": describeMachine(),
	}
	for _, step := range steps {
		if err = h.perform(ctx, step); err != nil {
			err = fmt.Errorf("%s of %s: %w", step.measure.name, step.suite.Name, err)
			h.report.Problems = append(h.report.Problems, err.Error())
			break
		}
	}
	if saving := h.report.Save(h.out); saving != nil {
		return errors.Join(err, saving)
	}
	h.say("\nThe report and its plots are in %s", filepath.Clean(h.out))
	if err == nil && len(h.report.Problems) > 0 {
		err = fmt.Errorf("problems found: %d", len(h.report.Problems))
	}
	return err
}

// step is a measure on one suite.
type step struct {
	measure measure
	suite   workload.Suite
}

func (h *harness) perform(ctx context.Context, step step) error {
	s, err := h.open(ctx, step)
	if err != nil {
		return err
	}
	return errors.Join(cmp.Or(step.measure.run(ctx, s), ctx.Err()), s.close())
}

func (h *harness) say(format string, args ...any) { fmt.Fprintf(h.output, format+"\n", args...) }

// problem records something that makes the run fail, but lets it go on.
func (h *harness) problem(format string, args ...any) {
	h.report.Problems = append(h.report.Problems, fmt.Sprintf(format, args...))
	h.say("PROBLEM: "+format, args...)
}

func (h *harness) publish(table *report.Table) {
	h.report.Tables = append(h.report.Tables, table)
	table.Print(h.output)
}

func describeMachine() string {
	description := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	processors, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	for line := range strings.Lines(string(processors)) {
		if key, model, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return description + " of " + strings.TrimSpace(model)
		}
	}
	return description
}
