package keys

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/bits-and-blooms/bitset"
	"github.com/cespare/xxhash/v2"
)

const (
	snapshotMagic   = "gamaykey"
	snapshotVersion = 1
	// A snapshot costs in proportion to all rows, so it waits until one in this many is new.
	snapshotSpacing = 64
)

// Snapshot says which rows were their keys' newest at the end of a segment. It is one moment for all segments, so
// restoring it and loading the later ones gives the same state as loading them all, from far fewer rows.
type Snapshot struct {
	Shape     string
	Watermark uint64 // the bits of a float, which may be infinite
	Keys      int
	Segments  []SnapshotSegment
}

// SnapshotSegment is one segment's share of a Snapshot.
type SnapshotSegment struct {
	Sequence int
	// Hash is that of the segment's committed file. Whoever saves the snapshot sets it.
	Hash string
	// Newest is a serialised roaring bitmap of rows by order of arrival.
	Newest []byte

	marks    *bitset.BitSet
	position []uint32
}

// Capture returns the state before the last segment, which has only just begun, to be encoded later.
// It returns nil if little has happened since the last time, or if the newest rows alone
// do not tell the state, as when several columns are compared.
func (x *Index) Capture() *Snapshot {
	var all, unsaved int
	for _, p := range x.parts {
		all += p.len
		if p.sequence > x.saved {
			unsaved += p.len
		}
	}
	if len(x.rules.compared()) > 1 || unsaved <= all/snapshotSpacing {
		return nil
	}
	x.saved = x.parts[len(x.parts)-2].sequence
	s := &Snapshot{Shape: x.rules.Shape(), Watermark: math.Float64bits(x.watermark), Keys: x.Len()}
	for _, p := range x.parts[:len(x.parts)-1] {
		s.Segments = append(s.Segments, SnapshotSegment{Sequence: p.sequence, marks: p.visible.Union(&p.tombstones), position: p.position})
	}
	return s
}

// Encode returns a captured snapshot as a file: magic, version, JSON, and the xxhash of all three.
func (s *Snapshot) Encode() (data []byte, err error) {
	for i := range s.Segments {
		segment := &s.Segments[i]
		marks := segment.marks
		if segment.position != nil {
			marks = bitset.New(uint(len(segment.position)))
			for row, place := range segment.position {
				marks.SetTo(uint(row), segment.marks.Test(uint(place)))
			}
		}
		newest := roaring.FromDense(marks.Words(), true)
		newest.RunOptimize()
		if segment.Newest, err = newest.ToBytes(); err != nil {
			return nil, err
		}
	}
	body, err := json.Marshal(s)
	data = append(append([]byte(snapshotMagic), snapshotVersion), body...)
	return binary.LittleEndian.AppendUint64(data, xxhash.Sum64(data)), err
}

// DecodeSnapshot undoes Encode.
func DecodeSnapshot(data []byte) (*Snapshot, error) {
	const head, tail = len(snapshotMagic) + 1, 8
	switch end := len(data) - tail; {
	case end < head || !bytes.HasPrefix(data, []byte(snapshotMagic)):
		return nil, errors.New("not a key snapshot")
	case data[head-1] != snapshotVersion:
		return nil, fmt.Errorf("key snapshot has version %d, and this release reads version %d", data[head-1], snapshotVersion)
	case xxhash.Sum64(data[:end]) != binary.LittleEndian.Uint64(data[end:]):
		return nil, errors.New("key snapshot fails its checksum")
	default:
		s := &Snapshot{}
		return s, json.Unmarshal(data[head:end], s)
	}
}

// Restore adds a segment of a decoded snapshot, reading only its newest rows. The snapshot's segments come first in
// an index, in their order.
func (x *Index) Restore(s *Snapshot, segment *SnapshotSegment, rows Rows, order []uint32) error {
	source, newest := rows.Source(), roaring.New()
	if err := newest.UnmarshalBinary(segment.Newest); err != nil {
		return err
	}
	if !newest.IsEmpty() && int(newest.Maximum()) >= source.Len() {
		return fmt.Errorf("key snapshot names row %d of a segment of %d rows", newest.Maximum(), source.Len())
	}
	p := &part{sequence: segment.Sequence, rows: rows, position: invert(order), len: source.Len(), changed: true}
	x.parts, x.saved, x.watermark = append(x.parts, p), p.sequence, math.Float64frombits(s.Watermark)
	x.table.reserve(s.Keys)
	marked := newest.ManyIterator()
	list := func(buffer []uint32) []uint32 { return buffer[:marked.NextMany(buffer)] }
	return x.scan(source, p.position, list, func(rows []uint32) {
		var ignored Outcome
		for i, row := range rows {
			if x.expires && x.watermark-x.number(uint64(code(x.columns.compared[0], i))) > x.ttl {
				p.visible.Set(p.place(row)) // its key is forgotten
			} else {
				x.apply(i, p, row, &ignored)
			}
		}
	})
}
