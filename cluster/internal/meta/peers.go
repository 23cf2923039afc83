package meta

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"

	"github.com/gamaydb/gamay/cluster/internal/meta/store"
)

// A server's reports are spread over this many pages, so that each stays small.
const pagesPerServer = 512

// liveRecord is the content of a running node's ephemeral node. It is set together with each page,
// so one watch covers them all.
type liveRecord struct {
	Instance
	// Pages holds the edition of each page that exists.
	Pages map[int]int `json:"pages,omitempty"`
}

// page holds reports by table id and segment.
type page map[string]map[string]Replica

func (p page) put(table, segment string, r Replica) {
	if p[table] == nil {
		p[table] = map[string]Replica{}
	}
	p[table][segment] = r
}

func pagePath(run string, n int) string { return fmt.Sprintf("%s/%s-%d", replicasPath, run, n) }

// peers is what a cache has read of the other running nodes.
type peers struct {
	mu    sync.Mutex
	self  string // the id that this process joined with, whose reports go straight into the view
	known map[string]*peer
}

type peer struct {
	record  liveRecord
	pages   map[int]page
	unwatch context.CancelFunc
}

func (p *peers) selfID() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.self
}

// readPeers reads every running node, watches those that are new and forgets those that have gone.
func (c *Cache) readPeers(ctx context.Context) error {
	c.peers.mu.Lock()
	defer c.peers.mu.Unlock()
	names, err := c.store.List(ctx, livePath)
	if err != nil {
		return err
	}
	running := map[string]bool{}
	for _, name := range names {
		if id, err := url.PathUnescape(name); err == nil && id != c.peers.self {
			running[id] = true
		}
	}
	for id := range c.peers.known {
		if !running[id] {
			c.forgetPeer(id)
		}
	}
	for id := range running {
		if c.peers.known[id] == nil {
			c.watchPeer(id)
		}
		err = errors.Join(err, c.readPeer(ctx, id))
	}
	return err
}

func (c *Cache) watchPeer(id string) {
	ctx, cancel := context.WithCancel(c.ctx)
	c.peers.known[id] = &peer{unwatch: cancel}
	c.running.Go(func() {
		c.follow(ctx, child(livePath, id), c.store.Watch, func(ctx context.Context) error {
			c.peers.mu.Lock()
			defer c.peers.mu.Unlock()
			if ctx.Err() != nil {
				return nil
			}
			return c.readPeer(ctx, id)
		})
	})
}

func (c *Cache) forgetPeer(id string) {
	if p := c.peers.known[id]; p != nil {
		p.unwatch()
		c.replacePeer(id, liveRecord{}, nil)
		delete(c.peers.known, id)
	}
}

func (c *Cache) readPeer(ctx context.Context, id string) error {
	p := c.peers.known[id]
	record, err := read[liveRecord](ctx, c.store, child(livePath, id))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	pages := make(map[int]page, len(record.Pages))
	for n, edition := range record.Pages {
		if record.Run == p.record.Run && edition == p.record.Pages[n] {
			pages[n] = p.pages[n]
		} else if pages[n], err = read[page](ctx, c.store, pagePath(record.Run, n)); err != nil {
			return err
		}
	}
	c.replacePeer(id, record, pages)
	return nil
}

// replacePeer puts into the view what differs from the last reading. The zero record stands for a node that has gone.
func (c *Cache) replacePeer(id string, record liveRecord, pages map[int]page) {
	p, news := c.peers.known[id], page{}
	for _, n := range slices.Concat(slices.Collect(maps.Keys(p.pages)), slices.Collect(maps.Keys(pages))) {
		if record.Run != p.record.Run || record.Pages[n] != p.record.Pages[n] {
			p.pages[n].addDifferences(pages[n], news)
		}
	}
	c.publish(func(v *View) *View {
		for table, reports := range news {
			v = v.WithReplicas(id, table, reports)
		}
		if record.Run == "" {
			return v.WithInstance(id, nil)
		}
		return v.WithInstance(id, &record.Instance)
	})
	p.record, p.pages = record, pages
}

// addDifferences puts into news each report of next that differs from p's, and an Offline one for each that it lacks.
func (p page) addDifferences(next, news page) {
	for _, either := range []page{p, next} {
		for table, reports := range either {
			for segment := range reports {
				if report := next[table][segment]; report != p[table][segment] {
					news.put(table, segment, report)
				}
			}
		}
	}
}
