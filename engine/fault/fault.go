// Package fault gives failures the codes and labels that Pinot's clients know.
package fault

import (
	"context"
	"errors"
	"fmt"

	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/sql"
)

// Code is one of Pinot's error codes.
type Code int

// The codes.
const (
	JSONParsing         Code = 100
	SQLParsing          Code = 150
	AccessDenied        Code = 180
	TableDoesNotExist   Code = 190
	Execution           Code = 200
	ShuttingDown        Code = 210
	OutOfCapacity       Code = 211
	SegmentMissing      Code = 235
	ResourceLimit       Code = 245
	Timeout             Code = 250
	SegmentsUnavailable Code = 305
	ServerNotResponding Code = 427
	TooManyRequests     Code = 429
	Internal            Code = 450
	Cancelled           Code = 503
	Validation          Code = 700
	UnknownColumn       Code = 710
	Planning            Code = 720

	// Overflow is not Pinot's, and no client sees it. It has the query run again with wider numbers.
	Overflow Code = 1000
)

var codes = map[Code]struct {
	label  string
	status refusal.Kind
}{
	JSONParsing:         {"JsonParsingError", refusal.Invalid},
	SQLParsing:          {"SQLParsingError", refusal.Invalid},
	AccessDenied:        {"AccessDenied", refusal.Forbidden},
	TableDoesNotExist:   {"TableDoesNotExistError", refusal.NotFound},
	Execution:           {"QueryExecutionError", refusal.Internal},
	ShuttingDown:        {"ServerShuttingDown", refusal.Unavailable},
	OutOfCapacity:       {"ServerOutOfCapacity", refusal.Unavailable},
	SegmentMissing:      {"ServerSegmentMissing", refusal.NotFound},
	ResourceLimit:       {"ServerResourceLimitExceededError", refusal.Unavailable},
	Timeout:             {"ExecutionTimeoutError", refusal.Timeout},
	SegmentsUnavailable: {"", refusal.Unavailable},
	ServerNotResponding: {"ServerNotResponding", refusal.Unavailable},
	TooManyRequests:     {"TooManyRequests", refusal.Overloaded},
	Internal:            {"InternalError", refusal.Internal},
	Cancelled:           {"QueryCancellationError", refusal.Unavailable},
	Validation:          {"QueryValidationError", refusal.Invalid},
	UnknownColumn:       {"UnknownColumnError", refusal.Invalid},
	Planning:            {"QueryPlanningError", refusal.Invalid},
}

// HTTPStatus returns the status for clients that ask to see errors there.
func (c Code) HTTPStatus() int {
	if known, ok := codes[c]; ok {
		return int(known.status)
	}
	return int(refusal.Internal)
}

// Error is a failure with a code.
type Error struct {
	Code    Code
	Message string // without the code's label
	// Overloaded says that the node had no room for the query because of other queries, so another node may answer it.
	Overloaded bool
	// Pos is the place of the mistake in the query's text, if it has one.
	Pos   sql.Pos
	cause error
}

// New formats an Error.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// NewOverloaded is New for a failure that other queries have caused.
func NewOverloaded(code Code, format string, args ...any) *Error {
	e := New(code, format, args...)
	e.Overloaded = true
	return e
}

func (e *Error) Error() string {
	if label := codes[e.Code].label; label != "" {
		return label + ": " + e.Message
	}
	return e.Message
}

// ErrorCode implements engine.Error.
func (e *Error) ErrorCode() int { return int(e.Code) }

func (e *Error) Unwrap() error { return e.cause }

// From returns err as an Error, with the given code unless it has one of its own.
func From(err error, code Code) *Error {
	coded := withCode(err, code)
	pos := sql.PosOf(err)
	if pos == (sql.Pos{}) || coded.Pos != (sql.Pos{}) || !coded.Code.BlamesText() {
		return coded
	}
	placed := *coded
	placed.Pos = pos
	return &placed
}

// BlamesText reports whether the query is wrong, as opposed to having failed.
func (c Code) BlamesText() bool { return codes[c].status == refusal.Invalid || c == TableDoesNotExist }

func withCode(err error, code Code) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	switch {
	case errors.As(err, new(*pool.PanicError)):
		code = Internal
	case errors.Is(err, expr.ErrOverflow):
		code = Overflow
	case errors.Is(err, expr.ErrNoNumber):
		code = Planning
	case errors.Is(err, context.DeadlineExceeded):
		return New(Timeout, "the query ran out of time: raise the option timeoutMs")
	case errors.Is(err, context.Canceled):
		return New(Cancelled, "the query was cancelled")
	}
	return &Error{Code: code, Message: err.Error(), cause: err}
}
