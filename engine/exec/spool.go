package exec

import (
	"sync"

	"github.com/gamaydb/gamay/engine/spill"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// disk is an operator's file, which is made when it is first written.
type disk struct {
	env  Env
	once sync.Once
	file *spill.File
	err  error
}

// frameBytes is about the most that a frame holds. A merge has one of each run in memory.
const frameBytes = 128 << 10

// write appends the frames that it makes of some rows.
func (d *disk) write(frames []spill.Frame, rows vector.Batch, scratch *[]byte) ([]spill.Frame, error) {
	d.once.Do(func() { d.file, d.err = d.env.Disk.Create() })
	if d.err != nil {
		return nil, d.err
	}
	n := rows.Len()
	step := min(max(n*frameBytes/max(valueBytes(rows), 1), 1), blockRows)
	for from := 0; from < n; from += step {
		frame, err := d.file.Write(rows.Slice(from, min(from+step, n)), scratch)
		if err != nil {
			return nil, err
		}
		frames = append(frames, frame)
		d.env.step.Spilled.Add(int64(len(*scratch)))
	}
	return frames, d.env.Context.Err()
}

func valueBytes(rows vector.Batch) (size int) {
	for _, v := range rows {
		size += 8 * v.Elements()
		for _, text := range v.Texts {
			size += len(text)
		}
	}
	return size
}

func (d *disk) used() bool { return d.file != nil }

func (d *disk) close() {
	if d.file != nil {
		d.file.Close()
		d.file = nil
	}
}

// frameReader reads frames on one lane. A batch lasts until the next is read.
type frameReader struct {
	rows    vector.Batch
	scratch []byte
}

func (r *frameReader) read(d *disk, frame spill.Frame) (vector.Batch, error) {
	return r.rows, d.file.Read(frame, r.rows, &r.scratch)
}

// spool gives back rows that are on disk.
type spool struct {
	disk    *disk
	columns []format.Field
	frames  []spill.Frame
	ordered bool
}

func (s *spool) Columns() []format.Field { return s.columns }

func (s *spool) Run(env Env, sink Sink) error {
	readers := newPerLane(env, func() *frameReader { return &frameReader{rows: newBatch(s.columns)} })
	return env.each(len(s.frames), s.ordered, func(lane, i int) error {
		rows, err := readers.of(lane).read(s.disk, s.frames[i])
		if err != nil {
			return err
		}
		return sink(lane, rows)
	})
}
