package sketch

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// The numbers of hashes that a Theta may keep.
const (
	MinEntries     = 16
	DefaultEntries = 4096
	MaxEntries     = 1 << 20
)

// Theta samples a set by keeping the hashes below a threshold. Unlike an HLL, it can be intersected and subtracted.
// It is exact until the set outgrows its entries, and then has a standard error of 1 / √entries.
type Theta struct {
	entries   int
	union     bool // it lowers its entries to those of the sketches that it is given
	threshold uint64
	hashes    []uint64 // with repeats and in any order, until settle
}

// NewTheta returns a sketch of the empty set.
func NewTheta(entries int) Theta { return Theta{entries: entries, threshold: math.MaxUint64} }

// NewThetaUnion returns an empty sketch that merges serialised ones of any size, at the smallest of them.
func NewThetaUnion() Theta { return Theta{entries: MaxEntries, threshold: math.MaxUint64, union: true} }

// Size returns the bytes that t holds beyond itself.
func (t *Theta) Size() int { return 8 * cap(t.hashes) }

// Add adds the hash of a value.
func (t *Theta) Add(hash uint64) {
	if hash >= t.threshold {
		return
	}
	t.hashes = append(t.hashes, hash)
	if len(t.hashes) >= 2*t.entries {
		t.settle()
	}
}

// settle sorts the hashes, and lowers the threshold until they fit.
func (t *Theta) settle() {
	slices.Sort(t.hashes)
	t.hashes = slices.Compact(t.hashes)
	if len(t.hashes) > t.entries {
		t.threshold = min(t.threshold, t.hashes[t.entries])
	}
	below, _ := slices.BinarySearch(t.hashes, t.threshold)
	t.hashes = t.hashes[:below]
}

// Estimate returns about how many values the set has.
func (t *Theta) Estimate() int64 {
	t.settle()
	if len(t.hashes) == 0 {
		return 0
	}
	return int64(min(math.Round(float64(len(t.hashes))*(math.MaxUint64/float64(t.threshold))), 1<<62))
}

// Union adds the values of other.
func (t *Theta) Union(other *Theta) {
	t.threshold = min(t.threshold, other.threshold)
	for _, hash := range other.hashes {
		t.Add(hash)
	}
}

// Intersect keeps the values that other has too.
func (t *Theta) Intersect(other *Theta) { t.keep(other, true) }

// Subtract drops the values that other has.
func (t *Theta) Subtract(other *Theta) { t.keep(other, false) }

func (t *Theta) keep(other *Theta, shared bool) {
	other.settle()
	t.threshold = min(t.threshold, other.threshold)
	t.settle()
	t.hashes = slices.DeleteFunc(t.hashes, func(hash uint64) bool {
		_, found := slices.BinarySearch(other.hashes, hash)
		return found != shared
	})
}

// thetaTag starts the bytes of a Theta, before its entries, its threshold and its hashes.
const thetaTag = 0x3161746568746d67 // "gmtheta1"

// AppendBytes appends what ParseTheta reads.
func (t *Theta) AppendBytes(dst []byte) []byte {
	t.settle()
	for _, words := range [...][]uint64{{thetaTag, uint64(t.entries), t.threshold}, t.hashes} {
		for _, word := range words {
			dst = binary.LittleEndian.AppendUint64(dst, word)
		}
	}
	return dst
}

var errNoTheta = errors.New("this is no sketch that distinctCountRawThetaSketch has made")

// ParseTheta reads a sketch.
func ParseTheta(data []byte) (Theta, error) {
	words := make([]uint64, len(data)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	if len(data)%8 != 0 || len(words) < 3 || words[0] != thetaTag || words[1] < MinEntries || words[1] > MaxEntries {
		return NewTheta(MinEntries), errNoTheta
	}
	return Theta{entries: int(words[1]), threshold: words[2], hashes: words[3:]}, nil
}

// MergeBytes adds the values of a serialised sketch.
func (t *Theta) MergeBytes(data []byte) error {
	other, err := ParseTheta(data)
	if err != nil {
		return err
	}
	if t.union {
		t.entries = min(t.entries, other.entries)
	}
	t.Union(&other)
	return nil
}
