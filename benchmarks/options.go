package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// options are the command line.
type options struct {
	measures []string

	rows, weeks  count
	seed         uint64
	suites, only []string
	queryFile    string
	reload       bool
	dir, out     string

	addresses, serveFlags, peers []string
	binary, python               string

	runs, warmups, coldRuns, connections int
	rate, streamRate, resident           count
	duration, idle                       time.Duration
	cgroup                               string

	loads             []string
	memoryLimit, keys count
	confine           bool
	mixFor            time.Duration

	segments count
	settle   string
	churnFor time.Duration
}

func (o *options) parse(arguments []string, output io.Writer) error {
	cache, _ := os.UserCacheDir() // without one, the folder lies in the working folder
	*o = options{rows: 1_000_000, weeks: 1, rate: 1000, streamRate: 100_000, memoryLimit: 256 * megabyte, keys: 12_000_000, segments: 3000}
	flags := pflag.NewFlagSet("benchmarks", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Var(&o.rows, "rows", "rows in each table, such as 100k or 20M")
	flags.Var(&o.weeks, "weeks", "weeks over which the log's rows are spread")
	flags.Uint64Var(&o.seed, "seed", 1, "seed of the rows and of the queries' parameters")
	flags.StringSliceVar(&o.suites, "suites", nil, "any of dashboard, scan and text (default: each measure's own)")
	flags.StringSliceVar(&o.only, "only", nil, "names of the queries to run")
	flags.StringVar(&o.queryFile, "queries", "", "file of your own queries, parted by empty lines")
	flags.StringVar(&o.dir, "dir", filepath.Join(cache, "gamay-benchmarks"), "folder that keeps CSV files and loaded tables between runs")
	flags.BoolVar(&o.reload, "reload", false, "load tables again, even if they are there")
	flags.StringVar(&o.out, "out", "", "folder for the report and the plots (default: a new one in --dir)")
	flags.StringArrayVar(&o.addresses, "address", nil, "HOST:PORT or CONTROLLER,BROKER to measure; may be repeated (default: a server of the harness's own)")
	flags.StringVar(&o.binary, "binary", "", "gamay program for that server (default: built from this checkout)")
	flags.StringArrayVar(&o.serveFlags, "serve-flag", nil, "argument for its gamay serve, such as --serve-flag=--pprof; may be repeated")
	flags.StringSliceVar(&o.peers, "peers", nil, "any of duckdb and clickhouse, or none (default: those installed)")
	flags.StringVar(&o.python, "python", "python3", "Python that has the packages duckdb and chdb")
	flags.IntVar(&o.runs, "runs", 9, "timed runs of each query")
	flags.IntVar(&o.warmups, "warmups", 3, "untimed runs before those")
	flags.IntVar(&o.coldRuns, "cold-runs", 1, "cold: runs of each query")
	flags.DurationVar(&o.duration, "duration", 10*time.Second, "throughput, stream, isolation: time under each load")
	flags.IntVar(&o.connections, "connections", 64, "throughput, isolation: connections")
	flags.Var(&o.rate, "rate", "throughput: queries a second in the open loop; 0 leaves it out")
	flags.Var(&o.streamRate, "stream-rate", "stream: rows a second; 0 is as many as the server takes")
	flags.DurationVar(&o.idle, "idle", 5*time.Second, "memory, delete: rest before each reading")
	flags.Var(&o.resident, "resident", "limit: bytes allowed, such as 500M (default: a quarter of the table's size)")
	flags.StringVar(&o.cgroup, "cgroup", "", "limit, pressure: folder in which to make the cgroup (default: this process's own)")
	flags.StringSliceVar(&o.loads, "loads", nil, "pressure: any of pushes, uploads, readers, lists, keys and mix (default: all)")
	flags.Var(&o.memoryLimit, "memory-limit", "pressure: the server's limit; keys runs with half of it")
	flags.Var(&o.keys, "keys", "pressure: upsert keys")
	flags.BoolVar(&o.confine, "confine", false, "pressure: run every load in a cgroup of the limit's size, as the mix does")
	flags.DurationVar(&o.mixFor, "mix-for", 10*time.Minute, "pressure: time under the mix")
	flags.Var(&o.segments, "segments", "merges: segments to load the rows in")
	flags.StringVar(&o.settle, "settle", "", "merges, churn: how long new segments are left alone, such as 10s (default: the server's)")
	flags.DurationVar(&o.churnFor, "churn-for", 10*time.Minute, "churn: time under the updates")
	flags.Usage = func() {
		fmt.Fprint(output, "Usage: go run ./benchmarks [MEASURE...] [FLAG...]\n\nMeasures (default: load, latency, cold, throughput, stream and memory):\n")
		for _, m := range measures {
			fmt.Fprintf(output, "  %-12s%s\n", m.name, m.about)
		}
		fmt.Fprint(output, "\nFlags:\n", flags.FlagUsages())
	}
	if err := flags.Parse(arguments); err != nil {
		return err
	}
	if min(int(o.rows), int(o.weeks), int(o.segments), o.runs, o.coldRuns, o.connections, int(o.duration)) < 1 || o.warmups < 0 {
		return errors.New("--rows, --weeks, --segments, --runs, --cold-runs, --connections and --duration must be above 0, and --warmups at least 0")
	}
	var err error
	o.measures = flags.Args()
	o.dir, err = filepath.Abs(o.dir)
	o.out = cmp.Or(o.out, filepath.Join(o.dir, "reports", time.Now().UTC().Format("20060102-150405")))
	return err
}

// plan returns what is to be measured, in order.
func (o *options) plan() ([]step, error) {
	for _, name := range o.measures {
		if !slices.ContainsFunc(measures, func(m measure) bool { return m.name == name }) {
			return nil, fmt.Errorf("there is no measure %q: --help lists them", name)
		}
	}
	var steps []step
	for _, m := range measures {
		named := slices.Contains(o.measures, m.name)
		if !named && (len(o.measures) > 0 || m.onRequest) {
			continue
		}
		suites, err := o.suitesFor(m)
		if err != nil {
			return nil, err
		}
		for _, suite := range suites {
			if obstacle := o.obstacle(m, suite); obstacle == "" {
				steps = append(steps, step{m, suite})
			} else if named {
				return nil, fmt.Errorf("%s %s", m.name, obstacle)
			}
		}
	}
	for _, name := range o.only {
		if !slices.ContainsFunc(steps, func(s step) bool { return len(s.suite.Named(name).Queries) > 0 }) {
			return nil, fmt.Errorf("--only: the chosen suites have no query %q", name)
		}
	}
	return steps, nil
}

// obstacle says why a measure cannot run on a suite, if so.
func (o *options) obstacle(m measure, suite workload.Suite) string {
	switch {
	case m.ownServer && len(o.addresses) > 0:
		return "restarts the server, so it cannot run with --address"
	case m.fixed && !slices.Contains(m.suites, suite.Name):
		return "runs only on the suite " + strings.Join(m.suites, ", ")
	case m.name == "load" && suite.Table == nil:
		return "needs a generated table, which no query names as {table}"
	case m.name == "stream" && (suite.Table == nil || suite.Table.TimeColumn != "ts"):
		return "runs only on the generated log"
	}
	return ""
}

func (o *options) suitesFor(m measure) ([]workload.Suite, error) {
	if m.name == "tpch" {
		return []workload.Suite{workload.TPCH()}, nil
	}
	if m.name == "generated" {
		return []workload.Suite{workload.Generated(o.seed, generatedQueries)}, nil
	}
	if m.ownTables {
		return []workload.Suite{{Name: m.name}}, nil
	}
	names := m.suites
	if o.suites != nil {
		names = o.suites
	} else if o.queryFile != "" {
		names = dashboard
	}
	var suites []workload.Suite
	for _, name := range names {
		suite, err := workload.Builtin(name, o.seed, int64(o.rows), int64(o.weeks))
		if err == nil && o.queryFile != "" {
			suite, err = o.withOwnQueries(suite)
		}
		if err != nil {
			return nil, err
		}
		if o.only != nil {
			suite = suite.Named(o.only...)
		}
		if len(suite.Queries) > 0 {
			suites = append(suites, suite)
		}
	}
	return suites, nil
}

// withOwnQueries puts the user's queries in the place of a suite's. It keeps the table only if they ask for it.
func (o *options) withOwnQueries(suite workload.Suite) (workload.Suite, error) {
	text, err := os.ReadFile(o.queryFile)
	if err != nil {
		return suite, err
	}
	suite.Name, suite.Queries = "own-"+suite.Name, workload.ParseQueries(string(text))
	if len(suite.Queries) == 0 {
		return suite, fmt.Errorf("%s holds no query", o.queryFile)
	}
	if !strings.Contains(string(text), "{table}") {
		suite.Name, suite.Table = "own", nil
		if len(o.addresses) == 0 {
			return suite, fmt.Errorf("no query in %s reads {table}, so give the --address of a server that has their tables", o.queryFile)
		}
	}
	return suite, nil
}

// findEngines settles which peers take part, and which program the harness's own server runs.
func (h *harness) findEngines(ctx context.Context, steps []step) (err error) {
	comparing := slices.ContainsFunc(steps, func(s step) bool { return s.measure.withPeers && (s.suite.Table != nil || s.measure.ownTables) })
	switch missing := func(name string) bool { return !target.PeerInstalled(ctx, h.python, name) }; {
	case !comparing || slices.Equal(h.peers, []string{"none"}):
		h.peers = nil
	case h.peers == nil:
		h.peers = slices.DeleteFunc(slices.Clone(target.PeerNames), missing)
		if len(h.peers) == 0 {
			h.say("No peer is installed for %s, so none checks the answers: see --python", h.python)
		}
	default:
		for _, name := range h.peers {
			if !slices.Contains(target.PeerNames, name) {
				return fmt.Errorf("there is no peer %q: choose duckdb, clickhouse or none", name)
			} else if missing(name) {
				return fmt.Errorf("%s is not installed for %s: see --python", name, h.python)
			}
		}
	}
	switch {
	case len(h.addresses) > 0:
	case h.binary != "":
		h.binary, err = exec.LookPath(h.binary)
	default:
		h.binary = filepath.Join(h.dir, "bin", "gamay")
		err = target.BuildGamay(ctx, h.binary)
	}
	return err
}

// count is a flag such as 500, 100k or 1.5G.
type count int64

func (c *count) Type() string { return "number" }

func (c *count) String() string { return humanize.Comma(int64(*c)) }

func (c *count) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > 1<<50 {
		return errors.New("it is not a number such as 500, 100k or 20M")
	}
	*c = count(n)
	return nil
}
