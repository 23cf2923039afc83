package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/url"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/httpapi/conns"
	"github.com/gamaydb/gamay/httpapi/router"
)

// request is one call of a route.
type request struct {
	http   *fasthttp.RequestCtx
	conn   *conns.Conn
	ctx    context.Context // ends when the client hangs up
	route  *route
	params router.Params
	user   *auth.User
	table  tableName // the one in the path, if there is one
	// faulty is the first argument that could not be read. A handler reads them all, then checks once.
	faulty error

	// verbatim says that the reply holds rows, or has been made without the names of nodes, and so needs no masking.
	verbatim bool
	trail    auditTrail
	held     holdings
}

// object is a JSON object in a reply.
type object = map[string]any

func (r *request) header(name string) []byte { return r.http.Request.Header.Peek(name) }

// param returns what filled the route's i-th placeholder.
func (r *request) param(i int) string {
	text := string(r.params[i])
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// reply answers with value as JSON, unless err says that there is nothing to answer with.
func (r *request) reply(value any, err error) error {
	if err != nil {
		return err
	}
	return writeJSON(r.http, value)
}

// status answers with Pinot's usual word of success, unless err is set.
func (r *request) status(err error, format string, args ...any) error {
	return r.reply(object{"status": fmt.Sprintf(format, args...)}, err)
}

// attach answers with a file to save.
func (r *request) attach(name, contentType string, content io.Reader, size int64) {
	r.http.SetContentType(contentType)
	r.http.Response.Header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	r.http.SetBodyStream(content, int(size))
}

// discardBody reads on for a while after a refusal. Closing a socket with unread bytes resets it, and many clients
// would then report a broken pipe in place of the reason.
func (r *request) discardBody() {
	const timeout, limit = 2 * time.Second, 256 << 20
	stream := r.http.RequestBodyStream()
	if stream == nil || r.http.Request.Header.ContentLength() == 0 {
		return
	}
	if r.http.Conn().SetReadDeadline(time.Now().Add(timeout)) == nil {
		_, _ = io.CopyN(io.Discard, stream, limit)
	}
}

func writeJSON(http *fasthttp.RequestCtx, value any) error {
	http.SetContentType("application/json")
	http.Response.Header.Set("X-Content-Type-Options", "nosniff")
	encoder := json.NewEncoder(http)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func writeError(http *fasthttp.RequestCtx, status int, message string) {
	http.ResetBody()
	http.SetStatusCode(status)
	_ = writeJSON(http, object{"code": status, "error": message}) // a number and a string always encode
}
