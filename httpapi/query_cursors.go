package httpapi

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/wire"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/output"
	"github.com/gamaydb/gamay/httpapi/cursors"
	"github.com/gamaydb/gamay/internal/refusal"
)

// cursorOptions returns the query options that the URL's arguments for a cursor stand for.
func (r *request) cursorOptions() string {
	if !r.flag("getCursor", false) {
		return ""
	}
	rows := r.integer("numRows", 0)
	if rows == 0 {
		return ";getCursor=true"
	}
	return ";getCursor=true;cursorNumRows=" + strconv.FormatInt(rows, 10)
}

// sendFirstPage keeps the answer's cursor, and writes its first rows in place of all.
func (a *answer) sendFirstPage(r *request) error {
	c := a.cursor
	c.Summary, c.ErrorCode = a.reply.AppendSummary(nil), a.errorCode()
	a.server.cursors.Keep(c, r.user.Owner(), a.started)
	err := a.server.writePage(r, &a.held, &a.encoder, c, 0, int64(c.CursorRows))
	if err != nil {
		c.Discard()
	}
	return err
}

// writePage writes a reply with at most so many rows. As in Pinot, one without any has no table.
func (s *Server) writePage(r *request, w io.Writer, encoder *output.Encoder, c *cursors.Cursor, offset, rows int64) (err error) {
	start := time.Now()
	total, bytes, writeTime := c.Size()
	rows = min(rows, total-offset)
	if rows > 0 {
		err = c.WritePage(w, encoder, offset, offset+rows)
	} else {
		_, err = io.WriteString(w, "{")
	}
	if err != nil {
		return err
	}
	host, port := s.ownAddress(r)
	_, err = fmt.Fprintf(w, `"offset":%d,"numRows":%d,"brokerHost":%s,"brokerPort":%d,"submissionTimeMs":%d,"expirationTimeMs":%d,`+
		`"bytesWritten":%d,"cursorResultWriteTimeMs":%d,"cursorFetchTimeMs":%d,%s`,
		offset, rows, output.AppendString(nil, host), port, c.Submitted.UnixMilli(), c.Expires.UnixMilli(),
		bytes, writeTime.Milliseconds(), time.Since(start).Milliseconds(), c.Summary)
	return err
}

// withCursor returns a handler for the caller's cursor in the path. If another broker has it, that one answers.
func withCursor(handle func(*Server, *request, *cursors.Cursor) error) func(*Server, *request) error {
	return func(s *Server, r *request) error {
		id, _ := strconv.ParseUint(r.param(0), 10, 64) // no query has the id 0
		c := s.cursors.Find(r.user.Owner(), id)
		if c != nil {
			return handle(s, r, c)
		}
		if len(r.header(headerForwarded)) == 0 && s.askOtherBrokers(r) {
			return nil
		}
		return refusal.NotFound.Errorf("there is no cursor %s: it has expired, was deleted, or is another user's", r.param(0))
	}
}

// askOtherBrokers responds as the first one does that knows what the request is about.
func (s *Server) askOtherBrokers(r *request) (found bool) {
	for _, broker := range s.parts.View().Instances(meta.RoleBroker) {
		if broker.ID == s.parts.Self.ID {
			continue
		}
		request, err := r.copyFor(wire.Origin(broker), http.NoBody)
		if err != nil {
			continue
		}
		response, err := s.parts.Do(request)
		if err != nil {
			continue
		}
		if response.StatusCode != http.StatusNotFound {
			r.relay(response)
			return true
		}
		response.Body.Close()
	}
	return false
}

func (s *Server) cursorPage(r *request, c *cursors.Cursor) error {
	offset, rows := r.integer("offset", 0), r.integer("numRows", 0)
	total, _, _ := c.Size()
	switch {
	case r.faulty != nil:
		return r.faulty
	case offset < 0 || rows < 0:
		return refusal.Invalid.Errorf("offset and numRows must not be negative")
	case offset > 0 && offset >= total:
		return refusal.Invalid.Errorf("the offset %d is past the answer's %d rows", offset, total)
	}
	return s.sendPage(r, c, offset, cmp.Or(rows, engine.DefaultCursorRows))
}

func (s *Server) describeCursor(r *request, c *cursors.Cursor) error { return s.sendPage(r, c, 0, 0) }

func (s *Server) sendPage(r *request, c *cursors.Cursor, offset, rows int64) error {
	text := r.newText()
	if err := r.orFault(s.writePage(r, &text, &output.Encoder{Lossless: r.flag("lossless", false)}, c, offset, rows)); err != nil {
		text.reset()
		return err
	}
	r.http.SetContentType(output.JSON.ContentType())
	r.setErrorCode(c.ErrorCode)
	return r.send(&text, compressFrom(output.JSON))
}

func (s *Server) deleteCursor(r *request, c *cursors.Cursor) error {
	c.Discard()
	r.http.SetContentType("text/plain; charset=utf-8")
	_, err := fmt.Fprintf(r.http, "Query Results for %d deleted.", c.ID)
	return err
}

func (s *Server) listCursors(r *request) error {
	r.verbatim = true
	r.http.SetContentType(output.JSON.ContentType())
	r.http.Response.AppendBodyString("[")
	for i, c := range s.cursors.List(r.user.Owner()) {
		if i > 0 {
			r.http.Response.AppendBodyString(",")
		}
		if err := s.writePage(r, r.http, nil, c, 0, 0); err != nil {
			return err
		}
	}
	r.http.Response.AppendBodyString("]")
	return nil
}
