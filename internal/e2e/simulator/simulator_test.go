package simulator

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/pool"
)

func play(t *testing.T, seed int, setups []*meta.Change, planted defect, trace func(string)) (tally, error) {
	w, err := newWorld(uint64(seed), setups, planted)
	if err != nil {
		t.Fatal(err)
	}
	w.trace = trace
	return w.tally, w.run()
}

func fromEnvironment(t *testing.T, variable string, otherwise int) int {
	if os.Getenv(variable) == "" {
		return otherwise
	}
	n, err := strconv.Atoi(os.Getenv(variable))
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return n
}

func TestSchedulesKeepTheInvariants(t *testing.T) {
	setups, total := setups(t), tally{}
	if seed := fromEnvironment(t, "GAMAY_SEED", -1); seed >= 0 {
		if _, err := play(t, seed, setups, noDefect, func(line string) { t.Log(line) }); err != nil {
			t.Fatal(err)
		}
		return
	}
	schedules := fromEnvironment(t, "GAMAY_SCHEDULES", 2000)
	var mu sync.Mutex
	err := pool.Default.Run(t.Context(), pool.Background, schedules, func(seed int) error {
		counts, err := play(t, seed, setups, noDefect, nil)
		if err != nil {
			return fmt.Errorf("GAMAY_SEED=%d: %w", seed, err)
		}
		mu.Lock()
		defer mu.Unlock()
		for what, n := range counts {
			total[what] += n
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d schedules: %v", schedules, total)
	for _, what := range []string{
		"HOLD", "CATCH_UP", "KEEP", "DISCARD", "NOT_LEADER", "writes fenced", "sessions expired", "overshoots cut", "builds failed",
		"committing segments replayed", "reingestions asked for", "files fetched from peers", "missing copies uploaded", "replicas dropped",
	} {
		if total[what] == 0 {
			t.Errorf("no schedule reached this: %s", what)
		}
	}
}

func TestPlantedDefectsAreCaught(t *testing.T) {
	setups := setups(t)
	for name, c := range map[string]struct {
		planted defect
		want    string
	}{
		"no fence":                    {noFence, "what was agreed has changed"},
		"a successor one offset late": {lateSuccessor, "do not adjoin"},
		"DONE without a durable copy": {earlyDone, "before any copy is durable"},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range 2000 {
				if _, err := play(t, seed, setups, c.planted, nil); err != nil && strings.Contains(err.Error(), c.want) {
					t.Logf("seed %d: %v", seed, err)
					return
				}
			}
			t.Error("no schedule caught it")
		})
	}
}

func TestASeedGivesTheSameRunEveryTime(t *testing.T) {
	for seed := range 20 {
		var traces [2][]string
		for i := range traces {
			_, _ = play(t, seed, setups(t), noDefect, func(line string) { traces[i] = append(traces[i], line) })
		}
		if len(traces[0]) == 0 || !slices.Equal(traces[0], traces[1]) {
			t.Errorf("seed %d gave two different traces, of %d and %d lines", seed, len(traces[0]), len(traces[1]))
		}
	}
}
