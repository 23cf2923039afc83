package meta

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// A table's segments are spread over fanout² buckets, in memory and in the store alike. With 100,000 segments a
// change rewrites about 25 of them, and the list of buckets stays far below ZooKeeper's limit.
const fanout = 64

// bucketOf is part of the stored layout.
func bucketOf(key string) int { return int(xxhash.Sum64String(key) % (fanout * fanout)) }

// bucketMap is a map whose copies share what they have in common: put and remove leave other copies as they were.
type bucketMap[V any] struct {
	root *[fanout]*[fanout]*bucket[V]
	size int
}

// bucket is sorted by key.
type bucket[V any] []entry[V]

type entry[V any] struct {
	key   string
	value V
}

func (b bucket[V]) find(key string) (int, bool) {
	return slices.BinarySearchFunc(b, key, func(e entry[V], key string) int { return strings.Compare(e.key, key) })
}

func (m *bucketMap[V]) branch(i int) *[fanout]*bucket[V] {
	if m.root == nil {
		return nil
	}
	return m.root[i]
}

func (m *bucketMap[V]) bucket(n int) bucket[V] {
	if branch := m.branch(n / fanout); branch != nil && branch[n%fanout] != nil {
		return *branch[n%fanout]
	}
	return nil
}

// get returns the zero value for a key that is absent.
func (m *bucketMap[V]) get(key string) (value V) {
	b := m.bucket(bucketOf(key))
	if i, ok := b.find(key); ok {
		return b[i].value
	}
	return value
}

func (m *bucketMap[V]) put(key string, value V) {
	n := bucketOf(key)
	b := m.bucket(n)
	i, ok := b.find(key)
	rest := b[i:]
	if ok {
		rest = rest[1:]
	}
	m.replace(n, slices.Concat(b[:i], bucket[V]{{key, value}}, rest))
}

func (m *bucketMap[V]) remove(key string) {
	n := bucketOf(key)
	b := m.bucket(n)
	if i, ok := b.find(key); ok {
		m.replace(n, slices.Concat(b[:i], b[i+1:]))
	}
}

func (m *bucketMap[V]) replace(n int, b bucket[V]) {
	m.size += len(b) - len(m.bucket(n))
	branch := copyOf(m.branch(n / fanout))
	branch[n%fanout] = &b
	if len(b) == 0 {
		// Empty branches are let go, so that a small map is quick to walk however much has passed through it.
		branch[n%fanout] = nil
		if *branch == [fanout]*bucket[V]{} {
			branch = nil
		}
	}
	m.root = copyOf(m.root)
	m.root[n/fanout] = branch
}

func (m *bucketMap[V]) all() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for i := 0; i < fanout && m.size > 0; i++ {
			if m.branch(i) == nil {
				continue
			}
			for _, b := range m.branch(i) {
				for j := 0; b != nil && j < len(*b); j++ {
					if !yield((*b)[j].key, (*b)[j].value) {
						return
					}
				}
			}
		}
	}
}

func (m *bucketMap[V]) values() iter.Seq[V] {
	return func(yield func(V) bool) {
		m.all()(func(_ string, value V) bool { return yield(value) })
	}
}

// differences yields the keys that only one of the maps has, or whose values are not the same.
func (m *bucketMap[V]) differences(other *bucketMap[V], same func(a, b V) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range fanout {
			if m.branch(i) == other.branch(i) {
				continue
			}
			for n := i * fanout; n < (i+1)*fanout; n++ {
				if !m.bucket(n).differences(other.bucket(n), same, yield) {
					return
				}
			}
		}
	}
}

func (b bucket[V]) differences(other bucket[V], same func(a, b V) bool, yield func(string) bool) bool {
	if len(b) > 0 && len(other) > 0 && &b[0] == &other[0] {
		return true
	}
	for _, e := range b {
		if i, ok := other.find(e.key); (!ok || !same(e.value, other[i].value)) && !yield(e.key) {
			return false
		}
	}
	for _, e := range other {
		if _, ok := b.find(e.key); !ok && !yield(e.key) {
			return false
		}
	}
	return true
}

// copyOf returns a copy of *p, or a new zero value if p is nil.
func copyOf[T any](p *T) *T {
	if p == nil {
		return new(T)
	}
	return new(*p)
}

// patched returns m with the given entries, where nil removes one. It leaves m as it was.
func patched[K comparable, V any](m, patch map[K]*V) map[K]*V {
	if len(patch) == 0 {
		return m
	}
	next := make(map[K]*V, len(m)+len(patch))
	maps.Copy(next, m)
	for key, value := range patch {
		next[key] = value
		if value == nil {
			delete(next, key)
		}
	}
	return next
}

func sortedValues[K cmp.Ordered, V any](m map[K]V) []V {
	keys, values := make([]K, 0, len(m)), make([]V, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for i, key := range keys {
		values[i] = m[key]
	}
	return values
}
