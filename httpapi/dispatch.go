package httpapi

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/httpapi/conns"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/secret"
)

func (s *Server) handle(http *fasthttp.RequestCtx) {
	conn := conns.Of(http.Conn())
	r := &request{http: http, conn: conn, ctx: conn.Begin(), held: holdings{space: s.space}}
	defer conn.End()
	defer r.held.release()
	defer s.audit.record(r)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // the disk under a mapped body may fail
	defer func() {
		if fault := recover(); fault != nil {
			s.log.Error("request panicked", "path", string(http.Path()), "panic", fault, "stack", string(debug.Stack()))
			s.fail(r, errors.New("internal error: the server's log has the details"))
		}
	}()
	err := s.dispatch(r)
	if err == nil {
		s.maskReply(r)
		err = r.spoolReply()
	}
	if err != nil {
		s.fail(r, err)
	}
}

func (s *Server) dispatch(r *request) error {
	method, path := r.http.Method(), r.http.URI().PathOriginal()
	if r.http.IsHead() {
		method = []byte(fasthttp.MethodGet)
	}
	r.route = s.routes.Find(method, path, &r.params)
	if r.route == nil {
		if others := strings.Join(s.routes.Methods(path), ", "); others != "" {
			r.http.Response.Header.Set("Allow", others)
			return refusal.WrongMethod.Errorf("%s takes %s, not %s", path, others, method)
		}
		return refusal.NotFound.Errorf("no route %s %s", method, path)
	}
	if err := s.admit(r); err != nil {
		return err
	}
	if forwarded, err := s.forward(r); forwarded || err != nil {
		return err
	}
	return r.route.handle(s, r)
}

// fail replaces the reply with an error in Pinot's shape.
func (s *Server) fail(r *request, err error) {
	kind := refusal.KindOf(err)
	s.meters.refused(kind)
	if kind == refusal.Internal && r.ctx.Err() == nil {
		s.log.Error("request failed", "method", string(r.http.Method()), "path", string(r.http.Path()), "error", err)
	}
	if kind == refusal.Overloaded || kind == refusal.Unavailable {
		r.http.Response.Header.Set("Retry-After", "1")
	}
	r.held.release() // since discarding the body waits for the client
	r.trail.failure = secret.InText(err.Error())
	writeError(r.http, int(kind), s.shownText(r, err.Error()))
	r.discardBody()
}

func refuseMalformed(http *fasthttp.RequestCtx, err error) {
	_, long := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	switch {
	case long:
		writeError(http, fasthttp.StatusRequestHeaderFieldsTooLarge,
			fmt.Sprintf("the URL and headers are longer than %d bytes: send a long query with POST", maxHeaderBytes))
	case errors.Is(err, os.ErrDeadlineExceeded):
		writeError(http, fasthttp.StatusRequestTimeout, fmt.Sprintf("the request stalled for %s", stallTimeout))
	default:
		writeError(http, fasthttp.StatusBadRequest, "the request is not valid HTTP")
	}
}
