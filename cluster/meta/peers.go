package meta

import (
	"context"
	"errors"
	"net/url"
	"sync"

	"github.com/gamaydb/gamay/cluster/meta/store"
)

// peers is what a cache has read of the other running nodes.
type peers struct {
	mu    sync.Mutex
	self  string // the id that this process joined with, whose reports go straight into the view
	known map[string]*peer
}

type peer struct {
	record      liveRecord
	reportPages *reportPages
	unwatch     context.CancelFunc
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
	c.peers.known[id] = &peer{reportPages: newBook(), unwatch: cancel}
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
	known := p.record.Pages
	if record.Run != p.record.Run {
		known = nil
	}
	pages := map[int]page{}
	for _, n := range known.changedIn(record.Pages) {
		if record.Pages.of(n) == 0 {
			continue
		}
		pages[n], err = read[page](ctx, c.store, pagePath(record.Run, n))
		if errors.Is(err, store.ErrNotFound) {
			record.Pages.set(n, 0) // it has gone since, and the watch is about to say so
		} else if err != nil {
			return err
		}
	}
	c.replacePeer(id, record, pages)
	return nil
}

// replacePeer puts into the view what differs from the last reading, given the pages that have changed.
// The zero record stands for a node that has gone.
func (c *Cache) replacePeer(id string, record liveRecord, changed map[int]page) {
	p, news := c.peers.known[id], page{}
	if record.Run != p.record.Run {
		for _, old := range p.record.Pages {
			p.reportPages.replace(old.page, nil, news)
		}
		p.record.Pages = nil
	}
	for _, n := range p.record.Pages.changedIn(record.Pages) {
		p.reportPages.replace(n, changed[n], news)
	}
	p.record = record
	c.publish(func(v *View) *View {
		for table, reports := range news {
			v = v.WithReplicas(id, table, reports)
		}
		if record.Run == "" {
			return v.WithInstance(id, nil)
		}
		return v.WithInstance(id, &record.Instance)
	})
}
