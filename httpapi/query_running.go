package httpapi

import (
	"strconv"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/internal/refusal"
)

// maySee reports whether the user may see and cancel a query: their own, or any if they are a server-wide admin.
func (r *request) maySee(query engine.QueryInfo) bool {
	return r.user.MayEverywhere(auth.Admin) || query.Owner == r.user.Owner()
}

func (s *Server) runningQueries(r *request) error {
	if r.flag("verbose", false) {
		return r.reply(r.describeQueries(s.parts.Engine.Running(), false), nil)
	}
	texts := map[uint64]string{}
	for _, query := range s.parts.Engine.Running() {
		if r.maySee(query) {
			texts[query.ID] = query.SQL
		}
	}
	return r.reply(texts, r.faulty)
}

func (s *Server) slowQueries(r *request) error {
	return r.reply(r.describeQueries(s.parts.Engine.Slow(), true), nil)
}

func (r *request) describeQueries(queries []engine.QueryInfo, ended bool) []object {
	list := []object{}
	for _, q := range queries {
		if r.maySee(q) {
			entry := object{
				"requestId": strconv.FormatUint(q.ID, 10), "clientRequestId": q.ClientID, "sql": q.SQL, "caller": r.describeCaller(q),
				"tables": q.Tables, "startTimeMs": q.Started.UnixMilli(), "timeUsedMs": q.Elapsed.Milliseconds(),
			}
			if ended {
				entry["numDocsScanned"], entry["error"] = q.RowsScanned, q.Error
			}
			list = append(list, entry)
		}
	}
	return list
}

// describeCaller leaves out the address for those who may not see nodes: it is a node's if the query was forwarded.
func (r *request) describeCaller(query engine.QueryInfo) string {
	if r.seesNodes() {
		return query.Caller
	}
	return r.user.Name
}

func (s *Server) cancelQuery(r *request) error { return s.cancel(r, r.flag("client", false)) }

func (s *Server) cancelClientQuery(r *request) error { return s.cancel(r, true) }

func (s *Server) cancel(r *request, byClientID bool) error {
	if r.faulty != nil {
		return r.faulty
	}
	id, cancelled := r.param(0), false
	for _, q := range s.parts.Engine.Running() {
		named := byClientID && q.ClientID == id || !byClientID && strconv.FormatUint(q.ID, 10) == id
		if named && r.maySee(q) && s.parts.Engine.Cancel(q.ID) {
			cancelled = true
		}
	}
	if !cancelled {
		return refusal.NotFound.Errorf("query %s is not running on this broker", id)
	}
	return r.status(nil, "Cancelled query: %s", id)
}
