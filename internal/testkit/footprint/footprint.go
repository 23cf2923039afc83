// Package footprint samples what a gamay process holds, to show that none of it grows. It reads /proc, so it needs Linux.
package footprint

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// A Sample is what the process holds at one moment, by name.
type Sample map[string]int

const (
	liveHeap    = "live heap, KiB"
	resident    = "resident, KiB"
	goroutines  = "goroutines"
	descriptors = "descriptors"
	mappedFiles = "mapped segments"
	series      = "metric series of tables"
	tableFiles  = "files and folders of tables"
)

// Measure takes a sample of a node.
func Measure(node *apitest.Process) Sample {
	metrics, proc := node.Get("/metrics"), fmt.Sprintf("/proc/%d/", node.PID())
	mappings, err := os.ReadFile(proc + "maps")
	if err != nil {
		node.T.Fatal(err)
	}
	s := Sample{
		// The collector aims at twice the live heap, which makes its goal a steadier figure than the heap's size.
		liveHeap:             int(metric(node.T, metrics, "go_memstats_next_gc_bytes")) / 2 >> 10,
		resident:             int(metric(node.T, metrics, "process_resident_memory_bytes")) >> 10,
		"address space, MiB": int(metric(node.T, metrics, "process_virtual_memory_bytes")) >> 20,
		goroutines:           int(metric(node.T, metrics, "go_goroutines")),
		descriptors:          int(metric(node.T, metrics, "process_open_fds")),
		"mappings":           strings.Count(string(mappings), "\n"),
		mappedFiles:          strings.Count(string(mappings), ".gamay"),
		series:               strings.Count(metrics, `table="`),
		tableFiles:           0,
	}
	bytes := map[string]int{}
	_ = filepath.WalkDir(node.Dir, func(path string, entry fs.DirEntry, _ error) error { // files come and go meanwhile
		relative, _ := filepath.Rel(node.Dir, path)
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			bytes[placeOf(relative)] += int(info.Sys().(*syscall.Stat_t).Blocks) * 512
		}
		if strings.Contains(strings.TrimPrefix(relative, "server/"), "/") {
			s[tableFiles]++
		}
		return nil
	})
	for place, n := range bytes {
		s["disk: "+place+", KiB"] = n >> 10
	}
	return s
}

// placeOf names the part of the data folder that a file counts toward.
func placeOf(path string) string {
	switch parts := strings.Split(path, "/"); {
	case path == "LOCK" || path == "node.json":
		return "other"
	case parts[0] != "server":
		return parts[0]
	case parts[1] != "tables":
		return "server/" + parts[1]
	case strings.Contains(path, "/push/"):
		return "push logs"
	case strings.HasSuffix(path, ".keys"):
		return "key snapshots"
	}
	return "server/tables"
}

func metric(t testing.TB, metrics, name string) float64 {
	found := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(metrics)
	if found == nil {
		t.Fatalf("there is no metric %s", name)
	}
	value, _ := strconv.ParseFloat(found[1], 64)
	return value
}

// CPUSeconds returns the processor time that a node has used since it started.
func CPUSeconds(node *apitest.Process) float64 {
	return metric(node.T, node.Get("/metrics"), "process_cpu_seconds_total")
}

// medians returns each figure's median in each quarter of the samples.
func medians(samples []Sample) map[string][4]int {
	all := map[string][4]int{}
	for _, s := range samples {
		for name := range s {
			all[name] = [4]int{}
		}
	}
	for name, quarters := range all {
		for i := range quarters {
			var values []int
			for _, s := range samples[i*len(samples)/4 : ((i+1)*len(samples)+3)/4] {
				values = append(values, s[name])
			}
			quarters[i] = slices.Sorted(slices.Values(values))[len(values)/2]
		}
		all[name] = quarters
	}
	return all
}

// ByQuarter returns a table of the medians.
func ByQuarter(samples []Sample) string {
	all, lines := medians(samples), []string{"median by quarter"}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		lines = append(lines, fmt.Sprintf("%-30s %7d", name, all[name]))
	}
	return strings.Join(lines, "\n")
}

// ExpectFlat compares the last quarter with the second, since the first includes the warm-up.
func ExpectFlat(t testing.TB, owner string, samples []Sample) {
	for name, quarters := range medians(samples) {
		if slack := quarters[1]/10 + 16; quarters[3] > quarters[1]+slack {
			t.Errorf("%s of %s grows: %d", name, owner, quarters)
		}
	}
}

// idleWorkers finds the goroutines that the HTTP server keeps for up to 20 s after their connections.
var idleWorkers = regexp.MustCompile(`(?m)^(\d+) @.*\n.*fasthttp\.\(\*workerPool\)\.workerFunc`)

// AwaitIdle waits until a node whose tables are all dropped holds no more than before it had any.
func AwaitIdle(node *apitest.Process, before Sample) {
	apitest.Eventually(node.T, func() error {
		node.HTTP.CloseIdleConnections()
		now := Measure(node)
		if found := idleWorkers.FindStringSubmatch(node.Get("/debug/pprof/goroutine?debug=1")); found != nil {
			workers, _ := strconv.Atoi(found[1])
			now[goroutines] -= workers
		}
		// Connections and pool workers come and go, by a few.
		for name, slack := range map[string]int{goroutines: 8, descriptors: 2, mappedFiles: 0, series: 0, tableFiles: 0} {
			if now[name] > before[name]+slack {
				return fmt.Errorf("%d %s are left, from %d at the start: %v", now[name], name, before[name], now)
			}
		}
		return nil
	})
}
