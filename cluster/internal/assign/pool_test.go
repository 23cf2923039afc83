package assign

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/cluster/internal/meta"
	"github.com/gamaydb/gamay/cluster/internal/meta/metatest"
	"github.com/gamaydb/gamay/internal/config"
)

func servers(n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprint("s", i))
	}
	return ids
}

func noneLost(string) bool { return false }

// balance returns where units that are on the given servers go in a view's table.
func balance(v *meta.View, lost func(string) bool, held [][]string) [][]string {
	v = metatest.Edit(v, func(c *meta.TableChange) {
		for id, on := range held {
			c.Partitions[id] = &meta.Partition{ID: id, Servers: on}
		}
	})
	table := v.TableByID(metatest.TableID)
	var units []Unit
	for _, p := range table.Partitions() {
		units = append(units, OfPartition(table, p))
	}
	return NewPool(v, table, lost).Balance(units)
}

func loads(placed [][]string) map[string]int {
	load := map[string]int{}
	for _, id := range slices.Concat(placed...) {
		load[id]++
	}
	return load
}

func moves(before, after [][]string) (n int) {
	for i := range after {
		for _, id := range after[i] {
			if !slices.Contains(before[i], id) {
				n++
			}
		}
	}
	return n
}

func checkEven(t *testing.T, placed [][]string, on []string, replication int) {
	t.Helper()
	for _, holders := range placed {
		if len(slices.Compact(slices.Clone(holders))) != min(replication, len(on)) {
			t.Fatalf("a unit is on %v, with replication %d on %v", holders, replication, on)
		}
	}
	load := loads(placed)
	counts := make([]int, len(on))
	for i, id := range on {
		counts[i] = load[id]
		delete(load, id)
	}
	if slices.Max(counts)-slices.Min(counts) > 1 || len(load) > 0 {
		t.Fatalf("loads on %v are %v, and elsewhere %v", on, counts, load)
	}
}

func TestAddingServersEvensTheLoadWithTheFewestMoves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		replication, units := 1+random.IntN(3), 1+random.IntN(60)
		before := servers(replication + random.IntN(4))
		after := servers(len(before) + 1 + random.IntN(3))
		table := metatest.Config(t, config.Realtime, replication)

		first := balance(metatest.View(t, table, before...), noneLost, make([][]string, units))
		checkEven(t, first, before, replication)
		second := balance(metatest.View(t, table, after...), noneLost, first)
		checkEven(t, second, after, replication)

		// Each new server needs its share rounded down, and each old one must shed what it has above the share rounded up.
		total, excess := units*replication, 0
		for _, load := range loads(first) {
			excess += max(0, load-(total+len(after)-1)/len(after))
		}
		if got, least := moves(first, second), max(excess, (len(after)-len(before))*(total/len(after))); got != least {
			t.Fatalf("%d units of %d from %d servers to %d: %d moves, want %d", units, replication, len(before), len(after), got, least)
		}
		if third := balance(metatest.View(t, table, after...), noneLost, second); moves(second, third) > 0 {
			t.Fatalf("balancing again moved %d", moves(second, third))
		}
	}
}

func TestTakingAServerAwayMovesOnlyWhatItHeld(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		replication, units := 1+random.IntN(3), 1+random.IntN(60)
		all := servers(replication + 1 + random.IntN(4))
		view := metatest.View(t, metatest.Config(t, config.Realtime, replication), all...)
		first := balance(view, noneLost, make([][]string, units))
		second := balance(view, func(id string) bool { return id == all[0] }, first)
		checkEven(t, second, all[1:], replication)
		// A server cannot take over a unit that it holds already, so it may need others to reach its share.
		least := loads(first)[all[0]]
		for _, id := range all[1:] {
			reachable := slices.DeleteFunc(slices.Clone(first), func(on []string) bool { return !slices.Contains(on, id) && !slices.Contains(on, all[0]) })
			least += max(0, units*replication/len(all[1:])-len(reachable))
		}
		if got := moves(first, second); got != least {
			t.Fatalf("%d units of %d on %d servers: %d moves, want %d", units, replication, len(all), got, least)
		}
	}
}

func TestWithTooFewServersAUnitGetsThoseThatThereAre(t *testing.T) {
	table := metatest.Config(t, config.Realtime, 3)
	checkEven(t, balance(metatest.View(t, table, "s0"), noneLost, make([][]string, 4)), servers(1), 3)
	if got := balance(metatest.View(t, table, "s0"), func(string) bool { return true }, [][]string{{"s0"}}); !slices.Equal(got[0], servers(1)) {
		t.Errorf("with no server left, the unit went to %v", got)
	}
}

func TestNewUnitsGoToServersThatAreRunning(t *testing.T) {
	view := metatest.View(t, metatest.Config(t, config.Realtime, 1), servers(2)...).WithInstance("s0", nil)
	checkEven(t, balance(view, noneLost, make([][]string, 4)), []string{"s1"}, 1)
}

const byGroups = "instanceAssignmentConfigMap/CONSUMING/replicaGroupPartitionConfig/"

func TestEachReplicaGroupHoldsOneCopyOfEverything(t *testing.T) {
	table := metatest.Config(t, config.Realtime, 2, byGroups+"replicaGroupBased=true")
	first := balance(metatest.View(t, table, servers(4)...), noneLost, make([][]string, 12))
	second := balance(metatest.View(t, table, servers(6)...), noneLost, first)
	for _, holders := range slices.Concat(first, second) {
		if !slices.Contains([]string{"s0", "s2", "s4"}, holders[0]) || !slices.Contains([]string{"s1", "s3", "s5"}, holders[1]) {
			t.Errorf("a unit is on %v", holders)
		}
	}
	if load := slices.Compact(slices.Collect(maps.Values(loads(second)))); len(load) != 1 || moves(first, second) != 8 {
		t.Errorf("after %d moves the loads are %v", moves(first, second), loads(second))
	}
}

func TestAPartitionColumnPicksTheServerWithinEachGroup(t *testing.T) {
	table := metatest.Config(t, config.Realtime, 2, byGroups+"replicaGroupBased=true", byGroups+"partitionColumn=id",
		byGroups+"numInstancesPerReplicaGroup=2")
	got := balance(metatest.View(t, table, servers(6)...), noneLost, [][]string{{"s2", "s5"}, nil, nil})
	if want := "[[s0 s1] [s2 s3] [s0 s1]]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
