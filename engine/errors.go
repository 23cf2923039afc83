package engine

import "github.com/gamaydb/gamay/engine/fault"

// Error is the failure of a query. Find it with [errors.As].
type Error interface {
	error
	// ErrorCode returns one of Pinot's error codes, which docs/sql.md lists.
	ErrorCode() int
}

// Exception is the [Error] that a reply lists: one of Pinot's codes and a message.
type Exception = fault.Error

// Code is one of Pinot's error codes.
type Code = fault.Code

// The codes that the engine's callers raise or act on.
const (
	CodeJSONParsing         = fault.JSONParsing
	CodeAccessDenied        = fault.AccessDenied
	CodeTableDoesNotExist   = fault.TableDoesNotExist
	CodeExecution           = fault.Execution
	CodeShuttingDown        = fault.ShuttingDown
	CodeSegmentMissing      = fault.SegmentMissing
	CodeSegmentsUnavailable = fault.SegmentsUnavailable
	CodeServerNotResponding = fault.ServerNotResponding
	CodeValidation          = fault.Validation
	CodeInternal            = fault.Internal
)
