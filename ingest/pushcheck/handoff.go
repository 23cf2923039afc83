package pushcheck

import (
	"slices"
	"sync"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/ingest/stream"
)

const (
	// Fewer rows than minHandedRows are cheaper to decode again, together with those of other requests.
	minHandedRows = 64
	// A request is handed over only if it has at most this many bytes, and its rows at most this many values.
	maxHandedBytes  = 1 << 20
	maxHandedValues = 128 << 10
	// maxWaitingBytes bounds the rows that wait for a consumer which is behind.
	maxWaitingBytes = 8 << 20
)

// A Handoff passes the rows that were decoded to check a push on to the log's consumer, which then need not decode
// them again. They are the very rows that their messages give, so a consumer that misses them loses only time.
// It serves one schema and config, and is safe for concurrent use.
type Handoff struct {
	spare sync.Pool // of *handed

	mu      sync.Mutex
	waiting []*handed // in the order of the log
	bytes   int
}

// handed is the rows of one request, one for each message.
type handed struct {
	batch vector.Batch
	bytes int
	taken int
	next  stream.Offset // of the first row that has not been taken
}

// Add notes that the log holds a request's messages from an offset on. Calls must come in the order of the log.
func (h *Handoff) Add(checked Checked, from stream.Offset) {
	rows := checked.rows
	if rows == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.bytes+rows.bytes > maxWaitingBytes {
		h.spare.Put(rows)
		return
	}
	rows.next, rows.taken = from, 0
	h.waiting, h.bytes = append(h.waiting, rows), h.bytes+rows.bytes
}

// Take fills an empty batch with the rows of the first messages, if they are at hand, and returns for how many
// messages it has. Otherwise it says how many to decode before the next that are.
func (h *Handoff) Take(batch vector.Batch, messages []stream.Message) (taken, toDecode int) {
	if len(messages) == 0 {
		return 0, 0
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.waiting) > 0 && h.waiting[0].next.Before(messages[0].Offset) {
		h.dropFirst()
	}
	if len(h.waiting) == 0 {
		return 0, len(messages)
	}
	rows := h.waiting[0]
	toDecode, _ = slices.BinarySearchFunc(messages, rows.next, func(m stream.Message, at stream.Offset) int { return m.Offset.Compare(at) })
	if toDecode > 0 {
		return 0, toDecode
	}
	all := rows.batch.Len()
	taken = min(all-rows.taken, len(messages))
	for i, v := range rows.batch {
		if taken == all {
			batch[i], rows.batch[i] = v, batch[i]
			continue
		}
		for row := range taken {
			batch[i].AppendRow(v, rows.taken+row)
		}
	}
	rows.taken, rows.next = rows.taken+taken, messages[taken-1].Next
	if rows.taken == all {
		h.dropFirst()
	}
	return taken, 0
}

func (h *Handoff) dropFirst() {
	h.bytes -= h.waiting[0].bytes
	h.spare.Put(h.waiting[0])
	h.waiting = slices.Delete(h.waiting, 0, 1)
}

// handOver takes the checker's batch away, if it has exactly what a consumer would make of the request.
func (r *request) handOver() *handed {
	counted := r.pipeline.TakeCounts() != pipeline.Counts{}
	if !r.keeping || counted || r.BadRows > 0 || r.batch.Len() != r.seen || r.seen < minHandedRows {
		return nil
	}
	rows, _ := r.Handoff.spare.Get().(*handed)
	if rows == nil {
		rows = &handed{batch: vector.NewBatch(r.columns)}
	}
	rows.batch, r.batch = r.batch, rows.batch
	rows.bytes = rows.batch.Size()
	return rows
}
