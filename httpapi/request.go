package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/httpapi/conns"
	"github.com/gamaydb/gamay/httpapi/router"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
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

// tableName is a table as a request names it.
type tableName struct {
	Raw  string
	Type config.TableType // empty if both halves are meant
}

func (t tableName) String() string {
	if t.Type == "" {
		return t.Raw
	}
	return config.JoinName(t.Raw, t.Type)
}

// tableCalled returns a table, narrowed to one half by its suffix or by an argument.
func (r *request) tableCalled(name string) tableName {
	raw, suffix := config.SplitName(name)
	asked := r.tableType()
	if suffix == "" {
		return tableName{raw, asked}
	}
	if asked != "" && asked != suffix {
		r.fault(refusal.Invalid.Errorf("table %s is not of type %s", name, asked))
	}
	return tableName{raw, suffix}
}

// tableType reads the argument that Pinot spells type on some routes and tableType on others.
func (r *request) tableType() config.TableType {
	for _, name := range []string{"type", "tableType"} {
		if r.arg(name) != "" {
			return parseArg(r, name, "", "OFFLINE or REALTIME", config.ParseTableType)
		}
	}
	return ""
}

func (r *request) arg(name string) string { return string(r.http.QueryArgs().Peek(name)) }

// list returns an argument's values, whether it is repeated or joined by commas.
func (r *request) list(name string) (values []string) {
	for _, joined := range r.http.QueryArgs().PeekMulti(name) {
		for value := range strings.SplitSeq(string(joined), ",") {
			value = strings.TrimSpace(value)
			if value != "" {
				values = append(values, value)
			}
		}
	}
	return values
}

func (r *request) required(name string) string {
	value := r.arg(name)
	if value == "" {
		r.fault(refusal.Invalid.Errorf("the argument %s is required", name))
	}
	return value
}

func (r *request) flag(name string, absent bool) bool {
	return parseArg(r, name, absent, "true or false", strconv.ParseBool)
}

func (r *request) integer(name string, absent int64) int64 {
	return parseArg(r, name, absent, "a whole number", func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) })
}

func parseArg[T any](r *request, name string, absent T, want string, parse func(string) (T, error)) T {
	text := r.arg(name)
	if text == "" {
		return absent
	}
	value, err := parse(text)
	if err != nil {
		r.fault(refusal.Invalid.Errorf("the argument %s is %q, but must be %s", name, text, want))
	}
	return value
}

func (r *request) fault(err error) {
	if r.faulty == nil {
		r.faulty = err
	}
}

// orFault returns the fault in the arguments if there is one, and otherwise err.
func (r *request) orFault(err error) error {
	if r.faulty != nil {
		return r.faulty
	}
	return err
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
