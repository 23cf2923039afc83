package httpapi

import (
	"io"

	"github.com/gamaydb/gamay/httpapi/spool"
)

// replyText is a reply in the making. It stays in fasthttp's buffer while it is small, and then moves to the spool,
// where it is counted for as long as the client takes to read it.
type replyText struct {
	space   *spool.Space
	small   []byte
	spooled *spool.Buffer
}

// newText returns an empty text that has the response's buffer until send.
func (r *request) newText() replyText {
	return replyText{space: r.held.space, small: r.http.Response.SwapBody(nil)[:0]}
}

func (t *replyText) Write(p []byte) (int, error) {
	if t.spooled == nil && len(t.small)+len(p) <= smallBytes {
		t.small = append(t.small, p...)
		return len(p), nil
	}
	if t.spooled == nil {
		t.spooled = t.space.NewBuffer(int64(len(t.small) + len(p)))
		_, _ = t.spooled.Write(t.small) // the next write fails in the same way
	}
	return t.spooled.Write(p)
}

func (t *replyText) len() int64 {
	if t.spooled == nil {
		return int64(len(t.small))
	}
	return t.spooled.Len()
}

// err returns the first error of any write.
func (t *replyText) err() error {
	if t.spooled == nil {
		return nil
	}
	return t.spooled.Err()
}

func (t *replyText) reset() {
	t.spooled.Close()
	t.small, t.spooled = t.small[:0], nil
}

// send makes a whole text the response's body, compressed if it has at least so many bytes and the client asks for that.
func (r *request) send(t *replyText, compressFrom int64) error {
	if err := t.err(); err != nil {
		t.reset()
		return err
	}
	r.verbatim = true
	response := &r.http.Response
	if t.len() >= compressFrom {
		coding := r.chooseCoding()
		if coding != nil {
			response.SetBodyStream(&streamedBody{source: t.source(), coding: coding, request: r}, chunked)
			return nil
		}
	}
	if t.spooled == nil {
		response.SwapBody(t.small)
	} else {
		response.SetBodyStream(t.spooled, int(t.spooled.Len())) // fasthttp closes it
	}
	return nil
}

// source is a text as it is sent.
type source interface {
	io.WriterTo
	io.Closer
}

func (t *replyText) source() source {
	if t.spooled == nil {
		t.spooled = t.space.NewBuffer(int64(len(t.small)))
		_, _ = t.spooled.Write(t.small) // reading fails in the same way
	}
	return t.spooled
}

// spoolReply moves a reply that is not small out of fasthttp's buffer.
func (r *request) spoolReply() error {
	response := &r.http.Response
	if response.IsBodyStream() {
		r.conn.LimitUnsent()
		return nil
	}
	if len(response.Body()) <= smallBytes {
		return nil
	}
	buffer := r.held.space.NewBuffer(int64(len(response.Body())))
	_, err := buffer.Write(response.Body())
	response.ReleaseBody(4 * smallBytes)
	if err != nil {
		buffer.Close()
		return err
	}
	r.conn.LimitUnsent()
	response.SetBodyStream(buffer, int(buffer.Len())) // fasthttp closes it
	return nil
}
