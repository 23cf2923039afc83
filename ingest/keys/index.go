// Package keys tracks the primary keys of one stream partition, for upsert and dedup: which row of each key counts,
// and what is stored for a new one.
//
// The state of an Index is a function of the stored rows in their order of arrival. So replicas that consumed,
// downloaded or restarted agree, and whatever goes wrong can be mended by loading the segments again.
package keys

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/bits-and-blooms/bitset"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
)

// Rules are a table's settings for keys. Exactly one of Upsert and Dedup is set.
type Rules struct {
	Schema *format.Schema
	Key    []string
	Upsert *config.Upsert
	Dedup  *config.Dedup
	// Plausible, if set, says whether a new highest value of the TTL's column may move the TTL.
	Plausible func(format.Value) bool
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

// ttls returns how long keys are remembered, and how long deleted ones are.
func (r *Rules) ttls() (all, deleted float64) {
	forever := math.Inf(1)
	if r.Upsert == nil {
		return cmp.Or(r.Dedup.MetadataTTL, forever), forever
	}
	return cmp.Or(r.Upsert.MetadataTTL, forever), cmp.Or(r.Upsert.DeletedKeysTTL, forever)
}

// Shape differs between two sets of rules if the same stored rows leave them in different states.
func (r *Rules) Shape() string {
	all, deleted := r.ttls()
	return fmt.Sprintf("%t %q %q %q %v %v", r.Upsert != nil, r.Key, r.compared(), r.deleteColumn(), all, deleted)
}

// Rows gives a segment's rows as they stand.
type Rows interface{ Source() segment.Source }

// Index holds the keys of one partition. It is not safe for concurrent use.
type Index struct {
	rules Rules
	table *table
	texts texts
	parts []*part // by sequence
	saved int     // the last segment that a snapshot covers, or -1

	// watermark is the highest value that the first comparison column has had. TTLs are measured back from it.
	watermark       float64
	ttl, deletedTTL float64
	expires         bool // whether there is a TTL
	float           bool // whether that column holds floats

	columns columns
	merger  merger
	kept    []uint32
	out     vector.Batch
	warmth  uint64 // keeps the compiler from dropping table.warm
}

// part is one segment's share of an Index.
type part struct {
	sequence int
	rows     Rows
	len      int
	digest   uint64 // of the rows applied, for Matches
	// position gives the place in rows of each row by order of arrival. It is nil if the two are the same.
	position []uint32
	// visible and tombstones mark, by place, each key's newest row: the second if that row deletes the key.
	visible, tombstones bitset.BitSet
	valid               *roaring.Bitmap // visible, as queries take it
	changed             bool            // since valid was made
}

func (p *part) place(row uint32) uint {
	if p.position != nil {
		return uint(p.position[row])
	}
	return uint(row)
}

// New returns an index of no segments.
func New(rules Rules) *Index {
	x := &Index{rules: rules, table: newTable(len(rules.compared())), saved: -1, watermark: math.Inf(-1)}
	x.ttl, x.deletedTTL = rules.ttls()
	x.expires = !math.IsInf(min(x.ttl, x.deletedTTL), 1)
	x.float = x.expires && rules.kind(rules.compared()[0]) == format.KindFloat
	return x
}

// Close frees the index, which may be nil. The bitmaps that it gave out stay valid.
func (x *Index) Close() {
	if x != nil {
		x.table.free()
	}
}

// Len returns the number of keys.
func (x *Index) Len() int { return x.table.len }

// Size returns the bytes of memory that the index holds.
func (x *Index) Size() int {
	bytes := x.table.size() + cap(x.texts.bytes)
	for _, p := range x.parts {
		bytes += 4*len(p.position) + 8*(cap(p.visible.Words())+cap(p.tombstones.Words()))
	}
	return bytes
}

func (x *Index) part(sequence int) *part {
	// Sequence numbers seldom have gaps.
	if n := len(x.parts); n > 0 {
		if i := sequence - x.parts[0].sequence; i >= 0 && i < n && x.parts[i].sequence == sequence {
			return x.parts[i]
		}
	}
	i, found := slices.BinarySearchFunc(x.parts, sequence, func(p *part, sequence int) int { return p.sequence - sequence })
	if !found {
		return nil
	}
	return x.parts[i]
}

func (x *Index) last() *part { return x.parts[len(x.parts)-1] }

// Applied returns how many rows of a segment the index has seen.
func (x *Index) Applied(sequence int) int { return x.part(sequence).len }

// Begin starts a segment that follows all others, and forgets the keys whose time is up. order is the segment's
// ArrivalOrder, and nil for one that is consuming.
func (x *Index) Begin(sequence int, rows Rows, order []uint32) {
	x.expire()
	x.parts = append(x.parts, &part{sequence: sequence, rows: rows, position: invert(order)})
}

func invert(order []uint32) []uint32 {
	if order == nil {
		return nil
	}
	position := make([]uint32, len(order))
	for place, row := range order {
		position[row] = uint32(place)
	}
	return position
}

// expire forgets the keys whose time is up. Their rows stay visible.
func (x *Index) expire() {
	if x.expires {
		x.table.retain(x.keepUnlessExpired)
	}
	if x.texts.waste > len(x.texts.bytes)/2 {
		x.compactTexts()
	}
}

func (x *Index) keepUnlessExpired(e entry) bool {
	age := x.watermark - x.number(e[wordValues])
	if !(age > min(x.ttl, x.deletedTTL)) {
		return true
	}
	p := x.part(e.location().sequence())
	place := p.place(e.location().row())
	switch {
	case p.tombstones.Test(place):
		p.tombstones.Clear(place)
	case age <= x.ttl:
		return true
	case x.rules.Dedup != nil:
		p.visible.Clear(place) // under dedup the marks only say which rows a snapshot needs
	}
	return false
}

// number turns the word of the first comparison column back into its value.
func (x *Index) number(word uint64) float64 {
	if x.float {
		return format.FloatFromCode(int64(word))
	}
	return float64(int64(word))
}

func (x *Index) compactTexts() {
	var fresh texts
	for i, name := range x.rules.compared() {
		if x.rules.kind(name) != format.KindText {
			continue
		}
		x.table.retain(func(e entry) bool {
			if word := &e[wordValues+i]; *word != lowest {
				*word = fresh.put(lowest, string(x.texts.get(*word)))
			}
			return true
		})
	}
	x.texts = fresh
}

func (r *Rules) kind(column string) format.Kind {
	return r.Schema.Fields[r.Schema.Index(column)].Type.Kind()
}

// Drop forgets segments, and with them the keys whose newest row they hold. Older rows of those keys stay hidden.
func (x *Index) Drop(sequences []int) {
	x.parts = slices.DeleteFunc(x.parts, func(p *part) bool { return slices.Contains(sequences, p.sequence) })
	x.table.retain(func(e entry) bool { return x.part(e.location().sequence()) != nil })
}

// Valid returns the rows of a segment that queries see, or nil if they see all. The bitmap never changes.
func (x *Index) Valid(sequence int) *roaring.Bitmap {
	p := x.part(sequence)
	if p.changed && x.rules.Upsert != nil {
		p.valid, p.changed = nil, false
		if int(p.visible.Count()) < p.len {
			p.valid = roaring.FromDense(p.visible.Words(), true)
		}
	}
	return p.valid
}
