package httpapi

import (
	"cmp"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"

	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/internal/secret"
)

// auditLog records who asked for a change, and who was turned away.
type auditLog struct {
	log    *slog.Logger
	server *slog.Logger
	path   string // empty if the entries go to the server's log

	// Anyone can cause denials, so their rate is limited. The next entry counts those that were left out.
	denials *rate.Limiter
	omitted atomic.Int64

	mu   sync.Mutex
	file *os.File
}

const (
	denialsPerSecond = 100
	maxAuditedText   = 1024 // bytes of each text that the caller chooses
)

func openAuditLog(path string, server *slog.Logger) (*auditLog, error) {
	a := &auditLog{log: server, server: server, path: path, denials: rate.NewLimiter(denialsPerSecond, 10*denialsPerSecond)}
	if path != "" {
		a.log = secret.InLog(slog.New(slog.NewJSONHandler(a, nil)))
	}
	return a, a.reopen()
}

// reopen lets go of a file that has been rotated.
func (a *auditLog) reopen() error {
	if a.path == "" {
		return nil
	}
	file, err := os.OpenFile(a.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		a.use(file)
	}
	return err
}

func (a *auditLog) close() { a.use(nil) }

func (a *auditLog) use(file *os.File) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.file != nil {
		_ = a.file.Close() // each write has reported its own failure
	}
	a.file = file
}

// Write appends an entry to the file. One that the file does not take goes to the server's log.
func (a *auditLog) Write(entry []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	n, err := a.file.Write(entry)
	if err != nil {
		a.server.Error("cannot write the audit log", "error", err, "entry", string(entry))
	}
	return n, err
}

// auditTrail is what a request's handler has noted for the log.
type auditTrail struct {
	statement string   // the verb of one that changes something
	tables    []string // that it needed more than the read role on
	failure   string   // is recorded only for a denial
	denied    bool     // although the status does not say so
}

func (t *auditTrail) noteTable(name string) {
	if !slices.Contains(t.tables, name) {
		t.tables = append(t.tables, name)
	}
}

// changes reports whether a route's calls are audited even where they are allowed. Pushed rows come far too often.
func (r *route) changes() bool {
	return r.needs >= auth.Ingest && r.at != theLog && !strings.HasSuffix(r.pattern, "/validate")
}

// auditedArguments say what a request is about, and hold no secrets.
var auditedArguments = []string{
	"type", "tableType", "tableName", "tableNameWithType", "segments", "segmentName", "startTimestamp", "endTimestamp",
	"state", "taskname", "dryRun", "force",
}

// record logs a request that has been answered, if it is of a kind that is audited.
func (a *auditLog) record(r *request) {
	status, event := r.http.Response.StatusCode(), "change"
	switch {
	case r.route == nil:
		return
	case status == fasthttp.StatusUnauthorized || status == fasthttp.StatusForbidden || r.trail.denied:
		event = "denied"
		if !a.denials.Allow() {
			a.omitted.Add(1)
			return
		}
	case r.trail.statement == "" && !r.route.changes():
		return
	}
	fields := []any{"event", event, "peer", r.conn.Peer(), "status", status}
	add := func(name, text string) {
		if text != "" {
			fields = append(fields, name, text[:min(len(text), maxAuditedText)])
		}
	}
	if r.user != nil {
		add("user", r.user.Name)
	}
	add("action", cmp.Or(r.trail.statement, string(r.http.Method())+" "+string(r.http.Path())))
	add("tables", strings.Join(r.trail.tables, ","))
	for _, name := range auditedArguments {
		add(name, strings.Join(r.list(name), ","))
	}
	if event == "denied" {
		add("error", r.trail.failure)
	} else {
		add("error", kindOfFailure(&r.http.Response))
	}
	if omitted := a.omitted.Swap(0); omitted > 0 {
		fields = append(fields, "deniedAndOmitted", omitted)
	}
	a.log.Info("audit", fields...)
}

// kindOfFailure says how a change failed, if it did. The error's own text may quote a row or a statement.
func kindOfFailure(response *fasthttp.Response) string {
	code := string(response.Header.Peek("X-Pinot-Error-Code"))
	switch {
	case code != "" && code != "-1":
		return "exception " + code
	case response.StatusCode() >= fasthttp.StatusBadRequest:
		return fasthttp.StatusMessage(response.StatusCode())
	}
	return ""
}
