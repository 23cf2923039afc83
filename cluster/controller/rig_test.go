package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/cluster/upload"
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/metrics"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
	"github.com/gamaydb/gamay/internal/testkit/streamtest"
	"github.com/gamaydb/gamay/internal/timefmt"
	"github.com/gamaydb/gamay/internal/vfs"
)

const (
	offline  = "events_OFFLINE"
	realtime = "events_REALTIME"
)

// today is noon on the day at which the controllers' clock starts.
var today = time.Date(2026, 3, 20, 12, 0, 0, 0, time.UTC)

func daysAgo(days float64) int64 { return today.UnixMilli() - int64(days*timefmt.Day) }

// rig is a leading controller, the schema events, and a server a that claims to hold whatever it is assigned.
type rig struct {
	testing.TB
	*Controller
	ctx     context.Context
	connect func() store.Store
	deep    deepstore.Store
	stream  *streamtest.Source
	metrics *metrics.Registry // of the controller that was added last
	elapsed atomic.Int64
	a       *puppet
}

func newRig(t testing.TB) *rig {
	tree := store.NewTree()
	return newRigOn(t, func() store.Store { return tree.Connect() })
}

func newRigOn(t testing.TB, connect func() store.Store) *rig {
	r := &rig{TB: t, ctx: t.Context(), connect: connect, stream: streamtest.New(2)}
	r.deep = must(deepstore.Open(t.TempDir(), vfs.OS))(t)
	r.Controller = r.addController("first", connect())
	r.a = r.addServer("a")
	r.ok(r.Schemas.Add(r.ctx, metatest.Schema(t), false, false))
	return r
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) refused(err error, kind refusal.Kind, text string) {
	r.Helper()
	if err == nil || refusal.KindOf(err) != kind || !strings.Contains(err.Error(), text) {
		r.Errorf("got %v (%d), want %d with %q", err, refusal.KindOf(err), kind, text)
	}
}

func second[T any](_ T, err error) error { return err }

func (r *rig) addController(id string, session store.Store) *Controller {
	cache := metatest.Open(r, session)
	presence := must(cache.Join(r.ctx, meta.Instance{ID: id, Roles: []meta.Role{meta.RoleController}}))(r)
	source := r.stream
	r.metrics = metrics.New()
	c := Start(Options{
		Cache: cache, Self: presence.Instance(), Deep: r.deep, Staging: must(deepstore.NewStaging(vfs.OS, r.TempDir()))(r),
		Log: metatest.Log, Metrics: r.metrics,
		OpenSource: func(map[string]string) (stream.Source, error) { return source, nil },
		Now:        func() time.Time { return today.Add(time.Duration(r.elapsed.Load())) },
	})
	r.Cleanup(c.Close)
	return c
}

func (r *rig) uploader() *upload.Uploader {
	return &upload.Uploader{Segments: r.Segments, Staging: r.Segments.staging, Budget: budget.NewPool(0)}
}

// pass moves the clock on in steps that retention believes, and runs it after each.
func (r *rig) pass(days int) {
	r.Helper()
	for range days {
		r.elapsed.Add(int64(24 * time.Hour))
		r.ok(r.retention.Run(r.ctx))
	}
}

func (r *rig) await(what string, ready func(*meta.View) bool) {
	r.Helper()
	metatest.Await(r, r.leader.Cache, what, ready)
}

func (r *rig) table(name string) *meta.Table { return r.leader.Cache.View().Table(name) }

func (r *rig) addTable(kind config.TableType, replication int, settings ...string) {
	r.Helper()
	r.ok(r.Tables.Add(r.ctx, metatest.Config(r, kind, replication, settings...)))
}

func rows(times ...int64) *strings.Reader {
	var lines strings.Builder
	for i, ts := range times {
		fmt.Fprintf(&lines, "{\"id\": %d, \"ts\": %d}\n", i, ts)
	}
	return strings.NewReader(lines.String())
}

func fixedName(name string) string {
	return fmt.Sprintf(`{"inputFormat": "json", "segmentNameGenerator.type": "fixed", "segmentNameGenerator.configs.segment.name": %q}`, name)
}

// ingest adds a segment with a row at each time.
func (r *rig) ingest(name string, times ...int64) {
	r.Helper()
	must(r.uploader().IngestFile(r.ctx, offline, fixedName(name), "rows.json", rows(times...), ""))(r)
}

// visible returns the names of the complete segments that queries see, with a stream's shortened to partition__sequence.
func visible(t *meta.Table) string {
	var names []string
	for s := range t.Segments() {
		if name := s.Name; s.Complete() && !t.Hidden(name) {
			if s.Stream != nil {
				name = fmt.Sprintf("%d__%d", s.Stream.Partition, s.Stream.Sequence)
			}
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (r *rig) expectVisible(table, want string) {
	r.Helper()
	if got := visible(r.table(table)); got != want {
		r.Fatalf("table %s shows %q, want %q", table, got, want)
	}
}

func (r *rig) expectFiles(tableID string, want int) {
	r.Helper()
	if keys := must(r.deep.List(r.ctx, tableID))(r); len(keys) != want {
		r.Fatalf("the deep store has %v, want %d files", keys, want)
	}
}

func (r *rig) expectAlerts(want ...string) {
	r.Helper()
	var got []string
	for _, alert := range r.Alerts() {
		got = append(got, alert.Name)
	}
	if !slices.Equal(got, want) {
		r.Fatalf("the alerts are %+v, want %v", r.Alerts(), want)
	}
}

// consumingAt returns the consuming segment of a partition, or nil.
func (r *rig) consumingAt(partition int) *meta.Segment {
	return r.table(realtime).Segment(r.table(realtime).Partition(partition).Consuming)
}

func send(ctx context.Context, c *Controller, req completion.Request, kind completion.Kind, want completion.Status) error {
	req.Kind = kind
	if reply, err := c.Commits.Complete(ctx, req); err != nil || reply.Status != want {
		return errors.Join(fmt.Errorf("%s for %s got %+v, want %s", kind, req.Segment, reply, want), err)
	}
	return nil
}

// startCommit closes a partition's segment at an offset, and returns the request with which to finish it.
func startCommit(ctx context.Context, c *Controller, partition, offset int) (completion.Request, error) {
	t := c.leader.Cache.View().Table(realtime)
	s := t.Segment(t.Partition(partition).Consuming)
	req := completion.Request{TableID: t.ID, Table: realtime, Segment: s.Name, Server: s.Servers[0], Reason: completion.RowLimit}
	req.Position = completion.Position{Offset: fmt.Sprint(offset), Rows: 1}
	req.File = &completion.File{Hash: "0123456789abcdef", Rows: 1, Bytes: 1 << 20, Times: &completion.TimeRange{Min: daysAgo(0), Max: daysAgo(0)}}
	req.File.Location = deepstore.Key(t.ID, s.Name, req.File.Hash)
	return req, errors.Join(send(ctx, c, req, completion.Consumed, completion.Commit),
		send(ctx, c, req, completion.CommitStart, completion.CommitContinue))
}

// commit takes a partition's segment through to DONE, with rows from one time to another.
func (r *rig) commit(partition, offset int, from, to int64) {
	r.Helper()
	r.finish(must(startCommit(r.ctx, r.Controller, partition, offset))(r), from, to)
}

func (r *rig) finish(req completion.Request, from, to int64) {
	r.Helper()
	req.File.Times = &completion.TimeRange{Min: from, Max: to}
	r.ok(r.deep.Put(r.ctx, req.File.Location, strings.NewReader(""), 0))
	r.ok(send(r.ctx, r.Controller, req, completion.CommitEnd, completion.CommitSuccess))
}

// puppet is a server that only reports.
type puppet struct {
	cache    *meta.Cache
	session  store.Store
	presence *meta.Presence
	id       string

	mu      sync.Mutex
	applied map[string]*meta.Table
	// instead, if set, is reported of each complete segment from now on.
	instead *meta.Replica
}

func (r *rig) addServer(id string) *puppet {
	p := &puppet{id: id, session: r.connect(), applied: map[string]*meta.Table{}}
	p.cache = metatest.Open(r, p.session)
	p.presence = must(p.cache.Join(r.ctx, meta.Instance{ID: id, Roles: []meta.Role{meta.RoleServer}}))(r)
	p.follow() // or its first reports could replace those that a test makes

	go p.cache.Await(r.ctx, func(*meta.View) bool { p.follow(); return false }) //nolint:errcheck // it ends with the test
	r.await(id+" is a member", func(v *meta.View) bool { return v.Member(id) != nil })
	return p
}

func (p *puppet) follow() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, t := range p.applied {
		if p.cache.View().TableByID(id) == nil {
			for s := range t.Segments() {
				p.presence.Report(id, map[string]meta.Replica{s.Name: {}})
			}
			delete(p.applied, id)
		}
	}
	for _, t := range p.cache.View().Tables() {
		reports := map[string]meta.Replica{}
		for name := range t.ChangedSince(p.applied[t.ID]) {
			switch s := t.Segment(name); {
			case s == nil || !s.AssignedTo(p.id):
				reports[name] = meta.Replica{}
			case !s.Complete():
				reports[name] = meta.Replica{State: meta.Consuming}
			case p.instead != nil:
				reports[name] = *p.instead
			default:
				reports[name] = meta.Replica{State: meta.Online, Hash: s.Hash}
			}
		}
		p.applied[t.ID] = t
		p.presence.Report(t.ID, reports)
	}
}

// reportInstead sets what the server says of the segments that change from now on. With nil it takes up them all.
func (p *puppet) reportInstead(r *meta.Replica) {
	p.mu.Lock()
	p.instead = r
	if r == nil {
		clear(p.applied)
	}
	p.mu.Unlock()
	p.follow()
}

func (p *puppet) kill() {
	p.cache.Close()
	p.session.Close()
}
