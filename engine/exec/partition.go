package exec

import (
	"github.com/gamaydb/gamay/engine/spill"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/radix"
)

const (
	partitionBits = 5
	partitions    = 1 << partitionBits
)

// partitioner deals rows out to disk by a hash of their keys, so that each partition can be worked on alone.
type partitioner struct {
	disk
	columns []format.Field
	keys    []int
	lanes   perLane[partitionLane]
}

type partitionLane struct {
	pending vector.Batch // rows wait here until each partition gets enough for a frame
	frames  [partitions][]spill.Frame

	piece, keys vector.Batch
	hashes      []uint64
	targets     []uint32
	scratch     []byte
}

func newPartitioner(env Env, columns []format.Field, keys []int) *partitioner {
	lanes := newPerLane(env, func() *partitionLane {
		return &partitionLane{pending: newBatch(columns), piece: newVectors(len(columns))}
	})
	return &partitioner{disk: disk{env: env}, columns: columns, keys: keys, lanes: lanes}
}

const (
	pendingRows  = partitions * blockRows / 2
	pendingBytes = 2 << 20
)

// add is a Sink that takes any number of rows.
func (p *partitioner) add(lane int, rows vector.Batch) error {
	l := p.lanes.of(lane)
	for from := 0; from < rows.Len(); from += blockRows {
		l.pending.Extend(rows.Slice(from, min(from+blockRows, rows.Len())))
		if l.pending.Len() >= pendingRows || l.pendingSize() >= pendingBytes {
			if err := p.flush(l); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *partitionLane) pendingSize() (size int) {
	for _, v := range l.pending {
		size += 8*v.Elements() + v.Arena.Size()/2
	}
	return size
}

func (p *partitioner) flush(l *partitionLane) (err error) {
	n := l.pending.Len()
	l.keys, l.hashes, l.targets = pick(l.keys, l.pending, p.keys), vector.Sized(l.hashes, n), vector.Sized(l.targets, n)
	hashRows(l.hashes, l.keys, mix(uint64(p.env.level+1)))
	for i, h := range l.hashes {
		l.targets[i] = uint32(h >> (64 - partitionBits))
	}
	order, starts := radix.Group(l.targets, partitions)
	for target := range partitions {
		if rows := order[starts[target]:starts[target+1]]; len(rows) > 0 {
			if l.frames[target], err = p.write(l.frames[target], take(l.piece, l.pending, rows), &l.scratch); err != nil {
				return err
			}
		}
	}
	l.pending.Reset()
	return nil
}

// finish returns the partitions, once every row has been added.
func (p *partitioner) finish() ([]*spool, error) {
	spools := make([]*spool, partitions)
	for i := range spools {
		spools[i] = &spool{disk: &p.disk, columns: p.columns}
	}
	for l := range p.lanes.all {
		if err := p.flush(l); err != nil {
			return nil, err
		}
		for i, s := range spools {
			s.frames = append(s.frames, l.frames[i]...)
		}
	}
	clear(p.lanes.states)
	return spools, nil
}

// deeper runs work on one partition, with memory of its own.
func (e Env) deeper(work func(Env) error) error {
	e = e.part()
	defer e.Memory.Close()
	e.level++
	return work(e)
}
