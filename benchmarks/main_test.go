package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/benchmarks/internal/report"
	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// runSmall runs the harness on a few rows, and returns what it prints and what it saves.
func runSmall(t *testing.T, dir string, arguments ...string) (output string, saved report.Report, err error) {
	t.Helper()
	var printed strings.Builder
	out := t.TempDir()
	err = run(t.Context(), slices.Concat([]string{"--dir", dir, "--out", out, "--binary", apitest.Binary(t),
		"--rows", "3k", "--runs", "2", "--warmups", "0", "--duration", "100ms", "--idle", "0", "--connections", "4"}, arguments), &printed)
	if text, missing := os.ReadFile(filepath.Join(out, "report.json")); missing == nil {
		if err := json.Unmarshal(text, &saved); err != nil {
			t.Fatal(err)
		}
	}
	return printed.String(), saved, err
}

func TestMeasures(t *testing.T) {
	dir := t.TempDir()
	mustRun := func(tables int, arguments ...string) string {
		t.Helper()
		output, saved, err := runSmall(t, dir, append(arguments, "--peers", "none")...)
		if err != nil || len(saved.Tables) != tables {
			t.Fatalf("%v gives %d tables: %v\n%s", arguments, len(saved.Tables), err, output)
		}
		for _, table := range saved.Tables {
			for _, row := range table.Rows {
				if len(row.Figures) != len(table.Columns) || row.Figures[0] <= 0 {
					t.Errorf("%s: %s has %v", table.Title, row.Label, row.Figures)
				}
			}
		}
		return output
	}
	mustRun(11, "load", "latency", "throughput", "stream", "scaling")
	if output := mustRun(2, "stream"); strings.Contains(output, "Loading") {
		t.Errorf("the table is loaded again:\n%s", output)
	}
	mustRun(3, "merges", "churn", "--segments", "10", "--settle", "0s", "--churn-for", "200ms")
	mustRun(1, "isolation")
	mustRun(1, "delete")
	mustRun(2, "tiers")
	if runtime.GOOS == "linux" {
		mustRun(2, "cold", "memory", "--only", "trace_lookup", "--reload")
		mustRun(1, "pressure", "--loads", "pushes,uploads,readers,lists,keys", "--keys", "3k", "--memory-limit", "1G")
	}
}

func TestTwoAddressesListTheAnswersThatDiffer(t *testing.T) {
	dir, table := t.TempDir(), workload.Logs(1, 100, 1)
	arguments := []string{"latency", "--queries", filepath.Join(dir, "own.sql")}
	for seed := range uint64(2) {
		address := apitest.Serve(t).Address
		api, err := target.NewAPI(address, "")
		if err == nil {
			_, err = api.Load(t.Context(), table, workload.Logs(seed, 100, 1).Parts(dir))
		}
		if err != nil {
			t.Fatal(err)
		}
		api.Close()
		arguments = append(arguments, "--address", address)
	}
	queries := "-- same\nSELECT COUNT(*) FROM T\n\n-- other\nSELECT SUM(bytes_in) FROM T\n"
	if err := os.WriteFile(arguments[2], []byte(strings.ReplaceAll(queries, "FROM T", "FROM "+table.Name())), 0o600); err != nil {
		t.Fatal(err)
	}
	output, saved, err := runSmall(t, dir, arguments...)
	if err == nil || len(saved.Problems) != 1 || !strings.HasPrefix(saved.Problems[0], "other differs between") {
		t.Errorf("got %v:\n%s", err, output)
	}
}

func TestBadArguments(t *testing.T) {
	for arguments, want := range map[string]string{
		"speed":                            `no measure "speed"`,
		"--suites ssb":                     `no suite "ssb"`,
		"--only q2":                        `no query "q2"`,
		"--rows many":                      "not a number",
		"pressure --loads heat":            `no load "heat"`,
		"--runs 0":                         "must be above 0",
		"--peers sqlite":                   `no peer "sqlite"`,
		"--peers duckdb --python /missing": "duckdb is not installed",
		"--queries /dev/null":              "holds no query",
		"stream --suites text":             "only on the generated log",
		"cold --address 127.0.0.1":         "cannot run with --address",
		"throughput --address ftp://x":     "HOST:PORT",
		"limit":                            "raise --rows or --resident",
		"throughput --serve-flag=--nope":   "unknown flag: --nope",
	} {
		if _, _, err := runSmall(t, t.TempDir(), strings.Fields(arguments)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", arguments, err, want)
		}
	}
}
