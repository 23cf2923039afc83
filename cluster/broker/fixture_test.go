package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

const (
	tableID  = "id"
	epoch    = 1_700_000_000_000
	countAll = "SELECT COUNT(*) FROM t"
)

// fixture is a broker with a view that the test edits, and servers that fail on demand.
// Each segment, and each tail, holds one row.
type fixture struct {
	t      testing.TB
	broker *Broker
	engine *engine.Engine
	row    segment.Source

	view   *meta.View
	stored *meta.View    // what Sync catches up with, if the broker lags
	age    time.Duration // of the view

	mu    sync.Mutex
	asked map[string][]string // segments by server, since the last query began
	down  map[string]bool
	lacks map[string]string // a segment, by server

	refuses map[string]error
	behind  map[string][]int // partitions, by server
}

// newFixture has a table t with extra keys in its config, on servers whose replica groups follow their order.
func newFixture(t testing.TB, kind config.TableType, replication int, extra string, servers ...string) *fixture {
	schema, err := config.ParseSchema([]byte(`{"schemaName":"t","primaryKeyColumns":["key"],
		"dimensionFieldSpecs":[{"name":"key","dataType":"INT"}],
		"dateTimeFieldSpecs":[{"name":"ts","dataType":"LONG","format":"1:MILLISECONDS:EPOCH"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	table, err := config.ParseTable(fmt.Appendf(nil, `{"tableName":"t","tableType":%q,%s
		"tableIndexConfig":{"streamConfigs":{"streamType":"push"}},
		"segmentsConfig":{"timeColumnName":"ts","replication":%d}}`, kind, extra, replication))
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{t: t, engine: engine.New(engine.Options{}), view: &meta.View{},
		down: map[string]bool{}, lacks: map[string]string{}, refuses: map[string]error{}, behind: map[string][]int{}}
	f.broker, f.row = New("broker", f, f), oneRow(t, table.Columns(schema))
	change := &meta.Change{Members: map[string]*meta.Member{}}
	change.Table(tableID).Record = &meta.TableRecord{ID: tableID, RawName: "t", Type: kind}
	change.Table(tableID).Specs[0] = &meta.Spec{Schema: schema, Config: table}
	for group, id := range servers {
		change.Members[id] = &meta.Member{ID: id, Group: group}
		f.view = f.view.WithInstance(id, &meta.Instance{ID: id, Run: id, Roles: []meta.Role{meta.RoleServer}})
	}
	f.view = f.view.Apply(change)
	return f
}

func oneRow(t testing.TB, columns *format.Schema) segment.Source {
	batch, rows := vector.NewBatch(columns), index.NewMutable(columns, index.Options{})
	batch[0].Append(format.Value{Type: format.Int})
	batch[1].Append(format.Value{Type: format.Long, Int: epoch})
	if err := rows.Append(batch); err != nil {
		t.Fatal(err)
	}
	return rows.Source()
}

func uploaded(name string, servers ...string) *meta.Segment {
	return &meta.Segment{Name: name, Status: meta.Uploaded, Created: epoch, Servers: servers, File: completion.File{Rows: 1}}
}

// with returns the view in which the segments exist, and their servers report them.
func with(v *meta.View, segments ...*meta.Segment) *meta.View {
	change := &meta.Change{}
	for _, s := range segments {
		change.Table(tableID).Segments[s.Name] = s
		if s.Status == meta.InProgress {
			change.Table(tableID).Partitions[s.Stream.Partition] =
				&meta.Partition{ID: s.Stream.Partition, Consuming: s.Name, Opened: s.Stream.Sequence + 1}
		}
		for _, id := range s.Servers {
			v = v.WithReplicas(id, tableID, map[string]meta.Replica{s.Name: {State: s.Target()}})
		}
	}
	return v.Apply(change)
}

func (f *fixture) add(segments ...*meta.Segment) {
	f.view = with(f.view, segments...)
}

func (f *fixture) report(server, segment string, replica meta.Replica) {
	f.view = f.view.WithReplicas(server, tableID, map[string]meta.Replica{segment: replica})
}

func (f *fixture) View() *meta.View { return f.view }

func (f *fixture) Staleness() (time.Duration, int64) { return f.age, 0 }

func (f *fixture) Sync(context.Context) error {
	if f.stored != nil {
		f.view = f.stored
	}
	return nil
}

func (f *fixture) CountRows(context.Context, *meta.Instance, server.TimesRequest) ([]server.Tally, error) {
	return nil, nil
}

func (f *fixture) Scan(ctx context.Context, at *meta.Instance, scan *engine.Scan,
	request server.ScanRequest) (*engine.Partial, server.Gaps, error) {
	var names []string
	for _, ref := range request.Segments {
		names = append(names, ref.Name)
	}
	for _, tail := range request.Tails {
		names = append(names, fmt.Sprintf("%d-%d+", tail.Partition, tail.From))
	}
	f.mu.Lock()
	f.asked[at.ID] = append(f.asked[at.ID], names...)
	f.mu.Unlock()
	if f.down[at.ID] {
		return nil, server.Gaps{}, errors.New("connection refused")
	}
	if f.refuses[at.ID] != nil {
		return nil, server.Gaps{}, f.refuses[at.ID]
	}
	var snapshots []segment.Snapshot
	var missing []server.Missing
	for _, name := range names {
		if name == f.lacks[at.ID] {
			missing = append(missing, server.Missing{Segment: name, Cause: "is not here"})
		} else {
			snapshots = append(snapshots, segment.Snapshot{Name: name, Source: f.row})
		}
	}
	partial, err := f.execute(ctx, scan, request.Pin, snapshots)
	gaps := server.Gaps{Missing: missing}
	for _, partition := range f.behind[at.ID] {
		asked := slices.ContainsFunc(request.Tails, func(tail server.Tail) bool { return tail.Partition == partition })
		if asked || partition == server.WholeServer {
			gaps.Stale = append(gaps.Stale, server.Stale{Partition: partition, Cause: "it is stuck"})
		}
	}
	return partial, gaps, err
}

func (f *fixture) query(sql string) apitest.Answer {
	f.asked = map[string][]string{}
	result := f.engine.Run(f.t.Context(), engine.Request{SQL: sql}, f.broker)
	defer result.Release()
	return apitest.Decode[apitest.Answer](f.t, string(result.AppendJSON(nil)))
}

// expectCount runs a count that must be complete if code is 0, and otherwise flagged with that code.
func (f *fixture) expectCount(count int, code engine.Code) {
	f.t.Helper()
	answer, got := f.query(countAll), 0
	if len(answer.Exceptions) > 0 {
		got = answer.Exceptions[0].ErrorCode
	}
	if answer.Rows() != fmt.Sprintf("[[%d]]", count) || got != int(code) || answer.PartialResult != (code != 0) {
		f.t.Fatalf("got %s with %v, want %d with code %d", answer.Rows(), answer.Exceptions, count, code)
	}
}

// routed runs a query and returns who was asked for what, such as "a:s1,s2 b:s3".
func (f *fixture) routed(sql string) string {
	f.t.Helper()
	if answer := f.query(sql); len(answer.Exceptions) > 0 {
		f.t.Fatalf("%s: %v", sql, answer.Exceptions)
	}
	var calls []string
	for id, names := range f.asked {
		calls = append(calls, id+":"+strings.Join(names, ","))
	}
	slices.Sort(calls)
	return strings.Join(calls, " ")
}

// expectRoutes checks the set of routes that a run of counts takes.
func (f *fixture) expectRoutes(want ...string) {
	f.t.Helper()
	var got []string
	for range 12 {
		got = append(got, f.routed(countAll))
	}
	slices.Sort(got)
	got = slices.Compact(got)
	if !slices.Equal(got, want) {
		f.t.Fatalf("routes are %q, want %q", got, want)
	}
}
