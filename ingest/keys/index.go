// Package keys tracks the primary keys of one stream partition, for upsert and dedup: which row of each key counts,
// and what is stored for a new one.
//
// The state of an Index is a function of the stored rows in their order of arrival, and of the points in that order at
// which segments were deleted or restored. A [Snapshot] stands for all that came before it. So replicas that consumed,
// downloaded or restarted agree, and whatever goes wrong can be mended by loading the segments again.
package keys

import (
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
)

// Rules are a table's settings for keys. Exactly one of Upsert and Dedup is set.
type Rules struct {
	Schema *format.Schema
	Key    []string
	Upsert *config.Upsert
	Dedup  *config.Dedup
}

func (r *Rules) compared() []string {
	switch {
	case r.Upsert != nil:
		return r.Upsert.Comparison
	case r.Dedup.MetadataTTL > 0:
		return []string{r.Dedup.TimeColumn}
	}
	return nil
}

func (r *Rules) deleteColumn() string {
	if r.Upsert == nil {
		return ""
	}
	return r.Upsert.DeleteColumn
}

// Shape differs between two sets of rules if one Index cannot serve both. Renaming a column keeps it.
func (r *Rules) Shape() string {
	dedup := r.Dedup
	if dedup != nil {
		dedup = &config.Dedup{TimeColumn: r.identity(dedup.TimeColumn), MetadataTTL: dedup.MetadataTTL}
	}
	return fmt.Sprintf("%v %q %q %q", dedup, r.identities(r.Key), r.identities(r.compared()), r.identity(r.deleteColumn()))
}

func (r *Rules) identity(column string) string {
	i := r.Schema.Index(column)
	if i < 0 {
		return column
	}
	return r.Schema.Fields[i].Identity()
}

func (r *Rules) identities(columns []string) (identities []string) {
	for _, column := range columns {
		identities = append(identities, r.identity(column))
	}
	return identities
}

// Index holds the keys of one partition. It is not safe for concurrent use.
type Index struct {
	rules  Rules
	memory Memory
	table  *table
	texts  texts
	isText []bool  // for each comparison column
	parts  []*part // by sequence
	// deleted keeps the dead rows of the deleted segments that may yet be restored.
	deleted []*SegmentState
	saved   int // the last segment that a snapshot covers, or -1

	expiry Expiry // that of the last segment
	// watermark is the highest value that the first comparison column has had. TTLs are measured back from it.
	watermark float64
	float     bool // whether that column holds floats

	columns columns
	merger  merger
	sums    sums
	kept    []uint32
	out     vector.Batch
	warmth  uint64 // keeps the compiler from dropping table.warm
}

// New returns an index of no segments.
func New(rules Rules, memory Memory) *Index {
	x := &Index{rules: rules, memory: memory, table: newTable(len(rules.compared()), memory), saved: -1, watermark: math.Inf(-1)}
	for i, name := range rules.compared() {
		kind := rules.Schema.Fields[rules.Schema.Index(name)].Type.Kind()
		x.isText = append(x.isText, kind == format.KindText)
		x.float = x.float || i == 0 && kind == format.KindFloat
	}
	return x
}

// Close frees the index, which may be nil. The bitmaps that it gave out stay valid.
func (x *Index) Close() {
	if x == nil {
		return
	}
	x.table.free()
	x.texts.bytes.free(x.memory)
	for _, p := range x.parts {
		p.position.free(x.memory)
	}
}

// Len returns the number of keys.
func (x *Index) Len() int { return x.table.len }

// Size returns the bytes that the index holds, in memory or in mapped files.
func (x *Index) Size() int {
	bytes := x.table.size() + x.texts.len
	for _, p := range x.parts {
		bytes += 4*len(p.position.Words) + 8*(cap(p.visible.Words())+cap(p.tracked.Words()))
	}
	return bytes
}

func (x *Index) search(sequence int) (int, bool) {
	return slices.BinarySearchFunc(x.parts, sequence, func(p *part, sequence int) int { return p.sequence - sequence })
}

func (x *Index) part(sequence int) *part {
	if len(x.parts) == 0 {
		return nil
	}
	// Sequence numbers seldom have gaps.
	i := sequence - x.parts[0].sequence
	if i >= 0 && i < len(x.parts) && x.parts[i].sequence == sequence {
		return x.parts[i]
	}
	i, found := x.search(sequence)
	if !found {
		return nil
	}
	return x.parts[i]
}

// resolve returns the segment of a row, and its place there.
func (x *Index) resolve(at location) (*part, uint) {
	p := x.part(at.sequence())
	return p, p.place(at.row())
}

func (x *Index) last() *part { return x.parts[len(x.parts)-1] }

// Applied returns how many rows of a segment the index has seen.
func (x *Index) Applied(sequence int) int { return x.part(sequence).len }

// Begin starts a segment that follows all others, and forgets the keys whose time is up.
func (x *Index) Begin(s Segment) error {
	p, err := x.newPart(s)
	if err != nil {
		return err
	}
	x.expiry = s.Expiry
	x.expire()
	x.compactTexts()
	x.parts = append(x.parts, p)
	return nil
}

// Valid returns the rows of a segment that queries see, or nil if they see all. The bitmap never changes.
func (x *Index) Valid(sequence int) *roaring.Bitmap {
	p := x.part(sequence)
	if p.changed {
		p.valid, p.changed = nil, false
		if int(p.visible.Count()) < p.len {
			p.valid = roaring.FromDense(p.visible.Words(), true)
		}
	}
	return p.valid
}
