package server

import (
	"context"
	"sync"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/live"
)

// reports passes the states of replicas on in batches, since each report makes a new view for the whole node.
type reports struct {
	presence *meta.Presence
	waiting  chan struct{}
	flushing sync.Mutex // keeps the batches in order

	mu      sync.Mutex
	pending map[string]map[string]meta.Replica // by table id and segment
}

func newReports(presence *meta.Presence) *reports {
	return &reports{presence: presence, waiting: make(chan struct{}, 1), pending: map[string]map[string]meta.Replica{}}
}

var states = [...]meta.State{
	live.Absent: meta.Offline, live.Consuming: meta.Consuming, live.Online: meta.Online, live.Failed: meta.Failed,
}

func (r *reports) add(tableID, segment string, status live.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending[tableID] == nil {
		r.pending[tableID] = map[string]meta.Replica{}
	}
	r.pending[tableID][segment] = meta.Replica{
		State: states[status.State], Hash: status.Hash, Bytes: status.Bytes, Reload: status.Reload, Problem: status.Problem,
		Warning: status.Warning, Cold: status.Cold,
	}
	select {
	case r.waiting <- struct{}{}:
	default:
	}
}

func (r *reports) send(ctx context.Context) {
	for {
		select {
		case <-r.waiting:
			r.flush()
		case <-ctx.Done():
			return
		}
	}
}

func (r *reports) flush() {
	r.flushing.Lock()
	defer r.flushing.Unlock()
	r.mu.Lock()
	batch := r.pending
	r.pending = map[string]map[string]meta.Replica{}
	r.mu.Unlock()
	for tableID, replicas := range batch {
		r.presence.Report(tableID, replicas)
	}
}
