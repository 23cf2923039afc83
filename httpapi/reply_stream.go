package httpapi

import (
	"errors"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/gamaydb/gamay/engine/budget"
)

// streamedBody is a body whose length is not known. If its source fails, the connection is closed before the chunk that
// would end it, which every HTTP client reports.
type streamedBody struct {
	source  source
	coding  *coding // nil for none
	request *request
}

// SupportsBodyWriteTo has fasthttp call WriteTo in place of Read.
func (b *streamedBody) SupportsBodyWriteTo() bool { return true }

func (b *streamedBody) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

func (b *streamedBody) WriteTo(w io.Writer) (int64, error) {
	b.request.conn.Begin() // so that a hang-up ends the query even while it has no rows to send
	defer b.request.conn.End()
	if b.coding == nil {
		return b.source.WriteTo(w)
	}
	compressor := b.coding.open(w)
	n, err := b.source.WriteTo(compressor)
	if err != nil {
		return n, errors.Join(err, compressor.Flush()) // A compressed stream that is not closed is seen to be cut short too.
	}
	return n, compressor.Close()
}

func (b *streamedBody) Close() error {
	if b.coding != nil {
		b.request.held.space.Budget.Add(budget.Buffers, -b.coding.memory)
		b.coding = nil
	}
	return b.source.Close()
}

// coding is a way to compress a reply.
type coding struct {
	name   string
	memory int64 // about what a compressor holds
	open   func(io.Writer) compressor
}

type compressor interface {
	io.WriteCloser
	Flush() error
}

// codings lists the faster one first. Opening fails only for options that are not valid.
var codings = []*coding{
	{"zstd", 2 << 20, func(w io.Writer) compressor {
		c, _ := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(256<<10))
		return c
	}},
	{"gzip", 1 << 20, func(w io.Writer) compressor {
		c, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		return c
	}},
}

// chooseCoding returns one that the client accepts and that there is memory for, or nil. It must go into a streamedBody.
func (r *request) chooseCoding() *coding {
	r.http.Response.Header.Set("Vary", "Accept, Accept-Encoding")
	var best *coding
	var bestWeight float64
	for name, weight := range weighted(r.header("Accept-Encoding")) {
		i := slices.IndexFunc(codings, func(c *coding) bool { return strings.EqualFold(c.name, name) })
		if i >= 0 && (weight > bestWeight || weight == bestWeight && i == 0) {
			best, bestWeight = codings[i], weight
		}
	}
	if best == nil || !r.held.space.Budget.TryAdd(budget.Buffers, best.memory) {
		return nil
	}
	r.http.Response.Header.SetContentEncoding(best.name)
	return best
}

// weighted yields the choices of a header such as Accept, with their weights, unless those are 0.
func weighted(header []byte) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		for choice := range strings.SplitSeq(string(header), ",") {
			name, parameters, _ := strings.Cut(choice, ";")
			weight := 1.0
			_, text, given := strings.Cut(parameters, "q=")
			if given {
				weight, _ = strconv.ParseFloat(strings.TrimSpace(text), 64) // what is no number counts as 0
			}
			if weight > 0 && !yield(strings.TrimSpace(name), weight) {
				return
			}
		}
	}
}
