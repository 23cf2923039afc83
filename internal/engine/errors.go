package engine

import "github.com/gamaydb/gamay/internal/engine/fault"

// Error is a failure as clients see it: one of Pinot's codes and a message.
type Error = fault.Error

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
	CodeInternal            = fault.Internal
)
