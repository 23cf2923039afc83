package keys

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/cespare/xxhash/v2"
)

// Release 1 kept the rows that deleted segments had replaced in a server's snapshot alone. Such a snapshot is read
// once, to become its partition's first checkpoint. It is this magic, a version, JSON, and the xxhash of all three.
const firstFormatMagic = "gamaykey"

// IsFirstFormat reports whether a snapshot was written by release 1.
func IsFirstFormat(data []byte) bool { return bytes.HasPrefix(data, []byte(firstFormatMagic)) }

// DecodeFirstFormat reads a snapshot of release 1. It also returns the hashes of its segments, by sequence.
func DecodeFirstFormat(data []byte) (*Snapshot, map[int]string, error) {
	start, end := len(firstFormatMagic)+1, len(data)-8
	if end >= start && data[start-1] != 1 {
		return nil, nil, versionError(int(data[start-1]))
	}
	if end < start || xxhash.Sum64(data[:end]) != binary.LittleEndian.Uint64(data[end:]) {
		return nil, nil, errors.New("key snapshot fails its checksum")
	}
	var stored struct {
		Watermark uint64
		Keys      int
		Segments  []struct {
			Sequence int
			Hash     string
			Newest   []byte
		}
	}
	if err := json.Unmarshal(data[start:end], &stored); err != nil {
		return nil, nil, err
	}
	s, hashes := &Snapshot{Header: Header{Watermark: stored.Watermark, Keys: stored.Keys}}, map[int]string{}
	for _, segment := range stored.Segments {
		state := &SegmentState{Sequence: segment.Sequence, newest: roaring.New()}
		if err := state.newest.UnmarshalBinary(segment.Newest); err != nil {
			return nil, nil, err
		}
		s.Segments, s.Before = append(s.Segments, state), segment.Sequence+1
		hashes[segment.Sequence] = segment.Hash
	}
	return s, hashes, nil
}

// restoreFirstFormat tells the rows whose keys had expired by their age, which is all that release 1 recorded.
func (x *Index) restoreFirstFormat(s Segment, saved *SegmentState) error {
	rows := s.Rows.Source().Len()
	state := &SegmentState{rows: rows, dead: roaring.Flip(saved.newest, 0, uint64(rows)), forgotten: roaring.New()}
	return x.insert(s, state, func(row int, p *part, at uint32) {
		if s.Expiry.TTL > 0 && x.age(uint64(code(x.columns.compared[0], row))) > s.Expiry.TTL {
			p.visible.SetTo(p.place(at), !x.columns.isDelete(row))
			return
		}
		e, known := x.entry(row)
		if !known || x.beats(row, e) {
			x.claim(row, e, known, p, at)
		}
	})
}
