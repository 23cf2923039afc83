package dimension

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/pool"
)

const (
	// keepUnused is how long a table outlives its last use.
	keepUnused = time.Hour
	// readTimeout bounds the reading of a column, which goes on when the query that began it ends.
	readTimeout = time.Minute
)

// Cache keeps the latest edition of each table, with the columns that have been asked for. They count against
// Memory, and when they exceed Limit bytes, those go that were used longest ago.
type Cache struct {
	Memory *budget.Server
	Limit  int

	mu     sync.Mutex
	tables map[Copy]*table
	size   int
}

// Copy names a node's copy of a table. Its broker and its server learn of changes apart, so each has its own.
// So has each dialect, since they differ on what is null, and each row filter of a user.
type Copy struct {
	TableID string
	Broker  bool
	Dialect dialect.Dialect
	Filter  string
}

// Source says where a column comes from.
type Source struct {
	Copy
	Table string
	// Edition changes whenever the table's values may have.
	Edition string
	Field   *format.Field
	// Read returns the column and then the keys, for every row, with their nulls marked.
	Read func(context.Context, *budget.Query) (vector.Batch, error)
}

// table is guarded by the cache's mutex.
type table struct {
	edition string
	columns map[string]*entry
	expiry  *time.Timer
	size    int

	keys    *keyMap    // it changes only under both mutexes
	reading sync.Mutex // held to read a column
}

// entry is a column. Once done is closed, column and err are settled.
type entry struct {
	done   chan struct{}
	column *Column
	err    error

	size int
	used time.Time
}

// Column returns a column, and reads it only if the cache lacks it. Queries that want the same one share the read.
func (c *Cache) Column(ctx context.Context, from Source) (*Column, error) {
	e := c.entry(from)
	select {
	case <-e.done:
		return e.column, e.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Cache) entry(from Source) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tables[from.Copy]
	if t == nil || t.edition != from.Edition {
		c.drop(from.Copy)
		if c.tables == nil {
			c.tables = map[Copy]*table{}
		}
		t = &table{edition: from.Edition, columns: map[string]*entry{}}
		t.expiry, c.tables[from.Copy] = time.AfterFunc(keepUnused, c.forgetter(from.Copy)), t
	}
	e := t.columns[from.Field.Name]
	if e == nil {
		e = &entry{done: make(chan struct{})}
		t.columns[from.Field.Name] = e
		go c.fill(t, e, from)
	}
	e.used = time.Now()
	t.expiry.Reset(keepUnused)
	return e
}

func (c *Cache) fill(t *table, e *entry, from Source) {
	defer close(e.done)
	t.reading.Lock()
	defer t.reading.Unlock()
	column, err := c.read(from, t.keys)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err != nil:
		delete(t.columns, from.Field.Name) // so that the next query tries again
		coded := fault.From(err, fault.Execution)
		e.err = &fault.Error{Code: coded.Code, Message: fmt.Sprintf("reading dimension table %s: %s", from.Table, coded.Message)}
	case column.keys.size+column.values.Size() > c.Limit:
		e.err = fault.New(fault.ResourceLimit, "the keys and column %s of dimension table %s need %d MiB, and lookUp may keep %d MiB: "+
			"raise --query-memory-total", from.Field.Name, from.Table, (column.keys.size+column.values.Size())>>20+1, c.Limit>>20)
	case c.tables[from.Copy] != t: // a later edition has taken its place
		e.column = column
	default:
		if t.keys == nil {
			t.keys = column.keys
			c.grow(t, t.keys.size)
		}
		e.column, e.size = column, column.values.Size()
		for c.grow(t, e.size); c.size > c.Limit; {
			c.evictOtherThan(e)
		}
	}
}

// read makes a column, and the key map too if keys is nil.
func (c *Cache) read(from Source, keys *keyMap) (_ *Column, err error) {
	defer pool.Recover(&err)
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	memory := c.Memory.Open()
	defer memory.Close()
	rows, err := from.Read(ctx, memory)
	if err != nil {
		return nil, err
	}
	if keys == nil {
		if err := memory.Add(entryBytes*rows.Len(), "its keys"); err != nil {
			return nil, err
		}
		keys = newKeyMap(rows[1:])
	}
	return newColumn(from.Field, rows, keys)
}

func (c *Cache) grow(t *table, bytes int) {
	t.size, c.size = t.size+bytes, c.size+bytes
	c.Memory.Keep(bytes)
}

// evictOtherThan drops the column that was used longest ago, and its table's keys if it was the last.
func (c *Cache) evictOtherThan(spared *entry) {
	var oldest *entry
	var in Copy
	var name string
	for id, t := range c.tables {
		for column, e := range t.columns {
			if e != spared && e.size > 0 && (oldest == nil || e.used.Before(oldest.used)) {
				oldest, in, name = e, id, column
			}
		}
	}
	t := c.tables[in]
	delete(t.columns, name)
	c.grow(t, -oldest.size)
	if t.size == t.keys.size {
		c.drop(in)
	}
}

func (c *Cache) drop(id Copy) {
	if t := c.tables[id]; t != nil {
		t.expiry.Stop()
		c.grow(t, -t.size)
		delete(c.tables, id)
	}
}

func (c *Cache) forgetter(id Copy) func() {
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(id)
	}
}

// Forget drops what is kept of a table.
func (c *Cache) Forget(tableID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for held := range c.tables {
		if held.TableID == tableID {
			c.drop(held)
		}
	}
}

// Size returns the bytes that the cache holds.
func (c *Cache) Size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.size
}
