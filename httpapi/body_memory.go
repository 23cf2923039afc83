package httpapi

import (
	"io"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/gamaydb/gamay/internal/refusal"
)

// freeBodyBytes of each request are not counted, so that a flood of pushes does not shut queries out.
const freeBodyBytes = 64 << 10

// bodyMemory is one request's part of the memory that bodies may hold. A request that finds none is refused and does
// not wait, since half-read bodies would wait for each other.
type bodyMemory struct {
	all           *atomic.Int64
	held, counted int64
}

func (m *bodyMemory) hold(bytes int64) error {
	m.held += bytes
	more := m.held - freeBodyBytes - m.counted
	if more <= 0 {
		return nil
	}
	m.counted += more
	if m.all.Add(more) > maxBodiesBytes {
		m.release() // at once, or the others would be refused too while this one is drained
		return refusal.Overloaded.Errorf("the requests under way hold their limit of %s in bodies: try again", humanize.IBytes(maxBodiesBytes))
	}
	return nil
}

func (m *bodyMemory) release() {
	if m.counted > 0 {
		m.all.Add(-m.counted)
	}
	m.held, m.counted = 0, 0
}

// holding counts bytes as they arrive, so a length that is only declared costs nothing.
type holding struct {
	io.Reader
	memory *bodyMemory
}

func (h holding) Read(p []byte) (int, error) {
	n, err := h.Reader.Read(p)
	if refused := h.memory.hold(int64(n)); refused != nil {
		return 0, refused
	}
	return n, err
}
