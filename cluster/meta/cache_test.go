package meta_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

const id = metatest.TableID

func write(t *testing.T, c *meta.Cache, change *meta.Change) {
	t.Helper()
	if _, err := c.Update(t.Context(), func(_ *meta.View, into *meta.Change) error { *into = *change; return nil }); err != nil {
		t.Fatal(err)
	}
}

func withTable(t *testing.T, s store.Store) *meta.Cache {
	cache := metatest.Open(t, s)
	write(t, cache, metatest.NewTable(t, metatest.Config(t, config.Realtime, 1), "a"))
	return cache
}

// roll adds a segment, and counts it in a partition's record, which lies in another node.
func roll(v *meta.View, change *meta.Change) error {
	n := v.TableByID(id).NumSegments()
	name := fmt.Sprint("segment", n)
	change.Table(id).Segments[name] = &meta.Segment{Name: name, Status: meta.Done}
	change.Table(id).Partitions[0] = &meta.Partition{Opened: n + 1}
	return nil
}

func rollTimes(t *testing.T, c *meta.Cache, times int) {
	for range times {
		if _, err := c.Update(t.Context(), roll); err != nil {
			t.Error(err)
		}
	}
}

func checkWhole(t *testing.T, v *meta.View) int {
	t.Helper()
	table := v.TableByID(id)
	if p := table.Partition(0); p != nil && p.Opened != table.NumSegments() || p == nil && table.NumSegments() > 0 {
		t.Errorf("revision %d shows half a change: %d segments, partition %+v", v.Revision, table.NumSegments(), p)
	}
	return table.NumSegments()
}

func TestReadersNeverSeeHalfAChangeAndRivalWritersLoseNone(t *testing.T) {
	const each = 300
	tree := store.NewTree()
	first := withTable(t, tree.Connect())
	second, follower := metatest.Open(t, tree.Connect()), metatest.Open(t, tree.Connect())
	var writers sync.WaitGroup
	writers.Go(func() { rollTimes(t, first, each) })
	writers.Go(func() { rollTimes(t, second, each) })
	writers.Go(func() {
		for range 20 {
			if view, err := meta.Load(t.Context(), tree.Connect()); err != nil {
				t.Error(err)
			} else {
				checkWhole(t, view)
			}
		}
	})
	metatest.Await(t, follower, "every change has arrived", func(v *meta.View) bool { return checkWhole(t, v) == 2*each })
	writers.Wait()
}

// deaf is a store whose watches never fire.
type deaf struct{ store.Store }

func (deaf) Watch(context.Context, string) (<-chan struct{}, error)         { return nil, nil }
func (deaf) WatchChildren(context.Context, string) (<-chan struct{}, error) { return nil, nil }

func join(t *testing.T, c *meta.Cache, name string) *meta.Presence {
	t.Helper()
	presence, err := c.Join(t.Context(), meta.Instance{ID: name, Host: name, Roles: []meta.Role{meta.RoleServer}})
	if err != nil {
		t.Fatal(err)
	}
	return presence
}

func TestACacheThatFallsBehindTheJournalLoadsAfreshAndKeepsItsReports(t *testing.T) {
	tree := store.NewTree()
	writer := withTable(t, tree.Connect())
	sleeper := metatest.Open(t, deaf{tree.Connect()})
	join(t, sleeper, "a").Report(id, map[string]meta.Replica{"segment7": {State: meta.Online}})
	rollTimes(t, writer, 2200)
	if entries, _ := tree.Connect().List(t.Context(), "/journal"); len(entries) != 2048 {
		t.Errorf("the journal has %d entries", len(entries))
	}
	if err := sleeper.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	if v := sleeper.View(); checkWhole(t, v) != 2200 || !v.TableByID(id).Replica("segment7", "a").Serving() || v.Instance("a") == nil {
		t.Errorf("the view has %d segments and replicas %v", checkWhole(t, v), v.TableByID(id).Replicas("segment7"))
	}
}

func TestAWriteWhoseRequestOrReplyIsLostHappensOnce(t *testing.T) {
	tree := store.NewTree()
	flaky := &metatest.Flaky{Store: tree.Connect()}
	cache := withTable(t, flaky)
	rival := metatest.Open(t, tree.Connect())
	bystander := &meta.Change{Members: map[string]*meta.Member{"b": {ID: "b"}}}
	for i, fault := range []func(apply func() error){
		func(func() error) {},
		func(apply func() error) { _ = apply() },
		func(apply func() error) { _ = apply(); write(t, rival, bystander) },
		func(func() error) { write(t, rival, bystander) },
	} {
		flaky.Intercept(func(apply func() error) error {
			flaky.Intercept(nil)
			fault(apply)
			return metatest.ErrConnectionLost
		})
		rollTimes(t, cache, 1)
		if stored, err := meta.Load(t.Context(), tree.Connect()); err != nil || checkWhole(t, stored) != i+1 {
			t.Fatalf("fault %d left %d segments (%v)", i, checkWhole(t, stored), err)
		}
	}
}

func TestEveryKindOfRecordIsLoadedAndErased(t *testing.T) {
	tree := store.NewTree()
	cache := withTable(t, tree.Connect())
	change := &meta.Change{Schemas: map[string]*config.Schema{"évé nts": metatest.Schema(t)}, Leader: &meta.Leader{ID: "c"}, Clock: 5}
	table := change.Table(id)
	table.Lineages["l"], table.Jobs["j"] = &meta.Lineage{ID: "l", To: []string{"segment0"}}, &meta.Job{ID: "j"}
	table.Trash["old.h"] = &meta.Deleted{Segment: &meta.Segment{Name: "old"}, Purge: 9}
	write(t, cache, change)
	rollTimes(t, cache, 500)

	describe := func(v *meta.View) string {
		table := v.Table("events_REALTIME")
		text, _ := json.Marshal([]any{v.ClusterID, v.Revision, v.Leader, v.Clock, v.SchemaNames(), v.Members(), table.TableRecord, table.Spec,
			slices.Collect(table.Segments()), slices.Collect(table.Trash()), table.Partitions(),
			table.Lineages(), table.Jobs(), table.Hidden("segment0")})
		return string(text)
	}
	if loaded, err := meta.Load(t.Context(), tree.Connect()); err != nil || describe(loaded) != describe(cache.View()) {
		t.Fatalf("loaded %s (%v), want %s", describe(loaded), err, describe(cache.View()))
	}
	for more := true; more; {
		if _, err := cache.Update(t.Context(), func(v *meta.View, c *meta.Change) error { more = v.Erase(id, c); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	if left, err := tree.Connect().List(t.Context(), "/tables"); err != nil || len(left) > 0 || len(cache.View().Tables()) > 0 {
		t.Errorf("erasing left %v (%v)", left, err)
	}
}

// The paths and bytes are those that every later release must read.
func TestStoredFormIsPinned(t *testing.T) {
	s := store.NewTree().Connect()
	rollTimes(t, withTable(t, s), 1)
	names, _ := s.List(t.Context(), "/tables/t1")
	if want := []string{"partition-0", "segments-3267", "spec-1", "table"}; !slices.Equal(names, want) {
		t.Fatalf("the table's nodes are %v, want %v", names, want)
	}
	node, _ := s.Get(t.Context(), "/tables/t1/partition-0")
	if want := `{"version":2,"record":{"tables":{"t1":{"partitions":{"0":{"id":0,"opened":1,"offset":""}}}}}}`; string(node.Data) != want {
		t.Errorf("a partition is stored as %s, want %s", node.Data, want)
	}
}

func TestARecordFromALaterReleaseOrADamagedOneIsRefusedByName(t *testing.T) {
	for data, want := range map[string]string{`{"version":3,"record":[]}`: "has version 3", `{"version":1,"rec`: "is damaged"} {
		s := store.NewTree().Connect()
		withTable(t, s)
		if err := s.Apply(t.Context(), store.Set("/tables/t1/table", []byte(data), store.AnyVersion)); err != nil {
			t.Fatal(err)
		}
		if _, err := meta.Load(t.Context(), s); err == nil || !strings.Contains(err.Error(), "/tables/t1/table "+want) {
			t.Errorf("loading %s gave %v", data, err)
		}
	}
}

func TestACacheRefusesToFollowAnotherClusterOrAnOlderStore(t *testing.T) {
	for _, older := range []bool{false, true} {
		s := store.NewTree().Connect()
		cache := withTable(t, deaf{s})
		head, want := `{"version":1,"record":{"clusterId":"other","revision":7}}`, "holds cluster other"
		if older {
			head, want = fmt.Sprintf(`{"version":1,"record":{"clusterId":%q,"revision":0}}`, cache.View().ClusterID), "went back"
		}
		if err := s.Apply(t.Context(), store.Set("/head", []byte(head), store.AnyVersion)); err != nil {
			t.Fatal(err)
		}
		if _, err := cache.Update(t.Context(), roll); err == nil || !strings.Contains(err.Error(), want) || cache.View().TableByID(id) == nil {
			t.Errorf("got %v, want an error with %q, and the view as it was", err, want)
		}
	}
}

func TestAChangeThatIsTooLargeIsRefused(t *testing.T) {
	_, err := withTable(t, store.NewTree().Connect()).Update(t.Context(), func(_ *meta.View, change *meta.Change) error {
		change.Table(id).Jobs["j"] = &meta.Job{Segments: []string{strings.Repeat("x", store.MaxWrite)}}
		return nil
	})
	if refusal.KindOf(err) != refusal.TooLarge {
		t.Errorf("got %v", err)
	}
}

func reportMany(p *meta.Presence, n int, r meta.Replica) {
	reports := map[string]meta.Replica{}
	for i := range n {
		reports[fmt.Sprint("segment", i)] = r
	}
	p.Report(id, reports)
}

func countReplicas(v *meta.View, n int, state meta.State) (count int) {
	for i := range n {
		if v.TableByID(id).Replica(fmt.Sprint("segment", i), "a").State == state {
			count++
		}
	}
	return count
}

// checkReportsOutliveASession has a server's session end by expire, after which the server must be seen again in full.
func checkReportsOutliveASession(t *testing.T, server, broker *meta.Cache, expire func(gone func())) {
	const n = 3000 // with these problems, several writes' worth
	presence := join(t, server, "a")
	reportMany(presence, n, meta.Replica{State: meta.Online, Problem: strings.Repeat("é", 1000)})
	if got := countReplicas(server.View(), n, meta.Online); got != n {
		t.Fatalf("the server's own view has %d of its reports", got)
	}
	metatest.Await(t, broker, "the reports arrive", func(v *meta.View) bool { return countReplicas(v, n, meta.Online) == n })
	expire(func() {
		metatest.Await(t, broker, "the server is gone", func(v *meta.View) bool {
			return v.Instance("a") == nil && countReplicas(v, n, meta.Offline) == n
		})
		reportMany(presence, 10, meta.Replica{})
		rollTimes(t, broker, 1)
	})
	metatest.Await(t, broker, "the server is back", func(v *meta.View) bool {
		return v.Instance("a") != nil && countReplicas(v, n, meta.Online) == n-10
	})
	rollTimes(t, broker, 1)
	metatest.Await(t, server, "the server follows again", func(v *meta.View) bool { return checkWhole(t, v) == 2 })
}

func TestANodeRegistersAgainAfterItsSessionExpires(t *testing.T) {
	tree := store.NewTree()
	broker, session := withTable(t, tree.Connect()), tree.Connect()
	flaky := &metatest.Flaky{Store: session}
	checkReportsOutliveASession(t, metatest.Open(t, flaky), broker, func(gone func()) {
		flaky.Intercept(func(func() error) error { return metatest.ErrConnectionLost })
		session.Expire()
		gone()
		flaky.Intercept(nil)
	})
}

func TestARestartedNodeTakesOverItsLingeringSessionButAStrangerDoesNot(t *testing.T) {
	tree := store.NewTree()
	broker, killed := withTable(t, tree.Connect()), metatest.Open(t, tree.Connect())
	reportMany(join(t, killed, "a"), 5, meta.Replica{State: meta.Online})
	metatest.Await(t, broker, "the reports arrive", func(v *meta.View) bool { return countReplicas(v, 5, meta.Online) == 5 })
	killed.Close()

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := metatest.Open(t, tree.Connect()).Join(ctx, meta.Instance{ID: "a", Host: "elsewhere"}); err == nil || errors.Is(err, ctx.Err()) {
		t.Errorf("joining from another address gave %v", err)
	}
	restarted := metatest.Open(t, tree.Connect())
	run := join(t, restarted, "a").Instance().Run
	for _, cache := range []*meta.Cache{broker, restarted} {
		metatest.Await(t, cache, "the old reports are gone", func(v *meta.View) bool {
			return v.Instance("a") != nil && v.Instance("a").Run == run && countReplicas(v, 5, meta.Offline) == 5
		})
	}
}

func TestAfterABarrierEveryNodeHasSeenWhatTheWriterHad(t *testing.T) {
	tree := store.NewTree()
	leader := withTable(t, tree.Connect())
	server, broker := metatest.Open(t, tree.Connect()), metatest.Open(t, tree.Connect())
	presence := join(t, server, "a")
	join(t, broker, "b")
	for n := 1; n <= 30; n++ {
		rollTimes(t, leader, 1)
		reportMany(presence, n, meta.Replica{State: meta.Online})
		metatest.Await(t, leader, "the leader knows", func(v *meta.View) bool {
			return v.Instance("b") != nil && countReplicas(v, n, meta.Online) == n
		})
		leader.Barrier(t.Context())
		if v := broker.View(); checkWhole(t, v) != n || countReplicas(v, n, meta.Online) != n {
			t.Fatalf("round %d: the broker has %d segments and %d replicas", n, checkWhole(t, v), countReplicas(v, n, meta.Online))
		}
	}
}

func TestReportsThatComeAndGoAtRandomEndTheSameEverywhere(t *testing.T) {
	const segments = 400
	tree := store.NewTree()
	broker, server := withTable(t, tree.Connect()), metatest.Open(t, tree.Connect())
	presence, random := join(t, server, "a"), rand.New(rand.NewPCG(1, 1))
	want := map[string]meta.Replica{}
	for round := range 30 {
		for range 300 {
			name, report := fmt.Sprint("segment", random.IntN(segments)), meta.Replica{Server: "a"}
			if random.IntN(3) > 0 {
				report.State, report.Bytes = meta.Online, random.Int64N(3)
			}
			want[name] = report
			presence.Report(id, map[string]meta.Replica{name: report})
			runtime.Gosched()
		}
		for _, cache := range []*meta.Cache{server, broker} {
			metatest.Await(t, cache, fmt.Sprint("round ", round, " has arrived"), func(v *meta.View) bool {
				return !slices.ContainsFunc(slices.Collect(maps.Keys(want)), func(name string) bool {
					return v.TableByID(id).Replica(name, "a") != want[name]
				})
			})
		}
	}
	reportMany(presence, segments, meta.Replica{})
	metatest.Await(t, broker, "all are withdrawn", func(v *meta.View) bool { return countReplicas(v, segments, meta.Offline) == segments })
	if left, err := tree.Connect().List(t.Context(), "/replicas"); err != nil || len(left) > 0 {
		t.Errorf("the pages %v are left (%v)", left, err)
	}
}

// follower is a ZooKeeper server that repeats its first answer for each node until it is told to catch up.
type follower struct {
	store.Store
	mu      sync.Mutex // keeps an answer from before a Sync from being noted after it
	answers sync.Map
}

func (f *follower) Get(ctx context.Context, path string) (store.Node, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	node, err := f.Store.Get(ctx, path)
	if err != nil {
		return node, err
	}
	first, _ := f.answers.LoadOrStore(path, node)
	return first.(store.Node), nil
}

func (f *follower) Sync(context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answers.Clear()
	return nil
}

func (f *follower) Watch(context.Context, string) (<-chan struct{}, error) { return nil, nil }

func TestSyncSeesPastAServerThatLags(t *testing.T) {
	tree := store.NewTree()
	writer := withTable(t, tree.Connect())
	reader := metatest.Open(t, &follower{Store: tree.Connect()})
	rollTimes(t, writer, 1)
	if err := reader.Sync(t.Context()); err != nil || reader.View().Revision != writer.View().Revision {
		t.Fatalf("the reader is at revision %d of %d: %v", reader.View().Revision, writer.View().Revision, err)
	}
}
