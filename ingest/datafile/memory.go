package datafile

import (
	"math"

	"github.com/dustin/go-humanize"

	"github.com/gamaydb/gamay/internal/refusal"
)

// maxPiece is the most bytes of a file that may be in memory in one piece: a record, a block, a page or a window.
type maxPiece int64

// minPiece lets what common programs write by default be read under any limit.
const minPiece = 8 << 20

func (o *Options) maxPiece() maxPiece {
	if o.Memory == 0 {
		return math.MaxInt64
	}
	return maxPiece(max(o.Memory/3, minPiece))
}

func (m maxPiece) check(bytes int64) error {
	if bytes <= int64(m) {
		return nil
	}
	return refusal.TooLarge.Errorf("needs more than the %s that --memory-limit allows it", humanize.IBytes(uint64(m)))
}
