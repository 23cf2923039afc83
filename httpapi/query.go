package httpapi

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fastjson"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/httpapi/internal/auth"
	"github.com/gamaydb/gamay/internal/refusal"
)

// queryScratch is the memory that reading a query takes. Pooling it keeps the cost of a point query in the engine.
type queryScratch struct {
	body   []byte
	parser fastjson.Parser
}

// Buffers past this size go to the garbage collector, so that one huge query or reply does not pin its memory.
const maxPooledBytes = 1 << 20

var queryScratches = sync.Pool{New: func() any { return &queryScratch{} }}

func (s *Server) query(r *request) error {
	query, err := r.readQuery()
	if err != nil {
		return err
	}
	s.answer(r, query)
	return nil
}

// controllerQuery differs from query only in how it reports a body that is not a query.
func (s *Server) controllerQuery(r *request) error {
	query, err := r.readQuery()
	if refusal.KindOf(err) == refusal.Invalid {
		failure := &engine.Error{Code: engine.CodeJSONParsing, Message: err.Error()}
		return r.reply(object{"exceptions": []object{{"errorCode": failure.Code, "message": failure.Error()}}}, nil)
	}
	if err == nil {
		s.answer(r, query)
	}
	return err
}

func (s *Server) multiStageQuery(r *request) error {
	query, err := r.readQuery()
	if query.MultiStage = true; err == nil {
		s.answer(r, query)
	}
	return err
}

func (r *request) readQuery() (engine.Request, error) {
	if !r.http.IsPost() {
		query := engine.Request{SQL: r.required("sql"), Options: r.arg("queryOptions"), Trace: r.flag("trace", false)}
		return query, r.faulty
	}
	scratch := queryScratches.Get().(*queryScratch)
	body, err := r.wholeBody(scratch.body, maxDocumentBytes)
	if scratch.body = body; cap(body) <= maxPooledBytes {
		defer queryScratches.Put(scratch)
	}
	if err != nil {
		return engine.Request{}, err
	}
	fields, err := scratch.parser.ParseBytes(body)
	if err != nil {
		return engine.Request{}, refusal.Invalid.Errorf(`the body must be JSON such as {"sql": "SELECT 1"}: %.200s`, err.Error())
	}
	text := fields.GetStringBytes("sql")
	if text == nil {
		return engine.Request{}, refusal.Invalid.Errorf(`the body lacks the text "sql"`)
	}
	options := fields.Get("queryOptions")
	if options != nil && options.Type() != fastjson.TypeString && options.Type() != fastjson.TypeNull {
		return engine.Request{}, refusal.Invalid.Errorf(`"queryOptions" must be a text such as "timeoutMs=500;enableNullHandling=true"`)
	}
	return engine.Request{
		SQL:     string(text),
		Options: string(fields.GetStringBytes("queryOptions")),
		Trace:   fields.GetBool("trace") || string(fields.GetStringBytes("trace")) == "true",
	}, nil
}

func (s *Server) answer(r *request, query engine.Request) {
	query.Caller = r.caller()
	var allowed func(table string) bool
	if !r.user.MayEverywhere(auth.Read) {
		allowed = r.mayRead
	}
	result := s.node.Query(r.ctx, query, allowed)
	defer result.Release()

	response := &r.http.Response
	response.SwapBody(result.AppendJSON(response.SwapBody(nil)[:0]))
	response.Header.SetContentType("application/json")
	var code engine.Code
	if len(result.Exceptions) == 0 {
		response.Header.Set("X-Pinot-Error-Code", "-1")
	} else {
		code = result.Exceptions[0].Code
		response.Header.Set("X-Pinot-Error-Code", strconv.Itoa(int(code)))
		if code == engine.CodeAccessDenied || string(r.header("Pinot-Use-Http-Status-For-Errors")) == "true" {
			response.SetStatusCode(code.HTTPStatus())
		}
	}
	s.meters.answered(code, time.Since(r.http.Time()))
}

// caller names the user, if there is one, and the address that they call from.
func (r *request) caller() string {
	if r.user.Name == "" {
		return r.conn.Peer()
	}
	return r.user.Name + "@" + r.conn.Peer()
}

func (r *request) mayRead(table string) bool { return r.user.May(auth.Read, table) }

// maySee reports whether the user may see and cancel a query: their own, or any if they are a server-wide admin.
func (r *request) maySee(query engine.QueryInfo) bool {
	at := strings.LastIndexByte(query.Caller, '@')
	return r.user.MayEverywhere(auth.Admin) || at >= 0 && query.Caller[:at] == r.user.Name
}

func (s *Server) runningQueries(r *request) error {
	if r.flag("verbose", false) {
		return r.reply(r.describeQueries(s.parts.Engine.Running()), nil)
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
	return r.reply(r.describeQueries(s.parts.Engine.Slow()), nil)
}

func (r *request) describeQueries(queries []engine.QueryInfo) []object {
	list := []object{}
	for _, q := range queries {
		if r.maySee(q) {
			list = append(list, object{
				"requestId": strconv.FormatUint(q.ID, 10), "clientRequestId": q.ClientID, "sql": q.SQL, "caller": q.Caller,
				"tables": q.Tables, "startTimeMs": q.Started.UnixMilli(), "timeUsedMs": q.Elapsed.Milliseconds(),
			})
		}
	}
	return list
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
