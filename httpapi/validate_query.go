package httpapi

import (
	"cmp"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/fault"
)

// codeNames holds Pinot's names for the failures of planning.
var codeNames = map[engine.Code]string{
	fault.SQLParsing: "SQL_PARSING", fault.AccessDenied: "ACCESS_DENIED", fault.TableDoesNotExist: "TABLE_DOES_NOT_EXIST",
	fault.Validation: "QUERY_VALIDATION", fault.UnknownColumn: "UNKNOWN_COLUMN", fault.Planning: "QUERY_PLANNING",
	fault.Execution: "QUERY_EXECUTION", fault.TooManyRequests: "TOO_MANY_REQUESTS", fault.Timeout: "EXECUTION_TIMEOUT",
}

// validateQuery plans a query as /query would, and runs nothing.
func (s *Server) validateQuery(r *request) error {
	query, err := r.readQuery()
	if err != nil {
		return err
	}
	query.MultiStage, query.PlanOnly = true, true
	allowed := s.asCaller(r, &query)
	reply := s.node.Run(r.ctx, query, allowed)
	defer reply.Release()
	verdict := object{"sql": query.SQL, "compiledSuccessfully": reply.Err() == nil, "errorMessage": nil, "errorCode": nil}
	if reply.Err() != nil {
		r.trail.failure, r.trail.denied = reply.Err().Error(), reply.Exceptions[0].Code == fault.AccessDenied
		verdict["errorMessage"], verdict["errorCode"] = reply.Err().Error(), cmp.Or(codeNames[reply.Exceptions[0].Code], "UNKNOWN")
	}
	return r.reply([]object{verdict}, nil)
}
