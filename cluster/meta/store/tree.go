package store

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"
)

// Tree is a tree of nodes inside this process. Any number of sessions can share it.
type Tree struct {
	mu      sync.Mutex
	nodes   map[string]*treeNode
	watches map[watchKey]chan struct{}
	disk    *boltFile // nil if nothing is kept
}

type treeNode struct {
	Node
	owner    *Session // set if the node is ephemeral
	children map[string]bool
}

type watchKey struct {
	path     string
	children bool
}

// NewTree returns an empty tree that is kept only in memory.
func NewTree() *Tree {
	return &Tree{nodes: map[string]*treeNode{"/": {}}, watches: map[watchKey]chan struct{}{}}
}

// Session is a Store on a Tree.
type Session struct {
	tree   *Tree
	closed bool
}

// Connect starts a session.
func (t *Tree) Connect() *Session { return &Session{tree: t} }

// read runs look on the node at p, which is nil if there is none.
func (s *Session) read(p string, look func(*treeNode) error) error {
	s.tree.mu.Lock()
	defer s.tree.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	if err := look(s.tree.nodes[p]); err != nil {
		return fmt.Errorf("%s: %w", p, err)
	}
	return nil
}

// Get implements Store.
func (s *Session) Get(_ context.Context, p string) (node Node, err error) {
	err = s.read(p, func(n *treeNode) error {
		if n == nil {
			return ErrNotFound
		}
		node = n.Node
		return nil
	})
	return node, err
}

// Sync implements Store. Reads never lag.
func (s *Session) Sync(context.Context) error {
	return s.read("/", func(*treeNode) error { return nil })
}

// List implements Store.
func (s *Session) List(_ context.Context, p string) (names []string, err error) {
	err = s.read(p, func(n *treeNode) error {
		if n == nil {
			return ErrNotFound
		}
		names = slices.Sorted(maps.Keys(n.children))
		return nil
	})
	return names, err
}

// Watch implements Store.
func (s *Session) Watch(_ context.Context, p string) (fired <-chan struct{}, err error) {
	err = s.read(p, func(*treeNode) error {
		fired = s.tree.watch(watchKey{p, false})
		return nil
	})
	return fired, err
}

// WatchChildren implements Store.
func (s *Session) WatchChildren(_ context.Context, p string) (fired <-chan struct{}, err error) {
	err = s.read(p, func(n *treeNode) error {
		if n == nil {
			return ErrNotFound
		}
		fired = s.tree.watch(watchKey{p, true})
		return nil
	})
	return fired, err
}

// Apply implements Store.
func (s *Session) Apply(_ context.Context, ops ...Op) error {
	if err := checkSize(ops); err != nil {
		return err
	}
	s.tree.mu.Lock()
	defer s.tree.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	return s.tree.apply(s, ops)
}

// Expire deletes the session's ephemeral nodes and fires every watch, as ZooKeeper does when it gives up on a client.
func (s *Session) Expire() {
	t := s.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	for p, n := range t.nodes {
		if n.owner == s {
			t.put(p, nil)
		}
	}
	for key := range t.watches {
		t.fire(key)
	}
}

// Close implements Store.
func (s *Session) Close() error {
	s.tree.mu.Lock()
	s.closed = true
	s.tree.mu.Unlock()
	s.Expire()
	return nil
}

// edit records what an operation did to one node. Nil stands for no node.
type edit struct {
	path          string
	before, after *treeNode
}

func (t *Tree) apply(by *Session, ops []Op) error {
	edits := make([]edit, 0, len(ops))
	for _, op := range ops {
		after, err := t.outcome(by, op)
		if err != nil {
			t.undo(edits)
			return fmt.Errorf("%s: %w", op.path, err)
		}
		edits = append(edits, edit{op.path, t.nodes[op.path], after})
		t.put(op.path, after)
	}
	if t.disk != nil {
		if err := t.disk.save(edits); err != nil {
			t.undo(edits)
			return err
		}
	}
	for _, e := range edits {
		t.fire(watchKey{e.path, false})
		if e.before == nil || e.after == nil {
			t.fire(watchKey{path.Dir(e.path), true})
		}
	}
	return nil
}

// outcome returns the node as op would leave it.
func (t *Tree) outcome(by *Session, op Op) (*treeNode, error) {
	n := t.nodes[op.path]
	if op.kind == opCreate || op.kind == opCreateEphemeral {
		switch {
		case n != nil:
			return nil, ErrExists
		case t.nodes[path.Dir(op.path)] == nil:
			return nil, ErrNotFound
		case op.kind == opCreateEphemeral:
			return &treeNode{Node: Node{Data: op.data}, owner: by}, nil
		}
		return &treeNode{Node: Node{Data: op.data}}, nil
	}
	switch {
	case n == nil:
		return nil, ErrNotFound
	case op.version != AnyVersion && op.version != n.Version:
		return nil, ErrVersion
	case op.kind == opSet:
		return &treeNode{Node{op.data, n.Version + 1}, n.owner, n.children}, nil
	case len(n.children) > 0:
		return nil, ErrNotEmpty
	}
	return nil, nil
}

func (t *Tree) undo(edits []edit) {
	for _, e := range slices.Backward(edits) {
		t.put(e.path, e.before)
	}
}

func (t *Tree) put(p string, n *treeNode) {
	parent := t.nodes[path.Dir(p)]
	if n == nil {
		delete(t.nodes, p)
		delete(parent.children, path.Base(p))
		return
	}
	if parent.children == nil {
		parent.children = map[string]bool{}
	}
	t.nodes[p], parent.children[path.Base(p)] = n, true
}

func (t *Tree) watch(key watchKey) <-chan struct{} {
	if t.watches[key] == nil {
		t.watches[key] = make(chan struct{})
	}
	return t.watches[key]
}

func (t *Tree) fire(key watchKey) {
	if fired := t.watches[key]; fired != nil {
		close(fired)
		delete(t.watches, key)
	}
}
