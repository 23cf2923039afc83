package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/live"
)

// Peers opens the copies of a file that other nodes have.
type Peers interface {
	FetchFromController(ctx context.Context, at *meta.Instance, file live.FileID) (io.ReadCloser, error)
	FetchFromPeer(ctx context.Context, server string, file live.FileID) (io.ReadCloser, error)
}

// Mirror lets controllers do without a shared deep store: each keeps a copy of every file in its own, so that any of
// them can take the lead.
type Mirror struct {
	leader  *leader.Leader
	staging *deepstore.Staging
	purger  *Purger
	peers   Peers
	tables  map[string]*mirrored // by id
	running atomic.Bool
}

// mirrored is what this controller's deep store has of a table.
type mirrored struct {
	// files holds, by key, when each may be deleted if no record names it. That is at once for one that a record
	// has named, and after orphanTimeout for one that was found at the start.
	files map[string]time.Time
	// matched is the last state of the table whose files were exactly these.
	matched *meta.Table
}

// NewMirror returns the mirror of a purger's deep store.
func NewMirror(l *leader.Leader, staging *deepstore.Staging, purger *Purger, peers Peers) *Mirror {
	return &Mirror{leader: l, staging: staging, purger: purger, peers: peers}
}

// Get opens a file in the deep store, and returns its size. If another node has it instead, it is copied first.
func (m *Mirror) Get(ctx context.Context, key string) (io.ReadCloser, int64, error) {
	r, size, err := m.purger.deep.Get(ctx, key)
	t := m.leader.View().TableByID(path.Dir(key))
	if !errors.Is(err, deepstore.ErrNotFound) || t == nil {
		return r, size, err
	}
	for s := range t.Files() {
		if s.Location == key && m.copy(ctx, t, s) == nil {
			return m.purger.deep.Get(ctx, key)
		}
	}
	return nil, 0, err
}

// Run keeps a deep store that is this controller's own folder in step with the metadata, until ctx ends.
func (m *Mirror) Run(ctx context.Context) {
	m.running.Store(true)
	m.leader.OnChange(ctx, "copy the cluster's files to this controller's deep store", func(ctx context.Context) error {
		if m.tables == nil {
			if err := m.list(ctx); err != nil {
				return err
			}
		}
		view := m.leader.View()
		known := map[string]*meta.Table{}
		for _, t := range slices.Concat(view.Tables(), view.DroppedTables()) {
			known[t.ID] = t
			if m.tables[t.ID] == nil {
				m.tables[t.ID] = &mirrored{files: map[string]time.Time{}}
			}
		}
		var err error
		for id, local := range m.tables {
			if known[id] == nil || known[id] != local.matched {
				err = errors.Join(err, m.follow(ctx, id, known[id], local))
			}
		}
		return err
	})
}

func (m *Mirror) list(ctx context.Context) error {
	ids, err := deepstore.LocalTables(m.purger.deep)
	if err != nil {
		return err
	}
	tables := map[string]*mirrored{}
	for _, id := range ids {
		keys, err := m.purger.deep.List(ctx, id)
		if err != nil {
			return err
		}
		tables[id] = &mirrored{files: map[string]time.Time{}}
		for _, key := range keys {
			tables[id].files[key] = m.leader.Now().Add(orphanTimeout)
		}
	}
	m.tables = tables
	return nil
}

// follow copies the files of a table that are missing, and deletes those that were purged. t is nil once it is purged.
func (m *Mirror) follow(ctx context.Context, id string, t *meta.Table, local *mirrored) error {
	var failure error // one stands for all, as they are tried again together
	named := map[string]bool{}
	for s := range filesOf(t) {
		key := deepstore.Key(id, s.Name, s.Hash)
		named[key] = true
		_, present := local.files[key]
		if !present && s.Location != "" && t.Purge == 0 {
			err := m.ensure(ctx, t, s, key)
			present, failure = err == nil, cmp.Or(failure, err)
		}
		if present {
			local.files[key] = time.Time{}
		}
	}
	orphans := false
	for key, due := range local.files {
		switch {
		case named[key]:
		case m.leader.Now().Before(due):
			orphans = true
		default:
			if err := m.delete(ctx, t, key); err != nil {
				return err
			}
			delete(local.files, key)
		}
	}
	switch {
	case failure != nil || orphans:
	case t == nil:
		delete(m.tables, id)
		return deepstore.DeleteTable(ctx, m.purger.deep, id)
	default:
		local.matched = t
	}
	return failure
}

func filesOf(t *meta.Table) iter.Seq[*meta.Segment] {
	if t == nil {
		return slices.Values([]*meta.Segment(nil))
	}
	return t.Files()
}

// delete leaves the files of a table to the purger while this controller leads, as an upload may be using the name again.
func (m *Mirror) delete(ctx context.Context, t *meta.Table, key string) error {
	m.purger.files.Lock()
	defer m.purger.files.Unlock()
	if t != nil && m.leader.Leading() {
		return nil
	}
	return m.purger.deep.Delete(ctx, key)
}

func (m *Mirror) ensure(ctx context.Context, t *meta.Table, s *meta.Segment, key string) error {
	r, _, err := m.purger.deep.Get(ctx, key)
	switch {
	case errors.Is(err, deepstore.ErrNotFound):
		return m.copy(ctx, t, s)
	case err != nil:
		return err
	}
	return r.Close()
}

// copy stores a file from the first node that gives the right bytes: a controller, or else a server.
func (m *Mirror) copy(ctx context.Context, t *meta.Table, s *meta.Segment) error {
	view, file := m.leader.View(), live.FileID{TableID: t.ID, Segment: s.Name, Hash: s.Hash}
	var origins []func(context.Context) (io.ReadCloser, error)
	for _, at := range view.Instances(meta.RoleController) {
		if at.ID != m.leader.Self.ID {
			origins = append(origins, func(ctx context.Context) (io.ReadCloser, error) { return m.peers.FetchFromController(ctx, at, file) })
		}
	}
	for _, server := range view.Holders(t, s) {
		origins = append(origins, func(ctx context.Context) (io.ReadCloser, error) { return m.peers.FetchFromPeer(ctx, server, file) })
	}
	err := errors.New("no running node has it")
	for _, open := range origins {
		if err = m.copyFrom(ctx, open, t, s); err == nil {
			return nil
		}
	}
	return fmt.Errorf("segment %s of table %s: %w", s.Name, t.Name(), err)
}

func (m *Mirror) copyFrom(ctx context.Context, open func(context.Context) (io.ReadCloser, error), t *meta.Table, s *meta.Segment) error {
	ctx, cancel := context.WithTimeout(ctx, deepstore.TransferTimeout(s.Bytes))
	defer cancel()
	r, err := open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = m.staging.StoreVerified(ctx, m.purger.deep, t.ID, s.Name, s.Hash, io.LimitReader(r, s.Bytes))
	return err
}
