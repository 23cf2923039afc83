package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/internal/secret"
)

// QueryInfo describes a running or a slow query.
type QueryInfo struct {
	ID       uint64
	ClientID string // the option clientQueryId
	SQL      string
	Caller   string
	Owner    string // that of its User
	Tables   []string
	Started  time.Time
	Elapsed  time.Duration
	// RowsScanned counts the rows that passed the filters of its scans. Error is its first exception. Both are known once it has ended.
	RowsScanned int64
	Error       string
}

const (
	slowKept  = 100
	slowBytes = 16 << 10 // of each query's text
)

// tableLoad is what one table asks of the engine.
type tableLoad struct {
	running int
	rate    rateQuota
}

func (e *Engine) checkCapacity() error {
	if len(e.running)+e.scans >= e.options.MaxQueries {
		return fault.NewOverloaded(fault.OutOfCapacity, "%d queries are running or waiting: try again, or raise --max-queries",
			e.options.MaxQueries)
	}
	return nil
}

func (e *Engine) admit(q *query) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lastID++
	q.info.ID = e.lastID
	if err := e.checkCapacity(); err != nil {
		return err
	}
	if err := e.admitUser(q); err != nil {
		return err
	}
	e.running[q.info.ID], q.admitted = q, true
	q.recallOverflow()
	return nil
}

// admitTo counts q against a table that it has not used before.
func (e *Engine) admitTo(q *query, table *TableInfo) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if slices.Contains(q.info.Tables, table.Name) {
		return nil
	}
	load := e.tables[table.Name]
	if load == nil {
		load = new(tableLoad)
		e.tables[table.Name] = load
	}
	limit := max(1, e.options.MaxQueries*3/4)
	if load.running >= limit {
		return fault.New(fault.OutOfCapacity, "%d queries of table %s are running or waiting: try again, or raise --max-queries", limit, table.Name)
	}
	if q.load != nil && OverShare(q.load.admitted-1, limit-load.running) {
		return q.refuse("%d queries of user %s are running or waiting, and the other places of table %s are kept for other users",
			q.load.admitted-1, q.user.Name, table.Name)
	}
	if !load.rate.allows(table.MaxQueriesPerSecond) {
		return fault.New(fault.TooManyRequests, "table %s is over its quota.maxQueriesPerSecond", table.Name)
	}
	load.running++
	q.info.Tables = append(q.info.Tables, table.Name)
	return nil
}

// awaitMemory drops the result of a query that others crowded out, and reports whether it has been given memory of its
// own to run again with. It waits for three quarters of the time that ctx has left: in a long queue, queries that
// got their turn at the last moment would all use it in vain.
func (q *query) awaitMemory(ctx context.Context) bool {
	q.reply.memory.Close()
	q.reply.columns, q.reply.rows = nil, nil
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/4*3)
	defer cancel()
	reserved, err := q.reserveMemory(ctx)
	if err != nil {
		return false
	}
	q.reply.memory, q.execution.Memory = reserved, reserved
	return true
}

func (e *Engine) retire(q *query) {
	if !q.admitted {
		return
	}
	info := q.reply.info
	slow := info.Elapsed >= e.options.SlowQuery
	if slow {
		info.SQL = strings.Clone(info.SQL[:min(len(info.SQL), slowBytes)])
		info.RowsScanned = max(q.reply.stats.Docs, q.scanned.Load())
		if err := q.reply.Err(); err != nil {
			info.Error = secret.InText(err.Error())
		}
		e.options.Logger.Warn("slow query", "id", info.ID, "ms", info.Elapsed.Milliseconds(), "rowsScanned", info.RowsScanned,
			"error", info.Error, "caller", info.Caller, "sql", info.SQL)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.running, info.ID)
	if q.load != nil {
		q.load.admitted--
	}
	for _, name := range info.Tables {
		e.tables[name].running--
	}
	if slow {
		e.slow = append(e.slow[max(0, len(e.slow)+1-slowKept):], info)
	}
}

// Running lists the queries that have not ended, oldest first.
func (e *Engine) Running() []QueryInfo {
	e.mu.Lock()
	defer e.mu.Unlock()
	infos := make([]QueryInfo, 0, len(e.running))
	for _, q := range e.running {
		info := q.info
		info.Elapsed = time.Since(info.Started)
		infos = append(infos, info)
	}
	slices.SortFunc(infos, func(a, b QueryInfo) int { return cmp.Compare(a.ID, b.ID) })
	return infos
}

// Slow lists the latest slow queries, oldest first.
func (e *Engine) Slow() []QueryInfo {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.slow)
}

// Cancel ends a running query, and reports whether there was one.
func (e *Engine) Cancel(id uint64) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	q := e.running[id]
	if q != nil {
		q.deadline.cancel(nil)
	}
	return q != nil
}
