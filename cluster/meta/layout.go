package meta

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/gamaydb/gamay/cluster/meta/store"
)

// The fixed paths. The package's comment draws the tree.
const (
	headPath     = "/head"
	journalPath  = "/journal"
	schemasPath  = "/schemas"
	membersPath  = "/members"
	tablesPath   = "/tables"
	livePath     = "/live"
	replicasPath = "/replicas"
)

// formatVersion is the version of every record that this release writes. It rises whenever an earlier release would go
// wrong by ignoring a new field, as release 1 would show deleted rows. Each change writes the head, so that refuses it.
const formatVersion = 2

type envelope[T any] struct {
	Version int `json:"version"`
	Record  T   `json:"record"`
}

func encode[T any](record T) []byte {
	data, err := json.Marshal(envelope[T]{formatVersion, record})
	if err != nil {
		panic(err) // records hold nothing that JSON cannot
	}
	return data
}

func decode[T any](path string, data []byte) (T, error) {
	var e envelope[T]
	err := json.Unmarshal(data, &e)
	switch {
	case e.Version > formatVersion:
		err = fmt.Errorf("metadata record %s has version %d, and this release reads up to %d: upgrade Gamay",
			path, e.Version, formatVersion)
	case err != nil:
		err = fmt.Errorf("metadata record %s is damaged: %w", path, err)
	}
	return e.Record, err
}

func child(parent, name string) string { return parent + "/" + url.PathEscape(name) }

// nodeContent returns the Change that a node holds in a given view, or nil if the node is absent from it.
type nodeContent func(*View) *Change

// touchedNodes returns, by path, the nodes that hold the records of a change.
func touchedNodes(c *Change) map[string]nodeContent {
	nodes := map[string]nodeContent{}
	for name := range c.Schemas {
		nodes[child(schemasPath, name)] = func(v *View) *Change { return nonEmpty(&Change{Schemas: only(v.schemas, name)}) }
	}
	for key := range c.SQLViews {
		nodes[child(viewsPath, key)] = func(v *View) *Change { return nonEmpty(&Change{SQLViews: only(v.sqlViews, key)}) }
	}
	for id := range c.Members {
		nodes[child(membersPath, id)] = func(v *View) *Change { return nonEmpty(&Change{Members: only(v.members, id)}) }
	}
	for id, change := range c.Tables {
		for name, content := range touchedTableNodes(change) {
			nodes[child(child(tablesPath, id), name)] = func(v *View) *Change {
				return nonEmpty(&Change{Tables: map[string]*TableChange{id: new(content(copyOf(v.tables[id])))}})
			}
		}
	}
	return nodes
}

func touchedTableNodes(c *TableChange) map[string]func(*Table) TableChange {
	nodes := map[string]func(*Table) TableChange{}
	if c.Record != nil || c.Forget {
		nodes["table"] = func(t *Table) TableChange { return TableChange{Record: t.TableRecord} }
	}
	for n := range c.Specs {
		nodes["spec-"+strconv.Itoa(n)] = func(t *Table) TableChange { return TableChange{Specs: only(t.specs, n)} }
	}
	for n := range c.Partitions {
		nodes["partition-"+strconv.Itoa(n)] = func(t *Table) TableChange { return TableChange{Partitions: only(t.partitions, n)} }
	}
	for name := range c.Segments {
		n := bucketOf(name)
		nodes["segments-"+strconv.Itoa(n)] = func(t *Table) TableChange { return TableChange{Segments: t.segments.bucket(n).asMap()} }
	}
	for key := range c.Trash {
		n := bucketOf(key)
		nodes["trash-"+strconv.Itoa(n)] = func(t *Table) TableChange { return TableChange{Trash: t.trash.bucket(n).asMap()} }
	}
	for id := range c.Lineages {
		nodes["lineage-"+id] = func(t *Table) TableChange { return TableChange{Lineages: only(t.lineages, id)} }
	}
	for id := range c.Jobs {
		nodes["job-"+id] = func(t *Table) TableChange { return TableChange{Jobs: only(t.jobs, id)} }
	}
	return nodes
}

// recordOps returns the operations that take the stored records from one view to the next.
func recordOps(before, after *View, c *Change) []store.Op {
	var ops []store.Op
	first, last := viewsFolderOps(before, after)
	for id := range c.Tables {
		switch was, is := copyOf(before.tables[id]).stored(), copyOf(after.tables[id]).stored(); {
		case is && !was:
			first = append(first, store.Create(child(tablesPath, id), nil))
		case was && !is:
			last = append(last, store.Delete(child(tablesPath, id), store.AnyVersion))
		}
	}
	nodes := touchedNodes(c)
	for _, path := range slices.Sorted(maps.Keys(nodes)) {
		switch was, is := nodes[path](before), nodes[path](after); {
		case is != nil && was != nil:
			ops = append(ops, store.Set(path, encode(is), store.AnyVersion))
		case is != nil:
			ops = append(ops, store.Create(path, encode(is)))
		case was != nil:
			ops = append(ops, store.Delete(path, store.AnyVersion))
		}
	}
	return slices.Concat(first, ops, last)
}

func nonEmpty(c *Change) *Change {
	if c.Empty() {
		return nil
	}
	return c
}

// only returns a map with just the given entry of m, if it has one.
func only[K comparable, V any](m map[K]*V, key K) map[K]*V {
	if m[key] == nil {
		return nil
	}
	return map[K]*V{key: m[key]}
}

func (b bucket[V]) asMap() map[string]V {
	m := make(map[string]V, len(b))
	for _, e := range b {
		m[e.key] = e.value
	}
	return m
}
