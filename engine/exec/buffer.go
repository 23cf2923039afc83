package exec

import (
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

// chunkRows is long enough to make chunks few, and short enough to waste little in the last.
const chunkRows = 4 * blockRows

// buffer keeps copies of the rows of one lane, in chunks, so that it grows without moving them.
type buffer struct {
	columns []format.Field
	chunks  []vector.Batch
	rows    int
	closed  int // the bytes of all chunks but the last
	// overhead is the bytes for each row that its owner will need too.
	overhead int
	memory   budget.Gauge
}

func (b *buffer) add(rows vector.Batch) error {
	if last := len(b.chunks) - 1; last < 0 {
		b.chunks = append(b.chunks, newBatch(b.columns))
	} else if b.chunks[last].Len()+rows.Len() > chunkRows {
		b.closed += b.chunks[last].Size()
		b.chunks = append(b.chunks, newBatch(b.columns))
		b.chunks[last+1].Reserve(chunkRows)
	}
	b.chunks[len(b.chunks)-1].Extend(rows)
	b.rows += rows.Len()
	return b.memory.Set(b.size())
}

func (b *buffer) size() int {
	if len(b.chunks) == 0 {
		return 0
	}
	return b.closed + b.chunks[len(b.chunks)-1].Size() + b.rows*b.overhead
}

// clear forgets the rows, and gives their memory back.
func (b *buffer) clear() {
	b.chunks, b.rows, b.closed = nil, 0, 0
	_ = b.memory.Set(0) // giving back cannot fail
}

// concat moves the rows of some buffers into one batch. Their memory stays counted until they are cleared.
func concat(x *Execution, columns []format.Field, buffers ...*buffer) (_ vector.Batch, err error) {
	defer pool.Recover(&err)
	var chunks []vector.Batch
	for _, b := range buffers {
		chunks = append(chunks, b.chunks...)
	}
	if len(chunks) == 1 {
		return chunks[0], nil
	}
	all, checkpoint := newBatch(columns), pool.Checkpoint{Context: x.Context}
	for i, v := range all {
		var ints, floats, texts int
		for _, chunk := range chunks {
			ints, floats, texts = ints+len(chunk[i].Ints), floats+len(chunk[i].Floats), texts+len(chunk[i].Texts)
		}
		v.Ints, v.Floats = hashtab.Grow(v.Ints, ints, checkpoint)[:0], hashtab.Grow(v.Floats, floats, checkpoint)[:0]
		v.Texts = hashtab.Grow(v.Texts, texts, checkpoint)[:0]
		for _, chunk := range chunks {
			checkpoint.Check()
			v.ExtendBorrowed(chunk[i])
			chunk[i] = nil // so that only one column is held twice
		}
	}
	return all, nil
}

// buffers keeps the rows of every lane.
type buffers struct {
	perLane[buffer]
	columns []format.Field
}

func newBuffers(env Env, columns []format.Field, what string) buffers {
	return buffers{newPerLane(env, func() *buffer { return &buffer{columns: columns, memory: env.gauge(what)} }), columns}
}

// add is a Sink.
func (b buffers) add(lane int, rows vector.Batch) error { return b.of(lane).add(rows) }

func (b buffers) concat(env Env) (vector.Batch, error) {
	used := make([]*buffer, 0, len(b.states))
	for lane := range b.all {
		used = append(used, lane)
	}
	return concat(env.Execution, b.columns, used...)
}
