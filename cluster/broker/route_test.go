package broker

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
)

// describe spells all of a route that decides where a query goes.
func describe(r *route) string {
	var text strings.Builder
	for _, s := range r.segments {
		fmt.Fprintf(&text, "%s %p %v %v\n", s.Name, s.Segment, s.span, s.replicas.candidates)
	}
	for _, tail := range r.tails {
		fmt.Fprintln(&text, tail.Tail, tail.replicas.candidates)
	}
	fmt.Fprintln(&text, r.runs, r.empty)
	return text.String()
}

func (f *fixture) changeAtRandom(r *rand.Rand) {
	servers := [][]string{{"a", "b"}, {"b", "c"}, {"c"}, {"a", "gone"}}[r.IntN(4)]
	s := consumed(r.IntN(3), r.IntN(40), []meta.Status{meta.Done, meta.Done, meta.Committing, meta.InProgress}[r.IntN(4)], servers...)
	change := &meta.Change{}
	switch r.IntN(12) {
	case 0, 1:
		change.Table(tableID).Segments[s.Name] = nil
	case 2, 3, 4:
		f.report(servers[0], s.Name, meta.Replica{State: []meta.State{meta.Offline, meta.Online, meta.Failed}[r.IntN(3)]})
	case 5:
		change.Table(tableID).Lineages["l"] = &meta.Lineage{ID: "l", State: meta.Replacing, To: []string{s.Name}}
	default:
		s.Rows, s.Stream.LostRows, s.Leaving = r.IntN(4), r.IntN(20)/19, servers[:r.IntN(2)]
		if start := r.Int64N(30); start > 2 {
			s.Times = &completion.TimeRange{Min: start, Max: start + r.Int64N(30)}
		}
		if r.IntN(10) == 0 {
			s.Arriving = "run"
		}
		f.add(s)
	}
	f.view = f.view.Apply(change)
}

func TestAPatchedRouteIsTheSameAsAFreshOne(t *testing.T) {
	for _, extra := range []string{"", selecting(config.StrictReplicaGroup), `"upsertConfig": {},`} {
		f, r := newFixture(t, config.Realtime, 2, extra, "a", "b", "c"), rand.New(rand.NewPCG(1, 2))
		peers, patches := f.broker.directory().peers, 0
		old := newRoute(f.view, f.view.TableByID(tableID), peers, nil)
		for step := range 400 {
			for range 1 + r.IntN(3) {
				f.changeAtRandom(r)
			}
			table, before := f.view.TableByID(tableID), describe(old)
			if _, few := old.changesIn(table, peers); few {
				patches++
			}
			next := newRoute(f.view, table, peers, old)
			if got, want := describe(next), describe(newRoute(f.view, table, peers, nil)); got != want {
				t.Fatalf("with %s step %d gives\n%s\nwant\n%s", extra, step, got, want)
			}
			if describe(old) != before {
				t.Fatalf("with %s step %d changes the route that running queries use", extra, step)
			}
			old = next
		}
		if patches < 200 {
			t.Errorf("only %d routes were patched", patches)
		}
	}
}

// failingElsewhere has another node fail a query, while this node's own scan lasts until it is ended.
type failingElsewhere struct{ Servers }

func (failingElsewhere) Scan(ctx context.Context, at *meta.Instance, _ *engine.Scan,
	_ server.ScanRequest) (*engine.Partial, server.Gaps, error) {
	if at.ID != "broker" {
		return nil, server.Gaps{}, &engine.Exception{Code: engine.CodeExecution, Message: "division by zero"}
	}
	<-ctx.Done()
	return nil, server.Gaps{}, &engine.Exception{Code: engine.CodeInternal, Message: ctx.Err().Error()}
}

func TestAFailureElsewhereEndsTheNodesOwnScan(t *testing.T) {
	f := newFixture(t, config.Offline, 1, "", "broker", "other")
	f.add(uploaded("s1", "broker"), uploaded("s2", "other"))
	f.broker.servers = failingElsewhere{}
	if got := f.query(countAll).Exceptions; len(got) != 1 || !strings.Contains(got[0].Message, "division by zero") {
		t.Errorf("got %v", got)
	}
}
