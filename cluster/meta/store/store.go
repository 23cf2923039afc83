// Package store is the small part of ZooKeeper that a cluster relies on: a tree of versioned nodes, atomic
// multi-node writes, one-shot watches and ephemeral nodes. A single process gets the same from an embedded file.
package store

import (
	"context"
	"errors"
)

// MaxWrite is the most data that one call of Apply may carry. ZooKeeper drops the connection at 1 MiB.
const MaxWrite = 900 << 10

// The errors with which a store refuses an operation. After any other error a write may or may not have happened.
var (
	ErrNotFound = errors.New("node does not exist")
	ErrExists   = errors.New("node already exists")
	ErrVersion  = errors.New("node has another version")
	ErrNotEmpty = errors.New("node has children")
	ErrTooLarge = errors.New("write is too large")
)

// ErrClosed is returned by a store that has been closed.
var ErrClosed = errors.New("metadata store is closed")

// Refused reports whether err says that a write certainly did not happen.
func Refused(err error) bool {
	for _, refusal := range []error{ErrNotFound, ErrExists, ErrVersion, ErrNotEmpty, ErrTooLarge} {
		if errors.Is(err, refusal) {
			return true
		}
	}
	return false
}

// Store is one session with a tree of nodes. Paths are absolute, and "/" always exists.
type Store interface {
	// Get returns a node. The caller must not change its data.
	Get(ctx context.Context, path string) (Node, error)
	// List returns the names of a node's children, sorted.
	List(ctx context.Context, path string) ([]string, error)
	// Sync makes later reads show what other sessions have written so far. Without it they may lag.
	Sync(ctx context.Context) error
	// Apply performs all of ops, in order and durably, or none of them.
	Apply(ctx context.Context, ops ...Op) error
	// Watch returns a channel that is closed once the node is created, set or deleted, or the session is lost.
	// It may also be closed when nothing has changed.
	Watch(ctx context.Context, path string) (<-chan struct{}, error)
	// WatchChildren is Watch for the list of children of a node that exists.
	WatchChildren(ctx context.Context, path string) (<-chan struct{}, error)
	// Close ends the session, which deletes its ephemeral nodes.
	Close() error
}

// Node is the content of a node. Its version starts at 0 and counts the times that it was set.
type Node struct {
	Data    []byte
	Version int32
}

// AnyVersion matches every version of a node.
const AnyVersion = -1

type opKind uint8

const (
	opCreate opKind = iota
	opCreateEphemeral
	opSet
	opDelete
)

// Op is one step of a write.
type Op struct {
	kind    opKind
	path    string
	data    []byte
	version int32
}

// Create adds a node under a parent that exists.
func Create(path string, data []byte) Op { return Op{kind: opCreate, path: path, data: data} }

// CreateEphemeral adds a node that lasts as long as the session.
func CreateEphemeral(path string, data []byte) Op {
	return Op{kind: opCreateEphemeral, path: path, data: data}
}

// Set replaces the data of a node that has the given version.
func Set(path string, data []byte, version int32) Op {
	return Op{kind: opSet, path: path, data: data, version: version}
}

// Delete removes a childless node that has the given version.
func Delete(path string, version int32) Op { return Op{kind: opDelete, path: path, version: version} }

// checkSize refuses a write that ZooKeeper would answer by hanging up.
func checkSize(ops []Op) error {
	const framing = 128 // header, access list and root prefix of an operation
	size := 0
	for _, op := range ops {
		size += len(op.path) + len(op.data) + framing
	}
	if size > MaxWrite {
		return ErrTooLarge
	}
	return nil
}
