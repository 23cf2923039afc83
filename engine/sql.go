// Package engine answers SQL over segment files, without a server. docs/sql.md describes the dialect.
package engine

import (
	"context"
	"io/fs"
	"log/slog"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/engine"
	internalindex "github.com/gamaydb/gamay/internal/index"
)

// Options are an engine's limits. A zero field takes its default.
type Options struct {
	// Memory is the bytes that all running queries may hold together. The default is 4 GiB.
	Memory int64
	// QueryMemory is the bytes that one query may hold. The default is half of Memory.
	QueryMemory int64
	// MaxQueries bounds the queries that run or wait. The default is 1,024.
	MaxQueries int
	// Timeout applies to a query that sets none. The default is 10 s.
	Timeout time.Duration
	// SlowQuery is the time from which a query is logged as slow. The default is 1 s.
	SlowQuery time.Duration
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Engine plans and runs queries. It is safe for concurrent use, and needs no closing.
// All engines of a process share one pool of workers.
type Engine engine.Engine

// New returns an engine.
func New(o Options) *Engine {
	return (*Engine)(engine.New(engine.Options{
		Memory: o.Memory, QueryMemory: o.QueryMemory, MaxQueries: o.MaxQueries, Timeout: o.Timeout, SlowQuery: o.SlowQuery, Logger: o.Logger,
	}))
}

// Result is the complete answer to a query. It is the caller's to keep.
type Result struct {
	// Columns gives the Name, Type and Multi of each column.
	Columns []format.Field
	// Rows holds values of the types that [index.Segment.Rows] yields.
	Rows [][]any
	// Warnings say what may surprise about the answer.
	Warnings []string
}

// Error is the failure of a query. Find it with [errors.As].
type Error interface {
	error
	// ErrorCode returns one of Pinot's error codes, which docs/sql.md lists.
	ErrorCode() int
}

// Query answers SQL. Whatever table it names is made of these segments, and has the columns of the first.
// A failure is an [Error], the error of ctx, or [fs.ErrClosed].
func (e *Engine) Query(ctx context.Context, sql string, segments ...*index.Segment) (*Result, error) {
	files := make([]*internalindex.Segment, len(segments))
	for i, s := range segments {
		if files[i] = (*internalindex.Segment)(s); !files[i].AcquireOpen() {
			return nil, fs.ErrClosed
		}
		defer files[i].Release()
	}
	answer, err := (*engine.Engine)(e).QuerySegments(ctx, sql, files...).Collect(ctx)
	return (*Result)(answer), err
}
