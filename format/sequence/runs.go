package sequence

import (
	"encoding/binary"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/simd"
)

// runEnd returns the position in the block just past a run.
func (s *Numbers) runEnd(f *frame, run uint) uint {
	return uint(binary.LittleEndian.Uint16(s.data[uint(f.at())+2*run:]))
}

func (s *Numbers) runValue(f *frame, run uint) uint64 {
	return PackedAt(s.data, uint(f.valuesAt()), run, f.width)
}

func (s *Numbers) runsCover(f *frame, rows int) bool {
	var from uint
	for run := range uint(f.runs) {
		to := s.runEnd(f, run)
		if to <= from {
			return false
		}
		from = to
	}
	return from == uint(rows)
}

// runOf returns the run that holds position i of the block.
func (s *Numbers) runOf(f *frame, i uint) uint {
	lo, hi := uint(0), uint(f.runs)-1
	for lo < hi {
		if middle := (lo + hi) / 2; s.runEnd(f, middle) > i {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return lo
}

func expandRuns[T uint32 | int64](s *Numbers, f *frame, mask *segment.Mask, dst []T) {
	var from uint
	for run := range uint(f.runs) {
		to := s.runEnd(f, run)
		fill(dst[from:to], T(f.integer(s.runValue(f, run))))
		from = to
	}
	if mask != nil {
		simd.Compress(dst, dst[:from], mask[:])
	}
}

func (s *Numbers) filterRuns(f *frame, lo, hi uint64, dst *segment.Mask) {
	*dst = segment.Mask{}
	var from uint
	for run := range uint(f.runs) {
		to := s.runEnd(f, run)
		if v := s.runValue(f, run); v >= lo && v <= hi {
			SetBits(dst, from, to)
		}
		from = to
	}
}

// SetBits sets the bits in [from, to) and leaves the others.
func SetBits(mask *segment.Mask, from, to uint) {
	for from < to {
		n := min(to-from, 64-from%64)
		mask[from/64] |= lowBits(uint8(n)) << (from % 64)
		from += n
	}
}
