package repair

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

// scene is a table on the servers a, b and c.
type scene struct {
	*testing.T
	view *meta.View
	seen Observed
}

func newScene(t *testing.T, kind config.TableType, replication int, settings ...string) *scene {
	return &scene{t, metatest.View(t, metatest.Config(t, kind, replication, settings...), "a", "b", "c"),
		Observed{Now: time.Unix(0, 0), Down: map[string]time.Time{}, ReplaceAfter: time.Minute, FullScan: true}}
}

// streamScene has one partition on a and b, whose segments s0, s1 and so on have the given statuses and are served.
func streamScene(t *testing.T, statuses []meta.Status, settings ...string) *scene {
	s := newScene(t, config.Realtime, 2, settings...)
	p := &meta.Partition{Servers: []string{"a", "b"}, Opened: len(statuses), Offset: "70"}
	s.edit(func(c *meta.TableChange) {
		c.Partitions[0] = p
		for i, status := range statuses {
			segment := &meta.Segment{Name: fmt.Sprint("s", i), Status: status, Servers: p.Servers, Spec: 1, Stream: &meta.StreamRange{Sequence: i}}
			switch c.Segments[segment.Name] = segment; status {
			case meta.Done:
				segment.File = completion.File{Hash: "h", Location: "deep/" + segment.Name}
			case meta.Committing:
				segment.Stream.Committer, p.Committing = "a", append(p.Committing, segment.Name)
			default:
				p.Consuming = segment.Name
			}
		}
	})
	s.serve("a")
	s.serve("b")
	return s
}

func (s *scene) table() *meta.Table                { return s.view.TableByID(metatest.TableID) }
func (s *scene) edit(edit func(*meta.TableChange)) { s.view = metatest.Edit(s.view, edit) }

func (s *scene) editSegment(name string, edit func(*meta.Segment)) {
	s.edit(func(c *meta.TableChange) { c.Segments[name] = s.table().Segment(name).Edit(); edit(c.Segments[name]) })
}

func (s *scene) editPartition(edit func(*meta.Partition)) {
	s.edit(func(c *meta.TableChange) { c.Partitions[0] = new(*s.table().Partition(0)); edit(c.Partitions[0]) })
}

func (s *scene) report(server, segment string, r meta.Replica) {
	s.view = s.view.WithReplicas(server, metatest.TableID, map[string]meta.Replica{segment: r})
}

// serve has a server take up the named segments, or all that it is assigned.
func (s *scene) serve(server string, names ...string) {
	for segment := range s.table().Segments() {
		if segment.AssignedTo(server) && (names == nil || slices.Contains(names, segment.Name)) {
			r := meta.Replica{State: meta.Consuming}
			if segment.Complete() {
				r = meta.Replica{State: meta.Online, Hash: segment.Hash}
			}
			s.report(server, segment.Name, r)
		}
	}
}

func (s *scene) kill(server string, ago time.Duration) {
	s.view, s.seen.Down[server] = s.view.WithInstance(server, nil), s.seen.Now.Add(-ago)
	for segment := range s.table().Segments() {
		s.report(server, segment.Name, meta.Replica{})
	}
}

// expect repairs until nothing is left to do, and checks the servers of the segments, in order of name.
// Those that are leaving follow a minus, and the repairer a question mark.
func (s *scene) expect(want string) {
	s.Helper()
	for rounds := 0; ; rounds++ {
		change := &meta.Change{}
		Plan(s.view, s.table(), s.seen, change)
		if change.Empty() {
			break
		} else if s.view = s.view.Apply(change); rounds == 100 {
			s.Fatal("the repairs do not end")
		}
	}
	var got []string
	for _, segment := range slices.SortedFunc(s.table().Segments(), func(a, b *meta.Segment) int { return strings.Compare(a.Name, b.Name) }) {
		text := strings.Join(segment.Staying(), "") + "-" + strings.Join(segment.Leaving, "")
		got = append(got, strings.TrimSuffix(strings.TrimSuffix(text, "-")+"?"+segment.Repairer, "?"))
	}
	if strings.Join(got, " ") != want {
		s.Fatalf("the segments are on %q, want %q", strings.Join(got, " "), want)
	}
}

var (
	sealed     = []meta.Status{meta.Done, meta.InProgress}
	committing = []meta.Status{meta.Done, meta.Committing, meta.InProgress}
)

func TestAPartitionWithoutAConsumingSegmentGetsOneWhereTheLastEnded(t *testing.T) {
	s := streamScene(t, sealed)
	s.edit(func(c *meta.TableChange) { c.Segments["s0"], c.Segments["s1"] = nil, nil })
	s.expect("ab")
	if opened := s.table().Segment(s.table().Partition(0).Consuming).Stream; opened.Start != "70" || opened.Sequence != 2 {
		t.Errorf("opened %+v", opened)
	}
}

func TestAChildPartitionWaitsForItsParentToEnd(t *testing.T) {
	s := streamScene(t, sealed)
	s.edit(func(c *meta.TableChange) { c.Partitions[1] = &meta.Partition{ID: 1, Parents: []int{0, 99}} })
	s.expect("ab ab")
	s.editPartition(func(p *meta.Partition) { p.Ended = true })
	s.expect("ac ab ab")
}

func TestAStaleListOfCommittingSegmentsIsMended(t *testing.T) {
	s := streamScene(t, []meta.Status{meta.Done, meta.Committing, meta.Committing, meta.InProgress})
	s.editPartition(func(p *meta.Partition) { p.Committing = []string{"s0", "s2", "gone"} })
	s.expect("ab ab ab ab")
	if got := s.table().Partition(0).Committing; !slices.Equal(got, []string{"s1", "s2"}) {
		t.Errorf("the list is %v", got)
	}
}

func TestASegmentIsReplayedOnlyWhenNobodyIsMakingItsFile(t *testing.T) {
	s := streamScene(t, committing)
	s.expect("ab ab ab")
	s.kill("a", 0)
	s.report("b", "s1", meta.Replica{State: meta.Online})
	s.expect("ab ab ab")
	s.report("b", "s1", meta.Replica{State: meta.Failed, Problem: "disk"})
	s.expect("ab ab?b ab")
	s.kill("b", failoverAfter)
	s.kill("a", failoverAfter)
	s.expect("ac-b ac-b?c ac-b")
}

func TestAMissingCopyIsAskedOfAReplicaThatHasTheRightFile(t *testing.T) {
	s := streamScene(t, sealed)
	s.edit(func(c *meta.TableChange) { ForgetCopies(s.table(), map[string]bool{"deep/s0": true}, c) })
	s.report("a", "s0", meta.Replica{State: meta.Online, Hash: "other"})
	s.expect("ab?b ab")
	s.serve("a")
	s.expect("ab?b ab")
	s.report("b", "s0", meta.Replica{State: meta.Online, Hash: "h", Problem: "cannot upload"})
	s.expect("ab?a ab")
}

func TestTheLocationOfALastCopyIsKeptEvenIfItSeemsBad(t *testing.T) {
	s := streamScene(t, sealed)
	s.kill("a", 0)
	s.report("b", "s0", meta.Replica{State: meta.Failed})
	s.edit(func(c *meta.TableChange) { ForgetCopies(s.table(), map[string]bool{"deep/s0": true}, c) })
	if s.table().Segment("s0").Location == "" {
		t.Error("the location is gone")
	}
}

func TestAServerIsReplacedOnlyOnceItHasBeenDownForLong(t *testing.T) {
	s := newScene(t, config.Offline, 2)
	s.edit(func(c *meta.TableChange) {
		for name, on := range map[string][]string{"x": {"a", "b"}, "y": {"b", "c"}} {
			c.Segments[name] = &meta.Segment{Name: name, Status: meta.Uploaded, Servers: on, File: completion.File{Hash: "h", Location: name}}
		}
	})
	s.serve("b")
	s.kill("a", 59*time.Second)
	s.expect("ab bc")
	s.kill("a", time.Minute)
	s.expect("bc-a bc")
	s.serve("c")
	s.expect("bc bc")
}

func TestADimensionTableLeavesALostServerAndReturnsWithIt(t *testing.T) {
	s := newScene(t, config.Offline, 1, "isDimTable=true")
	s.edit(func(c *meta.TableChange) {
		c.Segments["x"] = &meta.Segment{Name: "x", Status: meta.Uploaded, File: completion.File{Hash: "h", Location: "x"}}
	})
	s.expect("abc")
	s.serve("b")
	s.serve("c")
	s.kill("a", 59*time.Second)
	s.expect("abc")
	s.kill("a", time.Minute)
	s.expect("bc")
	s.view = metatest.Running(s.view, "a")
	clear(s.seen.Down)
	s.expect("abc")
}

func TestATableShortOfReplicasUsesAServerThatJoins(t *testing.T) {
	s := streamScene(t, sealed)
	s.edit(func(c *meta.TableChange) {
		c.Specs[1] = &meta.Spec{Schema: s.table().Schema, Config: metatest.Config(t, config.Realtime, 4)}
	})
	s.expect("abc abc")
	s.view = s.view.Apply(&meta.Change{Members: map[string]*meta.Member{"d": {ID: "d"}}})
	s.expect("abcd abcd")
}

func (s *scene) moveToBAndC() {
	s.editPartition(func(p *meta.Partition) { p.Servers, p.Moving = []string{"b", "c"}, true })
}

func (s *scene) finish(name string) {
	s.editSegment(name, func(done *meta.Segment) { done.Status, done.Hash, done.Location = meta.Done, "h", "deep" })
	s.serve("a", name)
	s.serve("b", name)
}

func TestAMoveLeavesACommittingSegmentAloneAndDropsNoReplicaEarly(t *testing.T) {
	s := streamScene(t, committing)
	s.moveToBAndC()
	s.expect("bc-a ab bc-a")
	s.serve("c", "s2")
	s.report("c", "s0", meta.Replica{State: meta.Failed, Problem: "disk"})
	s.expect("bc-a ab bc")
	s.finish("s1")
	s.expect("bc-a bc-a bc")
	s.serve("c")
	s.expect("bc bc bc")
	if s.table().Partition(0).Moving {
		t.Error("the partition is still marked as moving")
	}
}

func TestAnUpsertPartitionMovesInOrderAndLeavesItsServerAllAtOnce(t *testing.T) {
	s := streamScene(t, committing, metatest.Upsert, metatest.Strict)
	s.moveToBAndC()
	s.expect("bc-a ab ab")
	s.serve("c")
	s.expect("bc-a ab ab")
	s.finish("s1")
	s.expect("bc-a bc-a bc-a")
	s.serve("c", "s1")
	s.expect("bc-a bc-a bc-a")
	s.serve("c")
	s.expect("bc bc bc")
}

func TestAPushTableStaysWithItsLog(t *testing.T) {
	s := streamScene(t, sealed, metatest.Stream+"streamType=push")
	s.kill("a", time.Hour)
	s.kill("b", time.Hour)
	s.expect("ab ab")
}

func TestANewSpecForcesACommitAndTheOldIsKeptUntilItsSegmentsAreSafe(t *testing.T) {
	s := streamScene(t, sealed)
	s.edit(func(c *meta.TableChange) {
		c.Record, c.Specs[2] = new(*s.table().TableRecord), s.table().Spec
		c.Record.CurrentSpec = 2
	})
	s.expect("ab ab")
	if !s.table().Segment("s1").Stream.ForceCommit || len(s.table().Specs()) != 2 {
		t.Fatalf("the segment is %+v, and the specs are %v", s.table().Segment("s1").Stream, s.table().Specs())
	}
	s.finish("s1")
	s.expect("ab ab")
	if got := s.table().Specs(); !slices.Equal(got, []int{2}) {
		t.Errorf("the specs are %v", got)
	}
}

func TestAnUploadThatAnEarlierLeaderLeftHiddenIsWithdrawn(t *testing.T) {
	s := newScene(t, config.Offline, 1)
	s.view = s.view.Apply(&meta.Change{Leader: &meta.Leader{Run: "now"}})
	s.edit(func(c *meta.TableChange) {
		c.Segments["x"] = &meta.Segment{Name: "x", Status: meta.Uploaded, Servers: []string{"a"}, Arriving: "before"}
		c.Segments["y"] = &meta.Segment{Name: "y", Status: meta.Uploaded, Servers: []string{"b"}, Arriving: "now"}
	})
	s.expect("b")
}
