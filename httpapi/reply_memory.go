package httpapi

import (
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/httpapi/spool"
)

// overflow takes the start of a reply that turns out not to be small.
type overflow struct {
	space  *spool.Space
	buffer *spool.Buffer
}

func (o *overflow) Write(p []byte) (int, error) {
	if o.buffer == nil {
		o.buffer = o.space.NewBuffer(int64(len(p)))
	}
	return o.buffer.Write(p)
}

// sendResult encodes a query's reply piece by piece, so that the query's memory is free before the client reads any.
func (r *request) sendResult(result *engine.Reply) error {
	response := &r.http.Response
	response.SwapBody(result.StreamJSON(response.SwapBody(nil)[:0], smallBytes, &r.overflow))
	return r.spoolReply()
}

// spoolReply moves a reply that is not small out of fasthttp's buffer, where it would stay uncounted for as long as the
// client takes to read it.
func (r *request) spoolReply() error {
	response := &r.http.Response
	if response.IsBodyStream() {
		r.conn.LimitUnsent()
		return nil
	}
	if r.overflow.buffer == nil && len(response.Body()) <= smallBytes {
		return nil
	}
	_, err := r.overflow.Write(response.Body())
	buffer := r.overflow.buffer
	r.overflow.buffer = nil
	response.ReleaseBody(4 * smallBytes)
	if err != nil {
		buffer.Close()
		return err
	}
	r.conn.LimitUnsent()
	response.SetBodyStream(buffer, int(buffer.Len())) // fasthttp closes it
	return nil
}
