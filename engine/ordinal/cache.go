package ordinal

import (
	"slices"
	"sync"
	"time"
)

// keepUnused is how long a numbering outlives its last use. Dashboards refresh more often.
const keepUnused = 2 * time.Minute

// Cache keeps the latest numbering of each column, within a limit in bytes.
type Cache struct {
	Limit int

	mu      sync.Mutex
	entries map[Column]*entry
	size    int
}

// Column names a column of a table.
type Column struct{ Table, Name string }

type entry struct {
	*Map
	expiry *time.Timer
}

// Find returns a numbering that covers sources, or nil.
func (c *Cache) Find(column Column, sources []Source) *Map {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[column]
	if e == nil || slices.ContainsFunc(sources, func(s Source) bool { return e.Of(s.Dict) == nil }) {
		return nil
	}
	e.expiry.Reset(keepUnused)
	return e.Map
}

// Keep replaces a column's numbering, if there is room.
func (c *Cache) Keep(column Column, m *Map) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(column)
	if c.size+m.size > c.Limit {
		return
	}
	if c.entries == nil {
		c.entries = map[Column]*entry{}
	}
	c.size += m.size
	c.entries[column] = &entry{m, time.AfterFunc(keepUnused, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(column)
	})}
}

func (c *Cache) drop(column Column) {
	if e := c.entries[column]; e != nil {
		e.expiry.Stop()
		c.size -= e.size
		delete(c.entries, column)
	}
}
