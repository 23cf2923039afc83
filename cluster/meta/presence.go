package meta

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/gamaydb/gamay/cluster/meta/store"
)

// maxProblem bounds the text of a report, and with it the size of a page.
const maxProblem = 400

// Presence shows this process, and the replicas that it holds, to the cluster. It keeps ephemeral nodes in the
// store, and puts them back after a lost session. They go when the store is closed.
type Presence struct {
	cache *Cache
	dirty chan struct{}
	// publishing keeps two writers of our own nodes from tripping over each other.
	publishing sync.Mutex
	// written is the record that was last sent, and its bytes, which saves decoding them when they are read back.
	written      liveRecord
	writtenBytes []byte

	mu          sync.Mutex
	record      liveRecord
	reportPages *reportPages
	// edits counts the changes of pages, and so gives each a new version.
	edits int
}

// Join announces this process. A cache can be joined once.
func (c *Cache) Join(ctx context.Context, self Instance) (*Presence, error) {
	self.Run, self.Seen = rand.Text(), c.View().Revision
	p := &Presence{cache: c, dirty: make(chan struct{}, 1), record: liveRecord{Instance: self}, reportPages: newBook()}
	c.peers.mu.Lock()
	c.peers.self = self.ID
	c.forgetPeer(self.ID)
	c.peers.mu.Unlock()

	for failures := 0; ; {
		err := p.publish(ctx)
		if err == nil {
			break
		}
		failures = c.backOff(ctx, failures, "cannot join the cluster yet", err)
		if ctx.Err() != nil {
			return nil, err
		}
	}
	c.publish(func(v *View) *View { return v.WithInstance(self.ID, &self) })
	c.running.Go(func() { p.keepPublished(c.ctx) })
	c.running.Go(func() { p.answerBarriers(c.ctx) })
	c.running.Go(func() {
		c.follow(c.ctx, child(livePath, self.ID), c.store.Watch, func(context.Context) error {
			p.markDirty()
			return nil
		})
	})
	return p, nil
}

// Instance returns this process as the others see it.
func (p *Presence) Instance() Instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.record.Instance
}

// Report says what this server has of some segments of a table, by name. The zero Replica withdraws a report.
// It does not wait for the store: reports reach this process at once, and the others in batches.
func (p *Presence) Report(tableID string, replicas map[string]Replica) {
	p.mu.Lock()
	defer p.mu.Unlock()
	news := map[string]Replica{}
	for segment, r := range replicas {
		r.Server, r.Problem = "", strings.ToValidUTF8(r.Problem[:min(len(r.Problem), maxProblem)], "")
		r.Warning = strings.ToValidUTF8(r.Warning[:min(len(r.Warning), maxProblem)], "")
		if p.note(replicaKey{tableID, segment}, r) {
			news[segment] = r
		}
	}
	if len(news) > 0 {
		p.cache.publish(func(v *View) *View { return v.WithReplicas(p.record.ID, tableID, news) })
		p.markDirty()
	}
}

// note writes a report into its page, and returns false if it was there already.
func (p *Presence) note(key replicaKey, r Replica) bool {
	n, changed := p.reportPages.write(key, r)
	if changed {
		p.edits++
		p.record.Pages.set(n, p.edits)
		if p.reportPages.pages[n] == nil {
			p.record.Pages.set(n, 0)
		}
	}
	return changed
}

// Drain tells the cluster that this process is about to exit, and waits until the others know or ctx ends.
// Brokers then prefer other replicas, and another controller takes the lead.
func (p *Presence) Drain(ctx context.Context) {
	p.edit(func(i *Instance) { i.Stopping = true })
	if err := p.publish(ctx); err != nil {
		p.cache.log.Warn("cannot announce the shutdown, so the others learn of it when the session ends", "error", err)
		return
	}
	p.cache.Barrier(ctx)
}

func (p *Presence) edit(change func(*Instance)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.record.Instance)
	p.cache.publish(func(v *View) *View { return v.WithInstance(p.record.ID, new(p.record.Instance)) })
	p.markDirty()
}

func (p *Presence) markDirty() {
	select {
	case p.dirty <- struct{}{}:
	default:
	}
}

func (p *Presence) keepPublished(ctx context.Context) {
	for failures := 0; ; {
		select {
		case <-p.dirty:
		case <-ctx.Done():
			return
		}
		if err := p.publish(ctx); err != nil {
			failures = p.cache.backOff(ctx, failures, "cannot show this node to the cluster", err)
			p.markDirty()
		} else {
			failures = 0
		}
	}
}

func (p *Presence) answerBarriers(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		seen := p.Instance().Seen
		view, err := p.cache.Await(ctx, func(v *View) bool { return v.barrier > seen })
		if err == nil {
			err = p.cache.readPeers(ctx)
		}
		if err != nil {
			failures = p.cache.backOff(ctx, failures, "cannot read the running nodes", err)
			continue
		}
		p.edit(func(i *Instance) { i.Seen = view.Revision })
	}
}

// publish brings the store in line with this process. It starts from what is stored, so it does not matter
// whether an earlier write or the whole session was lost.
func (p *Presence) publish(ctx context.Context) error {
	p.publishing.Lock()
	defer p.publishing.Unlock()
	self := p.Instance()
	path := child(livePath, self.ID)
	node, err := p.cache.store.Get(ctx, path)
	var stored liveRecord
	if err == nil && bytes.Equal(node.Data, p.writtenBytes) {
		stored = p.written
	} else if err == nil {
		stored, err = decode[liveRecord](path, node.Data)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	var ops []store.Op
	if stored.Run != "" && stored.Run != self.Run {
		// An earlier run at our own address is dead, though its session may linger.
		if stored.Address() != self.Address() {
			return fmt.Errorf("instance %s is still registered at %s", self.ID, stored.Address())
		}
		ops, stored = append(ops, store.Delete(path, node.Version)), liveRecord{}
	}
	pages, next := p.pageOps(stored)
	if len(pages) == 0 && reflect.DeepEqual(next.Instance, stored.Instance) {
		return nil
	}
	p.written, p.writtenBytes = next, encode(next)
	if stored.Run == "" {
		ops = append(ops, store.CreateEphemeral(path, p.writtenBytes))
	} else {
		ops = append(ops, store.Set(path, p.writtenBytes, node.Version))
	}
	return p.cache.store.Apply(ctx, append(ops, pages...)...)
}

// pageOps returns as many writes of changed pages as fit in one operation, and the record that goes with them.
// Storing that record fires our own watch, which brings on the next batch.
func (p *Presence) pageOps(stored liveRecord) (ops []store.Op, next liveRecord) {
	p.mu.Lock()
	defer p.mu.Unlock()
	next = liveRecord{p.record.Instance, slices.Clone(stored.Pages)}
	size := 0
	for _, n := range stored.Pages.changedIn(p.record.Pages) {
		path, data := pagePath(next.Run, n), encode(p.reportPages.pages[n])
		size += len(path) + len(data)
		if size > store.MaxWrite/4 && len(ops) > 0 {
			break
		}
		switch next.Pages.set(n, p.record.Pages.of(n)); {
		case next.Pages.of(n) == 0:
			ops = append(ops, store.Delete(path, store.AnyVersion))
		case stored.Pages.of(n) == 0:
			ops = append(ops, store.CreateEphemeral(path, data))
		default:
			ops = append(ops, store.Set(path, data, store.AnyVersion))
		}
	}
	return ops, next
}
