// Package cursors keeps answers on disk, for their users to read in pages.
package cursors

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/spill"
)

// maxCursors bounds the open files, of which each cursor has one.
const maxCursors = 1000

// Store holds the cursors of one broker. They end with its process.
type Store struct {
	Disk   *spill.Space
	Expiry time.Duration

	bytes atomic.Int64
	mu    sync.Mutex
	all   map[uint64]*Cursor // with those that are being written
}

// quota leaves half of the disk to running queries, however many cursors are forgotten.
func (s *Store) quota() int64 { return s.Disk.Quota / 2 }

// heldBy returns the number of a user's cursors, and their bytes. It needs the mutex.
func (s *Store) heldBy(user string) (cursors, bytes int) {
	for _, c := range s.all {
		if c.user == user {
			cursors, bytes = cursors+1, bytes+int(c.bytes.Load())
		}
	}
	return cursors, bytes
}

// checkShare keeps a user from taking all the cursors, or all their disk, from the others.
func (s *Store) checkShare(user string) error {
	if user == "" {
		return nil
	}
	cursors, bytes := s.heldBy(user)
	if engine.OverShare(cursors, maxCursors-len(s.all)) || bytes > 0 && engine.OverShare(bytes, int(s.quota()-s.bytes.Load())) {
		return fault.New(fault.TooManyRequests, "user %s holds %d cursors of %d MiB, and the rest are kept for other users: "+
			"delete those that have been read", user, cursors, bytes>>20)
	}
	return nil
}

// Create returns an empty cursor, which nobody can find yet. It counts against a user's share, unless that name is empty.
func (s *Store) Create(head engine.Head, user string) (*Cursor, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.all) >= maxCursors {
		return nil, fault.New(fault.OutOfCapacity, "this broker holds %d cursors: delete those that have been read, or lower --cursor-expiry", maxCursors)
	}
	if err := s.checkShare(user); err != nil {
		return nil, err
	}
	file, err := s.Disk.Create()
	if err != nil {
		return nil, err
	}
	if s.all == nil {
		s.all = map[uint64]*Cursor{}
	}
	s.all[head.ID] = &Cursor{Head: head, store: s, user: user, file: file}
	return s.all[head.ID], nil
}

// Keep lets an owner find a cursor that is whole, until it expires.
func (s *Store) Keep(c *Cursor, owner string, submitted time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.owner, c.Submitted, c.Expires, c.scratch = owner, submitted, time.Now().Add(s.Expiry), nil
	c.expiry = time.AfterFunc(s.Expiry, c.Discard)
}

func (s *Store) forget(c *Cursor) {
	s.bytes.Add(-c.bytes.Load())
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.all, c.ID)
	if c.expiry != nil {
		c.expiry.Stop()
	}
}

func (c *Cursor) isKeptFor(owner string) bool { return c.expiry != nil && c.owner == owner }

// Find returns one of an owner's cursors, or nil.
func (s *Store) Find(owner string, id uint64) *Cursor {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.all[id]
	if c == nil || !c.isKeptFor(owner) {
		return nil
	}
	return c
}

// List returns an owner's cursors, oldest first.
func (s *Store) List(owner string) []*Cursor {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := slices.SortedFunc(maps.Values(s.all), func(a, b *Cursor) int { return cmp.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(all, func(c *Cursor) bool { return !c.isKeptFor(owner) })
}

// Clear discards every cursor that is kept.
func (s *Store) Clear() {
	s.mu.Lock()
	kept := slices.DeleteFunc(slices.Collect(maps.Values(s.all)), func(c *Cursor) bool { return c.expiry == nil })
	s.mu.Unlock()
	for _, c := range kept {
		c.Discard()
	}
}
