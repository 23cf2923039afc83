package broker

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

func selecting(selector config.Selector) string {
	return fmt.Sprintf(`"routing":{"instanceSelectorType":%q},`, selector)
}

// pair has the segments s1 and s2, each on the servers a and b.
func pair(t *testing.T, selector config.Selector) *fixture {
	f := newFixture(t, config.Offline, 2, selecting(selector), "a", "b")
	f.add(uploaded("s1", "a", "b"), uploaded("s2", "a", "b"))
	return f
}

func TestBalancedSpreadsEachQuery(t *testing.T) {
	pair(t, config.Balanced).expectRoutes("a:s1 b:s2", "a:s2 b:s1")
}

func TestReplicaGroupSpreadsTheQueries(t *testing.T) {
	f := pair(t, config.ReplicaGroup)
	f.expectRoutes("a:s1,s2", "b:s1,s2")
	f.report("a", "s1", meta.Replica{State: meta.Failed})
	f.expectRoutes("a:s2 b:s1", "b:s1,s2")
}

func TestStrictReplicaGroupExcludesAServerThatLacksOneSegment(t *testing.T) {
	f := pair(t, config.StrictReplicaGroup)
	f.report("a", "s1", meta.Replica{})
	f.expectRoutes("b:s1,s2")
}

func TestMultiStageReplicaGroupFollowsTheDeclaredGroups(t *testing.T) {
	f := newFixture(t, config.Offline, 2, selecting(config.MultiStageReplicaGroup), "a", "b", "d", "c")
	f.add(uploaded("s1", "a", "b"), uploaded("s2", "c", "d"))
	f.expectRoutes("a:s1 d:s2", "b:s1 c:s2")
	f.report("d", "s2", meta.Replica{State: meta.Failed})
	f.expectRoutes("a:s1 c:s2", "b:s1 c:s2")
}

func TestDepartingReplicasAreTheLastChoiceThatServes(t *testing.T) {
	f := newFixture(t, config.Offline, 1, "", "a", "b")
	moving := uploaded("s", "a", "b")
	moving.Leaving = []string{"a"}
	f.add(moving)
	f.expectRoutes("b:s")
	f.report("b", "s", meta.Replica{})
	f.expectRoutes("a:s")
}

func consumed(partition, sequence int, status meta.Status, servers ...string) *meta.Segment {
	s := uploaded(fmt.Sprintf("%d-%d", partition, sequence), servers...)
	s.Status, s.Stream = status, &meta.StreamRange{Partition: partition, Sequence: sequence}
	return s
}

func TestEachPartitionHasOneTailPastItsClosedSegments(t *testing.T) {
	f := newFixture(t, config.Realtime, 1, "", "a")
	f.add(consumed(0, 0, meta.Done, "a"), consumed(0, 1, meta.Committing, "a"), consumed(0, 2, meta.InProgress, "a"),
		consumed(1, 0, meta.Done, "a"))
	paused := &meta.Change{}
	paused.Table(tableID).Partitions[1] = &meta.Partition{ID: 1, Opened: 1}
	f.view = f.view.Apply(paused)
	f.expectRoutes("a:0-0,0-1,1-0,0-2+,1-1+")
}

func TestUpsertPartitionNeverMixesReplicas(t *testing.T) {
	f := newFixture(t, config.Realtime, 2, `"upsertConfig":{"mode":"FULL"},`, "a", "b")
	f.add(consumed(0, 0, meta.Done, "a", "b"), consumed(0, 1, meta.InProgress, "a", "b"), consumed(1, 0, meta.InProgress, "a", "b"))
	f.expectRoutes("a:0-0,0-1+,1-0+", "b:0-0,0-1+,1-0+")
	f.report("a", "0-0", meta.Replica{State: meta.Failed})
	f.expectRoutes("a:1-0+ b:0-0,0-1+", "b:0-0,0-1+,1-0+")
}

func TestFailedServerIsRetriedElsewhereAndThenPassedOver(t *testing.T) {
	f := pair(t, config.Balanced)
	f.down["a"] = true
	f.expectCount(2, 0)
	if f.broker.suspects.until.Load() == nil || (*f.broker.suspects.until.Load())["a"].IsZero() {
		t.Error("the failure is not remembered")
	}
}

func TestRetryPrefersAnEarlierSuspectToTheServerThatJustFailed(t *testing.T) {
	f := pair(t, config.Balanced)
	f.broker.suspects.add("a", suspicion)
	f.down["b"] = true
	for range 2 {
		f.expectCount(2, 0)
	}
}

func TestMissingSegmentIsRetriedElsewhere(t *testing.T) {
	f := pair(t, config.Balanced)
	f.lacks["a"] = "s1"
	for range 2 {
		f.expectCount(2, 0)
	}
}

func TestWhatCannotBeReachedIsFlagged(t *testing.T) {
	f := newFixture(t, config.Offline, 1, "", "a", "b")
	f.add(uploaded("s1", "a"), uploaded("s2", "b"))
	f.lacks["a"] = "s1"
	f.expectCount(1, engine.CodeSegmentMissing)
	f.down["a"] = true
	f.expectCount(1, engine.CodeServerNotResponding)
	if len(f.asked["b"]) != 1 {
		t.Errorf("a retry with no other replica to turn to asked again: %v", f.asked)
	}
	f.view = f.view.WithInstance("a", nil)
	f.expectCount(1, engine.CodeSegmentsUnavailable)
}

func TestStaleRouteNeverMixesOldAndNewSegments(t *testing.T) {
	f := newFixture(t, config.Offline, 1, "", "a", "b")
	before := f.view
	f.add(uploaded("old1", "a"), uploaded("old2", "b"))
	f.stored = with(before, uploaded("new1", "a"), uploaded("new2", "a"), uploaded("new3", "b"))
	f.lacks["a"] = "old1"
	f.expectCount(3, 0)
}

func TestTimePruningKeepsExactlyTheSegmentsThatMayMatch(t *testing.T) {
	f, random := newFixture(t, config.Offline, 1, "", "a"), rand.New(rand.NewPCG(1, 1))
	segments := []*meta.Segment{uploaded("timeless", "a"), {Name: "empty", Status: meta.Uploaded, Servers: []string{"a"}}}
	for i := range 5 * runLength {
		s, start := uploaded(fmt.Sprint("s", i), "a"), epoch+random.Int64N(1000)
		s.Times = &completion.TimeRange{Min: start, Max: start + random.Int64N(1+random.Int64N(200))}
		segments = append(segments, s)
	}
	f.add(segments...)
	for range 100 {
		lo := epoch + random.Int64N(1200)
		hi, want := lo+random.Int64N(20), []string{"timeless"}
		for _, s := range segments[2:] {
			if s.Times.Min <= hi && s.Times.Max >= lo {
				want = append(want, s.Name)
			}
		}
		answer := f.query(fmt.Sprintf("%s WHERE ts BETWEEN %d AND %d", countAll, lo, hi))
		slices.Sort(want)
		if got := slices.Sorted(slices.Values(f.asked["a"])); !slices.Equal(got, want) {
			t.Fatalf("%d to %d asks for %v, want %v", lo, hi, got, want)
		}
		if answer.NumSegmentsPrunedByBroker != len(segments)-len(want) {
			t.Fatalf("%d segments count as pruned, want %d", answer.NumSegmentsPrunedByBroker, len(segments)-len(want))
		}
	}
}

func TestPartitionPruningUsesWhatEachSegmentSaw(t *testing.T) {
	f := newFixture(t, config.Offline, 1, "", "a")
	seen := func(name string, count int, ids ...int) *meta.Segment {
		s := uploaded(name, "a")
		s.Partitions = map[string]completion.Partitions{"key": {Function: "Modulo", Count: count, Seen: ids}}
		return s
	}
	f.add(seen("even", 2, 0), seen("mixed", 2, 0, 1), seen("odd", 2, 1), seen("third", 3, 0), uploaded("unknown", "a"))
	for filter, want := range map[string]string{
		"key = 4":                   "a:even,mixed,unknown",
		"key IN (3, 5)":             "a:mixed,odd,third,unknown",
		"key = 4 OR ts > 0":         "a:even,mixed,odd,third,unknown",
		"NOT (key = 4 AND ts > 10)": "a:even,mixed,odd,third,unknown",
	} {
		if got := f.routed(countAll + " WHERE " + filter); got != want {
			t.Errorf("%s asks for %s, want %s", filter, got, want)
		}
	}
}

func TestNamesIgnoreCaseAndRestrictionsFollowThem(t *testing.T) {
	f := pair(t, config.Balanced)
	forbidding := f.broker.Restricted(func(table string) bool { return table != "t" })
	for _, name := range []string{"t", "T", "t_OFFLINE", "T_offline", "default.t"} {
		if table, _ := f.broker.Table(name); table == nil {
			t.Errorf("%s is not found", name)
		}
		if _, err := forbidding.Table(name); err == nil {
			t.Errorf("%s gets past the restriction", name)
		}
	}
	if table, _ := f.broker.Table("t_REALTIME"); table != nil || len(forbidding.TableNames()) > 0 {
		t.Error("an absent or a forbidden table is shown")
	}
}

func TestBoundaryIsPinnedOnlyOnceEveryReplicaIsLoaded(t *testing.T) {
	f := newFixture(t, config.Offline, 2, "", "a", "b")
	f.add(inTimeOrder(2, "a", "b")...)
	realtime := &meta.Change{}
	realtime.Table("other").Record = &meta.TableRecord{ID: "other", RawName: "t", Type: config.Realtime}
	realtime.Table("other").Specs[0] = f.view.TableByID(tableID).Spec
	f.view = f.view.Apply(realtime)
	if boundary, err := f.broker.BoundaryFor("t", "pinned"); err != nil || *boundary.Pinned != epoch+1 {
		t.Errorf("got %v, %v", boundary, err)
	}
	f.report("b", "s0", meta.Replica{})
	if _, err := f.broker.BoundaryFor("t", "pinned"); refusal.KindOf(err) != refusal.NotReady {
		t.Errorf("got %v", err)
	}
}

// BenchmarkRouting measures a query whose time filter leaves one of many segments, apart from its scan.
func BenchmarkRouting(b *testing.B) {
	for _, count := range []int{100, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			f := newFixture(b, config.Offline, 1, "", "broker")
			f.add(inTimeOrder(count, "broker")...)
			f.query(countAll + " WHERE ts = 1")
			request := engine.Request{SQL: fmt.Sprintf("%s WHERE ts = %d", countAll, epoch+50)}
			b.ReportAllocs()
			for b.Loop() {
				clear(f.asked)
				f.engine.Run(b.Context(), request, f.broker).Release()
			}
		})
	}
}

// BenchmarkRebuild measures what the first query pays after a change to a table of 100,000 segments.
func BenchmarkRebuild(b *testing.B) {
	f := newFixture(b, config.Offline, 2, "", "a", "b")
	f.add(inTimeOrder(100_000, "a", "b")...)
	peers := f.broker.directory().peers
	before := newRoute(f.view, f.view.TableByID(tableID), peers, nil)
	f.add(uploaded("new", "a", "b"))
	for name, old := range map[string]*route{"all": nil, "one segment": before} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				newRoute(f.view, f.view.TableByID(tableID), peers, old)
			}
		})
	}
}

func inTimeOrder(count int, servers ...string) []*meta.Segment {
	segments := make([]*meta.Segment, count)
	for i := range segments {
		segments[i] = uploaded(fmt.Sprint("s", i), servers...)
		segments[i].Times = &completion.TimeRange{Min: epoch + int64(i), Max: epoch + int64(i)}
	}
	return segments
}
