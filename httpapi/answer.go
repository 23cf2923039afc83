package httpapi

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/output"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/httpapi/cursors"
	"github.com/gamaydb/gamay/httpapi/spool"
	"github.com/gamaydb/gamay/internal/detach"
	"github.com/gamaydb/gamay/internal/pool"
)

// heldBytes is how much of an answer is held back. Until then its query can run again, and its status can tell of a failure.
const heldBytes = 4 << 20

// answer runs a query and encodes its rows.
//
// fasthttp sends nothing until the handler returns. So once an answer is too long to hold, the query detaches from the
// handler and goes on writing into a pipe.
type answer struct {
	server  *Server
	ctx     context.Context
	query   engine.Request
	user    string
	allowed func(table string) bool
	encoder output.Encoder
	started time.Time
	// strict says that the client looks for a failure in the status, and not in the body.
	strict bool

	id      uint64
	cursor  *cursors.Cursor // takes the rows, if one was asked for
	reply   *engine.Reply
	detach  func()
	stopped sync.WaitGroup // by a query that has detached

	mu      sync.Mutex
	held    replyText
	hasRows bool
	pipe    atomic.Pointer[spool.Pipe]
}

func (s *Server) answer(r *request, query engine.Request) error {
	a := &answer{server: s, ctx: r.ctx, query: query, user: r.user.Name, encoder: r.chooseEncoder(), started: r.http.Time()}
	a.query.Output, a.query.Options = a, query.Options+r.cursorOptions()
	if r.faulty != nil {
		return r.faulty
	}
	a.strict = a.encoder.Format != output.JSON || string(r.header("Pinot-Use-Http-Status-For-Errors")) == "true"
	a.allowed = s.asCaller(r, &a.query)
	a.held = r.newText()
	if detach.Run(a) {
		return a.sendWhole(r)
	}
	r.http.SetContentType(a.encoder.Format.ContentType())
	r.http.SetBodyStream(&streamedBody{source: a, coding: r.chooseCoding(), request: r}, chunked)
	return nil
}

// Run implements [detach.Task].
func (a *answer) Run(detach func()) {
	a.detach = detach
	a.reply = a.server.node.Run(a.ctx, a.query, a.allowed)
	a.reply.Release()
	a.server.meters.answered(a.errorCode(), time.Since(a.started))
	if a.Committed() {
		a.pipe.Load().End(a.endStream())
		a.stopped.Done()
	}
}

// errorCode returns that of the first exception, or 0.
func (a *answer) errorCode() engine.Code {
	if len(a.reply.Exceptions) == 0 {
		return 0
	}
	return a.reply.Exceptions[0].Code
}

var pieces = sync.Pool{New: func() any { return new([]byte) }}

// writePiece writes what encode appends to an empty buffer.
func writePiece(w io.Writer, encode func(dst []byte) []byte) error {
	piece := pieces.Get().(*[]byte)
	*piece = encode((*piece)[:0])
	_, err := w.Write(*piece)
	releasePiece(piece)
	return err
}

func releasePiece(piece *[]byte) {
	if cap(*piece) <= 16*output.PieceBytes {
		pieces.Put(piece)
	}
}

// Begin implements [engine.Output].
func (a *answer) Begin(head engine.Head) (err error) {
	a.held.reset()
	a.cursor.Discard()
	a.id, a.hasRows, a.cursor = head.ID, false, nil
	switch {
	case head.CursorRows == 0:
		return writePiece(&a.held, func(dst []byte) []byte { return a.encoder.AppendHead(dst, head.Table) })
	case a.encoder.Format != output.JSON:
		return &engine.Exception{Code: engine.CodeValidation, Message: "the pages of a cursor are JSON: leave out getCursor or the format"}
	}
	a.cursor, err = a.server.cursors.Create(head, a.user)
	return err
}

// Write implements [engine.Output].
func (a *answer) Write(rows vector.Batch) (err error) {
	if a.cursor != nil {
		return a.cursor.Write(rows)
	}
	piece := pieces.Get().(*[]byte)
	defer releasePiece(piece)
	for row := 0; row < rows.Len() && err == nil; {
		*piece, row = a.encoder.AppendRows((*piece)[:0], rows, row)
		err = a.addRows(*piece)
	}
	return err
}

func (a *answer) addRows(piece []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.Committed() {
		_, err := a.pipe.Load().Write(piece)
		return err
	}
	if !a.hasRows {
		piece, a.hasRows = a.encoder.First(piece), true
	}
	if _, err := a.held.Write(piece); err != nil || a.held.len() < heldBytes {
		return err
	}
	a.stopped.Add(1)
	a.pipe.Store(a.server.space.NewPipe(a.held.spooled))
	a.detach()
	return nil
}

// Committed implements [engine.Output].
func (a *answer) Committed() bool { return a.pipe.Load() != nil }

// Unread implements [engine.Output].
func (a *answer) Unread() int64 { return a.pipe.Load().Unread() }

// AwaitReader implements [engine.Output].
func (a *answer) AwaitReader(ctx context.Context, unread int64) error {
	return a.pipe.Load().Await(ctx, unread)
}

// appendEnd follows the last row.
func (a *answer) appendEnd(dst []byte) []byte {
	switch {
	case a.encoder.Format == output.JSON:
		return a.reply.AppendSummary(a.encoder.AppendEnd(dst))
	case a.reply.Err() != nil:
		return a.encoder.Format.AppendFailure(dst, a.reply.Err())
	}
	return a.encoder.AppendEnd(dst)
}

// endStream writes the end of an answer that has begun to flow, and returns an error if its transfer must fail.
func (a *answer) endStream() (err error) {
	defer pool.Recover(&err)
	if err := writePiece(a.pipe.Load(), a.appendEnd); err != nil || !a.strict {
		return err
	}
	return a.reply.Err()
}

// WriteTo implements source.
func (a *answer) WriteTo(w io.Writer) (int64, error) { return a.pipe.Load().WriteTo(w) }

// Close implements source. It ends the query, in case the client has gone.
func (a *answer) Close() error {
	a.server.parts.Engine.Cancel(a.id)
	err := a.pipe.Load().Close()
	a.stopped.Wait()
	return err
}

// setErrorCode takes that of the first exception, or 0.
func (r *request) setErrorCode(code engine.Code) {
	text := "-1"
	if code != 0 {
		text = strconv.Itoa(int(code))
	}
	r.http.Response.Header.Set("X-Pinot-Error-Code", text)
}

// sendWhole responds with an answer of which nothing has been sent.
func (a *answer) sendWhole(r *request) error {
	format, code := a.encoder.Format, a.errorCode()
	failed := a.reply.Columns() == nil || code != 0 && format != output.JSON
	err := a.held.err()
	switch {
	case err != nil || failed:
		format = output.JSON
		a.held.reset()
		a.cursor.Discard()
		err = cmp.Or(err, writePiece(&a.held, func(dst []byte) []byte { return a.reply.AppendSummary(append(dst, '{')) }))
	case a.cursor != nil:
		err = a.sendFirstPage(r)
	default:
		err = writePiece(&a.held, a.appendEnd)
	}
	if err != nil {
		a.held.reset()
		return err
	}
	r.http.SetContentType(format.ContentType())
	r.setErrorCode(code)
	if code != 0 {
		r.trail.failure = a.reply.Err().Error()
	}
	if code == engine.CodeAccessDenied || code != 0 && a.strict {
		r.http.SetStatusCode(code.HTTPStatus())
	}
	return r.send(&a.held, compressFrom(format))
}
