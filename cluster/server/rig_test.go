package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/controller"
	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/cluster/upload"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/ingest/stream/sources"
	"github.com/gamaydb/gamay/internal/metrics"
	"github.com/gamaydb/gamay/internal/testkit/streamtest"
	"github.com/gamaydb/gamay/internal/testkit/vfstest"
	"github.com/gamaydb/gamay/internal/vfs"
)

var background = context.Background()

// rig is a cluster in one process: a real controller and real servers around a metadata tree, a folder and a stream
// in memory. It has one table, called t.
type rig struct {
	testing.TB
	dir      string
	connect  func() store.Store
	cache    *meta.Cache
	ctl      *controller.Controller
	uploader *upload.Uploader
	deep     deepstore.Store
	deepFS   *vfstest.FS
	stream   *streamtest.Source
	skew     atomic.Int64 // of the controller's clock
	ids      []int        // of the rows that produce has written

	mu    sync.Mutex
	nodes map[string]*node
}

func newRig(t testing.TB, partitions int) *rig {
	tree := store.NewTree()
	return newRigOn(t, t.TempDir(), vfstest.New(), func() store.Store { return tree.Connect() }, partitions)
}

func newRigOn(t testing.TB, dir string, deepFS *vfstest.FS, connect func() store.Store, partitions int) *rig {
	r := &rig{TB: t, dir: dir, connect: connect, deepFS: deepFS, stream: streamtest.New(partitions), nodes: map[string]*node{}}
	var presence *meta.Presence
	var leave func()
	r.cache, presence, leave = r.join("controller", meta.RoleController)
	r.deep = must(deepstore.Open(filepath.Join(dir, "deep"), deepFS))(t)
	staging := must(deepstore.NewStaging(vfs.OS, filepath.Join(dir, "temp")))(t)
	r.ctl = controller.Start(controller.Options{
		Cache: r.cache, Self: presence.Instance(), Deep: r.deep, Staging: staging, Log: r.logger("controller"),
		OpenSource: func(settings map[string]string) (stream.Source, error) {
			if settings["streamType"] == "push" {
				return sources.Open(settings)
			}
			return r.stream, nil
		},
		Now: func() time.Time { return time.Now().Add(time.Duration(r.skew.Load())) },
	})
	r.uploader = &upload.Uploader{Segments: r.ctl.Segments, Staging: staging, Budget: budget.NewPool(0)}
	t.Cleanup(func() {
		for _, n := range r.nodes {
			n.stop()
		}
		r.ctl.Close()
		leave()
	})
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

func (r *rig) logger(who string) *slog.Logger {
	if _, benchmark := r.TB.(*testing.B); benchmark {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(r.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})).With("node", who)
}

func (r *rig) join(id string, role meta.Role) (*meta.Cache, *meta.Presence, func()) {
	session := r.connect()
	cache := must(meta.Open(background, session, r.logger(id)))(r)
	presence := must(cache.Join(background, meta.Instance{ID: id, Host: id, Port: 1, Roles: []meta.Role{role}}))(r)
	return cache, presence, func() {
		cache.Close()
		session.Close()
	}
}

// eventually waits until check passes, for long enough to suit a loaded machine.
func (r *rig) eventually(check func() error) {
	r.Helper()
	for began := time.Now(); ; time.Sleep(time.Millisecond + min(time.Since(began)/4, 100*time.Millisecond)) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(began) > time.Minute {
			r.Fatal(err)
		}
	}
}

func (r *rig) until(what string, condition func() bool) {
	r.Helper()
	r.eventually(func() error {
		if !condition() {
			return errors.New("still waiting until " + what)
		}
		return nil
	})
}

// node is a server, with the faults that a test can give it. They outlast a restart.
type node struct {
	*Server
	rig    *rig
	id     string
	fs     *vfstest.FS
	adjust func(*Config)
	leave  func()

	visible  atomic.Uint64 // the offset below which it may read the stream
	cutOff   atomic.Bool   // from the stream
	messages atomic.Pointer[interceptor]
	running  atomic.Pointer[Server]
}

// An interceptor stands between a server and the controller.
type interceptor func(ctx context.Context, request completion.Request, send func(completion.Request) completion.Reply) completion.Reply

// add starts a server, and waits until segments can be assigned to it.
func (r *rig) add(id string, adjust ...func(*Config)) *node {
	n := &node{rig: r, id: id, fs: vfstest.New(), adjust: func(c *Config) {
		for _, apply := range adjust {
			apply(c)
		}
	}}
	n.visible.Store(math.MaxUint64)
	r.mu.Lock()
	r.nodes[id] = n
	r.mu.Unlock()
	n.start()
	r.until(id+" is a member", func() bool { return n.config.Cache.View().Member(id) != nil })
	return n
}

func (n *node) dir() string { return filepath.Join(n.rig.dir, n.id) }

func (n *node) start() {
	config := Config{
		ID: n.id, Dir: n.dir(), Nodes: n, DeepStore: n.rig.deep, FS: n.fs, Logger: n.rig.logger(n.id), Metrics: metrics.New(),
		Engine:     engine.New(engine.Options{}),
		OpenStream: func(map[string]string) (stream.Source, error) { return gatedSource{n.rig.stream, n}, nil },
	}
	config.Cache, config.Presence, n.leave = n.rig.join(n.id, meta.RoleServer)
	n.adjust(&config)
	n.Server = must(Start(config))(n.rig)
	n.running.Store(n.Server)
}

// stop ends the server at once. It saves nothing on its way out, so this is what a kill does.
func (n *node) stop() {
	if n.running.Swap(nil) != nil {
		n.rig.ok(n.Close())
		n.leave()
	}
}

func (n *node) restart() {
	n.stop()
	n.start()
	n.rig.eventually(n.Ready)
}

// Push pushes lines, all or none.
func (n *node) Push(ctx context.Context, table, key string, lines []byte) (Pushed, error) {
	return n.Server.Push(ctx, table, PushRequest{Key: key, Body: lines})
}

func (n *node) intercept(i interceptor) { n.messages.Store(&i) }

// refuse fails the server's messages of one kind before they reach the controller.
func (n *node) refuse(kind completion.Kind) {
	n.intercept(func(_ context.Context, request completion.Request, send func(completion.Request) completion.Reply) completion.Reply {
		if request.Kind == kind {
			return completion.Reply{Status: completion.Failed}
		}
		return send(request)
	})
}

// neverWin has the controller take the server for stuck whenever it reports, so that another is elected.
func (n *node) neverWin() {
	n.intercept(func(_ context.Context, request completion.Request, send func(completion.Request) completion.Reply) completion.Reply {
		request.Kind = completion.StoppedConsuming
		send(request)
		return completion.Reply{Status: completion.Hold, RetryAfter: 20 * time.Millisecond}
	})
}

func (n *node) Complete(ctx context.Context, request completion.Request) (completion.Reply, error) {
	send := func(request completion.Request) completion.Reply {
		reply, err := n.rig.ctl.Commits.Complete(ctx, request)
		if err != nil {
			return completion.Reply{Status: completion.Failed, Cause: err.Error()}
		}
		return reply
	}
	if i := n.messages.Load(); i != nil && *i != nil {
		return (*i)(ctx, request, send), nil
	}
	return send(request), nil
}

func (n *node) FetchFromPeer(_ context.Context, server string, file FileID) (io.ReadCloser, error) {
	n.rig.mu.Lock()
	peer := n.rig.nodes[server].running.Load()
	n.rig.mu.Unlock()
	if peer == nil {
		return nil, errors.New("connection refused")
	}
	return peer.OpenSegment(file)
}

func (n *node) StoreThroughLeader(ctx context.Context, file FileID, content io.Reader, _ int64) error {
	_, err := n.rig.ctl.Segments.StoreFile(ctx, file.TableID, file.Segment, file.Hash, content)
	return err
}

func (n *node) FetchThroughLeader(ctx context.Context, file FileID) (io.ReadCloser, error) {
	content, _, err := n.rig.deep.Get(ctx, deepstore.Key(file.TableID, file.Segment, file.Hash))
	return content, err
}

// metric returns the value on the line of the server's metrics that starts with name.
func (n *node) metric(name string) (value float64) {
	var text strings.Builder
	n.rig.ok(n.config.Metrics.WriteText(&text))
	for line := range strings.Lines(text.String()) {
		if strings.HasPrefix(line, "gamay_"+name) {
			must(fmt.Sscan(line[strings.LastIndexByte(line, ' '):], &value))(n.rig)
		}
	}
	return value
}

// problem returns what the server says holds back any segment.
func (n *node) problem() string {
	table := n.config.Cache.View().TableByID(n.rig.table().ID)
	var problems []string
	for s := range table.Segments() {
		problems = append(problems, table.Replica(s.Name, n.id).Problem)
	}
	return strings.Join(slices.Compact(problems), "")
}

func (n *node) awaitProblem(part string) {
	n.rig.Helper()
	n.rig.until(n.id+" reports "+part, func() bool { return strings.Contains(n.problem(), part) })
}

// gatedSource shows a server only as much of the stream as the test allows.
type gatedSource struct {
	stream.Source
	node *node
}

func (s gatedSource) Open(ctx context.Context, partition int, from stream.Offset, fingerprint string) (stream.Reader, error) {
	reader, err := s.Source.Open(ctx, partition, from, fingerprint)
	return &gatedReader{Reader: reader, node: s.node, position: from}, err
}

type gatedReader struct {
	stream.Reader
	node     *node
	position stream.Offset
	held     stream.Batch
}

func (g *gatedReader) Read(ctx context.Context) (batch stream.Batch, err error) {
	if g.node.cutOff.Load() {
		return batch, errors.New("no such host")
	}
	if !g.position.Before(g.held.Next) {
		if batch, err = g.Reader.Read(ctx); err != nil || batch.Next == g.position {
			return batch, err
		}
		g.held = batch
	}
	for !g.position.Before(stream.Offset1(g.node.visible.Load())) {
		time.Sleep(time.Millisecond)
		if ctx.Err() != nil {
			return stream.Batch{}, ctx.Err()
		}
	}
	batch, g.held = g.held.Cut(stream.Offset1(g.node.visible.Load()))
	g.position = batch.Next
	return batch, nil
}
