// Package target drives what is measured: a server with Pinot's HTTP API, a Gamay process of the harness's own, and
// DuckDB and ClickHouse.
package target

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/benchmarks/internal/answer"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// Engine stores tables and answers SQL.
type Engine interface {
	Name() string
	Version() string
	// Load replaces the table. It returns the time from the first byte of CSV until all rows are stored and queryable.
	Load(ctx context.Context, table *workload.Table, parts []workload.Part) (time.Duration, error)
	// Size returns the bytes that the table takes on disk.
	Size(ctx context.Context, table *workload.Table) (int64, error)
	Query(ctx context.Context, sql string) (Reply, error)
	Close() error
}

// Restartable is an engine whose process and files belong to the harness.
type Restartable interface {
	Engine
	// RestartCold starts a new process, with none of the engine's data in the page cache.
	RestartCold(ctx context.Context) error
}

// Reply is an answer, and the time until all of it had arrived. Decoding it is not counted.
type Reply struct {
	Rows answer.Rows
	Took time.Duration
}

// Count runs a query that gives one whole number.
func Count(ctx context.Context, engine Engine, sql string) (int64, error) {
	reply, err := engine.Query(ctx, sql)
	if err != nil {
		return 0, err
	}
	if len(reply.Rows) == 1 && len(reply.Rows[0]) == 1 {
		if number, ok := reply.Rows[0][0].(json.Number); ok {
			return number.Int64()
		}
	}
	return 0, fmt.Errorf("%s gives %v, and not one number", sql, reply.Rows)
}

// CheckRows returns an error unless the table holds so many rows.
func CheckRows(ctx context.Context, engine Engine, table string, want int64) error {
	rows, err := Count(ctx, engine, "SELECT COUNT(*) FROM "+table)
	if err == nil && rows != want {
		err = fmt.Errorf("%s holds %d rows, and not %d", table, rows, want)
	}
	return err
}

// Await repeats a check until it passes. After a minute it returns the check's error.
func Await(ctx context.Context, pause time.Duration, check func() error) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(pause) {
		if err := check(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
