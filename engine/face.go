// Package engine answers SQL over segments. It knows no network and no cluster.
package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/segment"
)

// Options are an engine's limits. A zero field takes its default.
type Options struct {
	// Name identifies the node in replies and in $hostName.
	Name string
	// Memory is the bytes that all running queries may hold together (--query-memory-total).
	Memory int64
	// QueryMemory is the bytes that one query may hold (--query-memory).
	QueryMemory int64
	// MaxQueries bounds the queries that run or wait (--max-queries).
	MaxQueries int
	// Timeout applies where neither the query nor its table sets one.
	Timeout time.Duration
	// SlowQuery is the time from which a query is logged and listed as slow.
	SlowQuery time.Duration
	Logger    *slog.Logger
}

// Engine plans and runs queries.
type Engine struct{}

// New returns an engine.
func New(Options) *Engine { return &Engine{} }

// Request is a query as a client sends it.
type Request struct {
	SQL     string
	Options string // k=v;k=v
	Trace   bool
	Caller  string
	// MultiStage says that the request came by the route of Pinot's multi-stage dialect, which is refused.
	MultiStage bool
}

// Result is the reply to a query.
type Result struct {
	Exceptions []*Error
	Warnings   []string
}

// AppendJSON appends the reply in Pinot's shape.
func (r *Result) AppendJSON(dst []byte) []byte { return dst }

// Release returns the result's memory to the engine's budget.
func (r *Result) Release() {}

// QueryInfo describes a running or a slow query.
type QueryInfo struct {
	ID       uint64
	ClientID string // the option clientQueryId
	SQL      string
	Caller   string
	Tables   []string
	Started  time.Time
	Elapsed  time.Duration
}

// Query answers a request. Failures are in the result. The request's strings are not kept.
func (e *Engine) Query(context.Context, Request, Catalog) *Result { return &Result{} }

// Running lists the queries that have not ended.
func (e *Engine) Running() []QueryInfo { return nil }

// Slow lists the latest slow queries.
func (e *Engine) Slow() []QueryInfo { return nil }

// Cancel ends a running query, and reports whether there was one.
func (e *Engine) Cancel(id uint64) bool { return false }

// Scan is the part of a query that runs beside the segments.
type Scan struct{}

// Option returns a query option, such as skipupsert, by its lower-case name.
func (s *Scan) Option(name string) string { return "" }

// Through returns a scan of only the rows whose column is at most value, which has the column's type.
func (s *Scan) Through(column string, value format.Value) (*Scan, error) { return s, nil }

// After returns a scan of only the rows whose column is above value.
func (s *Scan) After(column string, value format.Value) (*Scan, error) { return s, nil }

// MayMatch returns false if the scan wants no row whose column lies in [lo, hi].
func (s *Scan) MayMatch(column string, lo, hi format.Value) bool { return true }

// Values returns the only values of a column that the scan can want, if its filter lists them.
func (s *Scan) Values(column string) ([]format.Value, bool) { return nil, false }

// AppendBinary encodes the scan for another node. The deadline travels apart.
func (s *Scan) AppendBinary(dst []byte) ([]byte, error) { return dst, nil }

// DecodeScan undoes AppendBinary. Release the scan once its partials are encoded.
func (e *Engine) DecodeScan([]byte) (*Scan, error) { return &Scan{}, nil }

// Release returns the memory of a decoded scan to the engine's budget.
func (s *Scan) Release() {}

// Partial is a scan's result over some segments. It borrows nothing from them.
type Partial struct{}

// AppendBinary encodes the partial for the node that asked.
func (p *Partial) AppendBinary(dst []byte) ([]byte, error) { return dst, nil }

// DecodePartial undoes Partial.AppendBinary for a result of this scan.
func (s *Scan) DecodePartial([]byte) (*Partial, error) { return &Partial{}, nil }

// Execute runs a scan over segments. A damaged one gives an *Error with CodeSegmentsUnavailable.
func (e *Engine) Execute(context.Context, *Scan, []segment.Snapshot) (*Partial, error) {
	return &Partial{}, nil
}
