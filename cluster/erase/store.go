// Package erase carries out DELETE on the lead controller.
package erase

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/deletes"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Store reads and writes the files of deleted rows. It keeps the latest set of each table in memory.
type Store struct {
	leader *leader.Leader
	deep   deepstore.Store
	files  deepstore.Getter // finds a copy wherever one is to be had

	mu     sync.Mutex
	latest map[string]storedSet // by table id
}

type storedSet struct {
	hash string
	set  *deletes.Set
}

// NewStore returns the store of a deep store.
func NewStore(l *leader.Leader, deep deepstore.Store, files deepstore.Getter) *Store {
	return &Store{leader: l, deep: deep, files: files, latest: map[string]storedSet{}}
}

// Load returns the deleted rows of a table. It may fail if more have been deleted since t.
func (s *Store) Load(ctx context.Context, t *meta.Table) (*deletes.Set, error) {
	if t.Deletes.Hash == "" {
		return nil, nil
	}
	s.mu.Lock()
	known := s.latest[t.ID]
	s.mu.Unlock()
	if known.hash == t.Deletes.Hash {
		return known.set, nil
	}
	set, err := s.read(ctx, t.Deletes)
	if err != nil {
		return nil, refusal.Unavailable.Wrap(fmt.Errorf("cannot read the deleted rows of table %s: %w", t.Name(), err))
	}
	s.remember(t.ID, t.Deletes, set)
	return set, nil
}

func (s *Store) read(ctx context.Context, file deletes.File) (*deletes.Set, error) {
	data, err := deepstore.ReadFile(ctx, s.files, file.Location, file.Bytes)
	if err != nil {
		return nil, err
	}
	return file.Decode(data)
}

func (s *Store) remember(tableID string, file deletes.File, set *deletes.Set) {
	view := s.leader.View()
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.latest, func(id string, _ storedSet) bool { return view.TableByID(id) == nil })
	s.latest[tableID] = storedSet{file.Hash, set}
}

// Encode returns the file that holds a set as the given version of a table's deleted rows.
func Encode(ctx context.Context, tableID string, set *deletes.Set, version int) (deletes.File, []byte, error) {
	file, data, err := set.Encode(ctx, version)
	file.Location = deepstore.Key(tableID, deletes.FileName, file.Hash)
	return file, data, err
}

// Put writes a file to the deep store.
func (s *Store) Put(ctx context.Context, file deletes.File, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, deepstore.TransferTimeout(file.Bytes))
	defer cancel()
	if err := s.deep.Put(ctx, file.Location, bytes.NewReader(data), file.Bytes); err != nil {
		return refusal.Unavailable.Errorf("cannot write to the deep store: %w", err)
	}
	return nil
}

// discard deletes a file that has been replaced. If that fails, the audit of the deep store finds it.
func (s *Store) discard(ctx context.Context, file deletes.File) {
	if file.Location != "" {
		ctx, cancel := context.WithTimeout(ctx, leader.BarrierTimeout)
		defer cancel()
		_ = s.deep.Delete(ctx, file.Location)
	}
}
