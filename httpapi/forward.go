package httpapi

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"sync"

	"github.com/gamaydb/gamay/internal/refusal"
)

// headerForwarded marks a request that a node has passed on, and holds the Host that the client sent.
const headerForwarded = "Gamay-Forwarded"

// The headers that go along with a forwarded request, and back with its reply.
var (
	forwardedHeaders = []string{
		"Authorization", "Content-Type", "Content-Encoding", "Idempotency-Key", "Pinot-Use-Http-Status-For-Errors",
		"UPLOAD_TYPE", "DOWNLOAD_URI", "Accept", "Accept-Encoding", "Sec-Fetch-Mode",
	}
	returnedHeaders = []string{
		"Content-Type", "Content-Disposition", "Retry-After", "WWW-Authenticate", "X-Content-Type-Options", "X-Pinot-Error-Code",
		"Content-Encoding", "Vary",
	}
)

// forward passes a request on if another node has to answer it. That node checks the caller's credentials again.
func (s *Server) forward(r *request) (forwarded bool, err error) {
	if r.route.at == anyNode || r.route.at == aBroker && len(r.header(headerStatement)) > 0 { // any node can run one
		return false, nil
	}
	origin, err := s.locate(r)
	if origin == "" {
		return false, err
	}
	if len(r.header(headerForwarded)) > 0 {
		return false, refusal.Unavailable.Errorf("the nodes do not yet agree on the %s for this request: try again", r.route.at)
	}
	body := &lentBody{body: r.rawBody()}
	defer body.Close()
	request, err := r.copyFor(origin, body)
	if err != nil {
		return false, err
	}
	response, err := s.parts.Do(request)
	if err != nil {
		return false, r.unanswered(r.route.at, origin, err)
	}
	if response.StatusCode != http.StatusOK {
		_ = body.Close() // it never fails
		r.discardBody()
	}
	r.relay(response)
	return true, nil
}

// unanswered is the error for a request that could not be passed on. Its cause holds addresses.
func (r *request) unanswered(at place, origin string, cause error) error {
	if !r.seesNodes() {
		return refusal.Unavailable.Errorf("the %s did not answer, and may or may not have acted", at)
	}
	return refusal.Unavailable.Errorf("the %s at %s did not answer, and may or may not have acted: %w", at, origin, cause)
}

// relay responds as another node has.
func (r *request) relay(response *http.Response) {
	r.http.SetStatusCode(response.StatusCode)
	for _, name := range returnedHeaders {
		if value := response.Header.Get(name); value != "" {
			r.http.Response.Header.Set(name, value)
		}
	}
	r.http.SetBodyStream(response.Body, int(response.ContentLength))
}

func (s *Server) locate(r *request) (origin string, err error) {
	if r.route.at == theLog {
		return s.parts.LocateLog(r.ctx, r.table.String())
	}
	return s.parts.Locate(r.ctx, string(r.route.at))
}

func (r *request) copyFor(origin string, body io.ReadCloser) (*http.Request, error) {
	uri := r.http.URI()
	target := origin + string(uri.PathOriginal()) + "?" + uri.QueryArgs().String()
	request, err := http.NewRequestWithContext(r.ctx, string(r.http.Method()), target, nil)
	if err != nil {
		return nil, refusal.Invalid.Wrap(err)
	}
	if size := int64(r.http.Request.Header.ContentLength()); size > 0 || size == chunked {
		request.Body, request.ContentLength = body, size
	}
	for _, name := range forwardedHeaders {
		if value := r.header(name); len(value) > 0 {
			request.Header.Set(name, string(value))
		}
	}
	request.Header.Set(headerForwarded, r.calledHost())
	return request, nil
}

// lentBody lets net/http read a request's body. It may go on reading after it has the reply, by when fasthttp wants
// its buffers back, so Close waits for the read under way and refuses any other.
type lentBody struct {
	mu   sync.Mutex
	body io.Reader
}

func (l *lentBody) Read(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.body == nil {
		return 0, os.ErrClosed
	}
	return l.body.Read(p)
}

func (l *lentBody) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.body = nil
	return nil
}

// headerStatement marks a statement that has been passed on. It may have been forwarded to a broker before.
const headerStatement = "Gamay-Statement-Forwarded"

// forwardStatement passes a statement on if another node has to run it. That node checks the caller's credentials again.
func (s *Server) forwardStatement(c *statement, h handler) (forwarded bool, err error) {
	if h.at == anyNode {
		return false, nil
	}
	origin, err := s.parts.Locate(c.ctx, string(h.at))
	if origin == "" {
		return false, err
	}
	if len(c.header(headerStatement)) > 0 {
		return false, refusal.Unavailable.Errorf("the nodes do not yet agree on the %s for this statement: try again", h.at)
	}
	fields := object{"sql": c.query.SQL, "queryOptions": c.query.Options}
	if c.query.Parameters != "" {
		fields["parameters"] = json.RawMessage(c.query.Parameters)
	}
	body, err := json.Marshal(fields)
	if err != nil {
		return false, err
	}
	request, err := c.copyFor(origin, nil)
	if err != nil {
		return false, err
	}
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	request.Header.Del("Content-Encoding")
	request.Header.Set(headerStatement, "true")
	response, err := s.parts.Do(request)
	if err != nil {
		return false, c.unanswered(h.at, origin, err)
	}
	c.relay(response)
	return true, nil
}
