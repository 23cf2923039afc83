// Package broker is the broker role: it gives the engine its tables, and has each of their rows scanned once.
//
// A query works from one route, which is derived from one view of the metadata. Closed segments are named with
// their agreed row counts, and the open end of each partition goes to one server as a tail, so a route that lags
// neither misses nor doubles a row. Whatever no replica can scan, or can scan only as it was a while ago, is reported in
// the reply.
package broker

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/config"
)

// Metadata is what a broker needs of meta.Cache.
type Metadata interface {
	View() *meta.View
	Sync(ctx context.Context) error
	Staleness() (age time.Duration, revision int64)
}

// Servers reaches the server role of any node, this one included.
type Servers interface {
	Scan(ctx context.Context, at *meta.Instance, scan *engine.Scan, request server.ScanRequest) (*engine.Partial, server.Gaps, error)
	CountRows(ctx context.Context, at *meta.Instance, request server.TimesRequest) ([]server.Tally, error)
}

// Broker routes the queries of one node. It is an engine.Catalog.
type Broker struct {
	self     string
	metadata Metadata
	servers  Servers

	turn     atomic.Uint64       // counts scans, to rotate among replicas
	suspects expiringSet[string] // the runs of servers that have just failed to answer
	stale    expiringSet[staleReplica]

	rebuilding sync.Mutex
	latest     atomic.Pointer[directory]
}

// New returns the broker of the node with the id self.
func New(self string, metadata Metadata, servers Servers) *Broker {
	b := &Broker{self: self, metadata: metadata, servers: servers}
	b.latest.Store(&directory{})
	return b
}

// directory finds the tables of one view. Their routes are built when a query first needs them.
type directory struct {
	view   *meta.View
	peers  []peer
	routes map[*meta.Table]func() *route
	// built holds, by table id, the route that was made last, in this view or an earlier one.
	built  map[string]*atomic.Pointer[route]
	tables map[string]*table // by each name that they answer to, as spelled and in lower case
}

// peer is a running server.
type peer struct {
	*meta.Instance
	group int
}

func (b *Broker) directory() *directory {
	view := b.metadata.View()
	if d := b.latest.Load(); d.view == view {
		return d
	}
	b.rebuilding.Lock()
	defer b.rebuilding.Unlock()
	view = b.metadata.View()
	if b.latest.Load().view != view {
		b.latest.Store(b.newDirectory(view, b.latest.Load()))
	}
	return b.latest.Load()
}

// newDirectory keeps those of the old routes that the change of view leaves as they were.
func (b *Broker) newDirectory(view *meta.View, old *directory) *directory {
	d := &directory{view: view, routes: map[*meta.Table]func() *route{}, tables: map[string]*table{}}
	for _, instance := range view.Instances(meta.RoleServer) {
		d.peers = append(d.peers, peer{instance, groupOf(view, instance.ID)})
	}
	d.built = map[string]*atomic.Pointer[route]{}
	peers, tables, peersUnchanged := d.peers, view.FilledTables(), samePeers(d.peers, old.peers)
	for _, t := range tables {
		built := cmp.Or(old.built[t.ID], new(atomic.Pointer[route]))
		d.built[t.ID], d.routes[t] = built, old.routes[t]
		if d.routes[t] == nil || !peersUnchanged {
			d.routes[t] = sync.OnceValue(func() *route {
				r := newRoute(view, t, peers, built.Load())
				built.Store(r)
				return r
			})
		}
	}
	brokers := max(1, len(view.Instances(meta.RoleBroker)))
	for _, t := range tables {
		for _, name := range []string{t.RawName, t.Name()} {
			offline, realtime := view.Halves(name)
			d.tables[name] = &table{b, name, brokers, half{offline, d.routes[offline]}, half{realtime, d.routes[realtime]}}
			if lower := strings.ToLower(name); d.tables[lower] == nil {
				d.tables[lower] = d.tables[name]
			}
		}
	}
	return d
}

func samePeers(a, b []peer) bool {
	return slices.EqualFunc(a, b, func(p, q peer) bool { return p.Run == q.Run && p.Stopping == q.Stopping && p.group == q.group })
}

func groupOf(view *meta.View, server string) int {
	if member := view.Member(server); member != nil {
		return member.Group
	}
	return 0
}

func (d *directory) find(name string) *table {
	if t := d.tables[name]; t != nil {
		return t
	}
	return d.tables[strings.TrimPrefix(strings.ToLower(name), "default.")]
}

// Table implements engine.Catalog.
func (b *Broker) Table(name string) (engine.Table, error) {
	_, t := b.open(name)
	return t, nil
}

// TableNames implements engine.Catalog.
func (b *Broker) TableNames() (names []string) {
	for _, t := range b.directory().view.FilledTables() {
		names = append(names, t.RawName)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Restricted returns a catalog of the tables whose raw names allowed accepts. Every table of a query, be it in a
// subquery or a lookUp, comes through the catalog, so this one check covers them all.
func (b *Broker) Restricted(allowed func(table string) bool) engine.Catalog {
	return restricted{b, allowed}
}

type restricted struct {
	broker  *Broker
	allowed func(table string) bool
}

func (r restricted) Table(name string) (engine.Table, error) {
	t, forQuery := r.broker.open(name)
	raw, _ := config.SplitName(name)
	if t != nil {
		raw = t.rawName()
	}
	if !r.allowed(raw) { // whether or not it exists, which the caller has no business learning
		return nil, &engine.Exception{Code: engine.CodeAccessDenied, Message: "you lack the read role on table " + name}
	}
	return forQuery, nil
}

func (r restricted) TableNames() []string {
	return slices.DeleteFunc(r.broker.TableNames(), func(name string) bool { return !r.allowed(name) })
}
