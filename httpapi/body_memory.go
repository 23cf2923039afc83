package httpapi

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/httpapi/spool"
	"github.com/gamaydb/gamay/internal/refusal"
)

const (
	// smallBytes of a body or a reply are not counted, so that large ones never hold small ones up.
	smallBytes = 16 << 10
	// memoryTimeout is how long a request waits for memory before it gets 429.
	memoryTimeout = time.Minute
)

// holdings are what a request has to give back when its handler returns.
type holdings struct {
	space        *spool.Space
	body         *spool.Buffer
	reservations []*budget.Reservation
}

func (h *holdings) release() {
	h.body.Close()
	for _, reservation := range h.reservations {
		reservation.Release()
	}
}

// reserve waits for memory, of which the request will allocate heap bytes and map some more. The kernel can take
// mapped pages back, so only the former can make a request too large.
func (r *request) reserve(use budget.Use, what string, heap, mapped int64) error {
	pool := r.held.space.Budget
	if heap > pool.Share(use) {
		return refusal.TooLarge.Errorf("%s needs about %s of memory, and --memory-limit allows it %s: send less at a time, or raise the limit",
			what, humanize.IBytes(uint64(heap)), humanize.IBytes(uint64(pool.Share(use))))
	}
	ctx, cancel := context.WithTimeout(r.ctx, memoryTimeout)
	defer cancel()
	reservation, err := pool.Reserve(ctx, use, heap+mapped)
	r.held.reservations = append(r.held.reservations, reservation)
	return err
}

// receive reads content to its end. A small body is returned in dst. A larger one is left in r.held.body, where it
// takes no memory that others need while it arrives or waits.
func (r *request) receive(dst *[smallBytes]byte, content io.Reader) (small []byte, err error) {
	n := 0
	for n < len(dst) && err == nil {
		var more int
		more, err = content.Read(dst[n:])
		n += more
	}
	if errors.Is(err, io.EOF) {
		return dst[:n], nil
	}
	if err == nil {
		r.held.body = r.held.space.NewBuffer(min(int64(r.http.Request.Header.ContentLength()), maxPushBytes))
		_, err = r.held.body.Write(dst[:])
	}
	if err == nil {
		_, err = io.Copy(r.held.body, content)
	}
	return nil, refusal.Invalid.Wrap(err)
}

// wholeBody returns all of content, once there is the memory that cost says its handling allocates.
// The bytes must not be changed, and last only until the handler returns.
func (r *request) wholeBody(dst *[smallBytes]byte, content io.Reader, use budget.Use, cost func(*spool.Buffer) (int64, error)) ([]byte, error) {
	small, err := r.receive(dst, content)
	if err != nil || r.held.body == nil {
		return small, err
	}
	heap, err := cost(r.held.body)
	if err == nil {
		err = r.reserve(use, "this body", heap, r.held.body.Len())
	}
	if err != nil {
		return nil, err
	}
	return r.held.body.Bytes()
}

// queryCost covers decoding the SQL, and the engine's copy of it. The engine counts what it makes of that.
func queryCost(body *spool.Buffer) (int64, error) { return 2 * body.Len(), nil }

// documentCost covers a schema or a config as a tree of maps.
func documentCost(body *spool.Buffer) (int64, error) { return 24 * body.Len(), nil }
