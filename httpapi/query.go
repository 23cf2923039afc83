package httpapi

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/valyala/fastjson"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/internal/refusal"
)

// queryScratch is the memory that reading a query takes. Pooling it keeps the cost of a point query in the engine.
type queryScratch struct {
	body   [smallBytes]byte
	parser fastjson.Parser
}

var queryScratches = sync.Pool{New: func() any { return &queryScratch{} }}

func (s *Server) query(r *request) error {
	query, err := r.readQuery()
	if err != nil {
		return err
	}
	return s.serveSQL(r, query)
}

// controllerQuery differs from query only in how it reports a body that is not a query.
func (s *Server) controllerQuery(r *request) error {
	query, err := r.readQuery()
	if refusal.KindOf(err) == refusal.Invalid {
		failure := &engine.Exception{Code: engine.CodeJSONParsing, Message: err.Error()}
		return r.reply(object{"exceptions": []object{{"errorCode": failure.Code, "message": failure.Error()}}}, nil)
	}
	if err != nil {
		return err
	}
	return s.serveSQL(r, query)
}

func (s *Server) multiStageQuery(r *request) error {
	query, err := r.readQuery()
	if err != nil {
		return err
	}
	query.MultiStage = true
	return s.serveSQL(r, query)
}

func (r *request) readQuery() (engine.Request, error) {
	if !r.http.IsPost() {
		query := engine.Request{SQL: r.required("sql"), Options: r.arg("queryOptions"), Trace: r.flag("trace", false)}
		query.Parameters = r.arg("parameters")
		return query, r.faulty
	}
	content, err := r.body(maxDocumentBytes)
	if err != nil {
		return engine.Request{}, err
	}
	scratch := queryScratches.Get().(*queryScratch)
	defer queryScratches.Put(scratch)
	body, err := r.wholeBody(&scratch.body, content, budget.Statements, queryCost)
	defer r.held.body.Close()
	if err != nil {
		return engine.Request{}, err
	}
	if len(body) <= smallBytes {
		if query, plain := parsePlainQuery(&scratch.parser, body); plain {
			return query, nil
		}
	}
	return parseQuery(body)
}

// parsePlainQuery is the fast path, for a small body of the usual shape. Its parser takes far more memory than
// the text has bytes.
func parsePlainQuery(parser *fastjson.Parser, body []byte) (query engine.Request, plain bool) {
	fields, err := parser.ParseBytes(body)
	if err != nil {
		return query, false
	}
	text, options := fields.GetStringBytes("sql"), fields.GetStringBytes("queryOptions")
	if text == nil || options == nil && fields.Exists("queryOptions") {
		return query, false
	}
	trace := fields.GetBool("trace") || string(fields.GetStringBytes("trace")) == "true"
	query = engine.Request{SQL: string(text), Options: string(options), Trace: trace}
	return query, !fields.Exists("parameters")
}

func parseQuery(body []byte) (engine.Request, error) {
	var fields struct {
		SQL          *string         `json:"sql"`
		QueryOptions string          `json:"queryOptions"`
		Trace        json.RawMessage `json:"trace"`
		Parameters   json.RawMessage `json:"parameters"`
	}
	const shape = `the body must be JSON such as {"sql": "SELECT 1", "queryOptions": "timeoutMs=500"}`
	if err := json.Unmarshal(body, &fields); err != nil {
		return engine.Request{}, refusal.Invalid.Errorf("%s: %w", shape, err)
	}
	if fields.SQL == nil {
		return engine.Request{}, refusal.Invalid.Errorf("%s: sql is missing", shape)
	}
	trace := strings.Trim(string(fields.Trace), `"`) == "true"
	return engine.Request{SQL: *fields.SQL, Options: fields.QueryOptions, Parameters: string(fields.Parameters), Trace: trace}, nil
}

// caller names the user, if there is one, and the address that they call from.
func (r *request) caller() string {
	if r.user.Name == "" {
		return r.conn.Peer()
	}
	return r.user.Name + "@" + r.conn.Peer()
}
