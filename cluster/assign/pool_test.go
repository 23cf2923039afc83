package assign

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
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

// fewestMoves finds the cheapest even placement as a minimum-cost flow from units to servers.
func fewestMoves(held [][]string, on []string, replication int) (moves int) {
	type edge struct{ from, to, room, cost int }
	var edges []edge
	link := func(from, to, room, cost int) {
		edges = append(edges, edge{from, to, room, cost}, edge{to, from, 0, -cost})
	}
	const source, sink, mustFill = 0, 1, -1000
	total, firstServer := len(held)*replication, 2+len(held)
	for s := range on {
		link(firstServer+s, sink, total/len(on), mustFill)
		link(firstServer+s, sink, 1, 0)
	}
	for u := range held {
		link(source, 2+u, replication, 0)
		for s, id := range on {
			if slices.Contains(held[u], id) {
				link(2+u, firstServer+s, 1, 0)
			} else {
				link(2+u, firstServer+s, 1, 1)
			}
		}
	}
	for range total {
		cost, via := slices.Repeat([]int{math.MaxInt32}, firstServer+len(on)), map[int]int{}
		cost[source] = 0
		for improved := true; improved; {
			improved = false
			for i, e := range edges {
				if e.room > 0 && cost[e.from] < math.MaxInt32 && cost[e.from]+e.cost < cost[e.to] {
					cost[e.to], via[e.to], improved = cost[e.from]+e.cost, i, true
				}
			}
		}
		for at := sink; at != source; at = edges[via[at]].from {
			edges[via[at]].room--
			edges[via[at]^1].room++
		}
		moves += cost[sink]
	}
	return moves - mustFill*(total/len(on)*len(on))
}

func TestAddingOrDrainingServersEvensTheLoadWithTheFewestMoves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 400 {
		replication, units := 1+random.IntN(3), 1+random.IntN(40)
		before := servers(replication + 1 + random.IntN(4))
		after := before[1:]
		if random.IntN(2) == 0 {
			after = servers(len(before) + 1 + random.IntN(3))
		}
		table := metatest.Config(t, config.Realtime, replication)
		first := balance(metatest.View(t, table, before...), noneLost, make([][]string, units))
		checkEven(t, first, before, replication)
		second := balance(metatest.View(t, table, after...), noneLost, first)
		checkEven(t, second, after, replication)
		if got, want := moves(first, second), fewestMoves(first, after, replication); got != want {
			t.Fatalf("%d units of %d from %v to %v: %d moves, want %d", units, replication, before, after, got, want)
		}
		if third := balance(metatest.View(t, table, after...), noneLost, second); moves(second, third) > 0 {
			t.Fatalf("balancing again moved %d", moves(second, third))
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
