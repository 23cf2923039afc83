// Package segment is where storage meets the engine: the one interface through which sealed and consuming
// segments are read.
//
// Reads do not return errors. Damaged bytes and faults in a mapping unwind to the enclosing Source.Guard,
// so the loops in between stay free of checks. Every method may be called from many goroutines, and none
// that takes a block or rows allocates once its buffers have grown.
package segment

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// Source is an unchanging set of rows: a sealed segment, or a consuming one as it stood at some moment.
type Source interface {
	// Len returns the number of rows.
	Len() int
	// Schema returns the columns that the segment was written with.
	Schema() *format.Schema
	// Column returns the column that was written with exactly this name, or nil. Like all reading, it belongs inside
	// Guard. A table's columns may have been altered since: find those with ColumnOf.
	Column(name string) Column
	// StarTrees returns the pre-aggregations of the rows, if there are any.
	StarTrees() []StarTree
	// Guard runs read on this goroutine and returns the damage, if any, that cut it short.
	Guard(read func()) error
}

// Snapshot is a segment as one query sees it. Whoever made it keeps the source alive until the query ends.
type Snapshot struct {
	Name string
	Source
	// Valid lists the rows that count, or is nil if all do. It does not change during the query.
	Valid *roaring.Bitmap
	// Remainder, which may be nil, has the same rows as Valid.
	Remainder *Remainder
	// Consuming marks a segment that still grows.
	Consuming bool
	// Freshness is when the latest row of a consuming segment arrived, in epoch milliseconds, or 0.
	Freshness int64
	// Describe, if set, gives the values of $partitionId and $crc (text), and of $creationTime, $startTime and
	// $endTime (milliseconds); or none.
	Describe func(column string) []format.Value
	// Damaged, if set, hears of an error from Guard, so that the owner can quarantine the file.
	Damaged func(error)
	// Origin, if set, gives $fileHash and $rowId.
	Origin Origin
}

// Origin ties the rows of a segment to the file that was committed, so that they have the same names on every replica.
type Origin interface {
	// FileHash returns the hash of that file, or nothing for rows in memory.
	FileHash() string
	// ArrivalOrder returns the number of each row, or nil if that is its position.
	ArrivalOrder() ([]uint32, error)
}

// Column reads one column.
//
// Most single-value columns are coded: each row has an int64 code that filters compare in its packed form.
// The code is the dictionary id if there is a dictionary, else the value of an integer, else the
// format.FloatCode of a float. Only multi-value columns and text without a dictionary have no codes.
//
// A null row or element holds the field's default, in every statistic and index too.
type Column interface {
	Field() *format.Field
	Stats() *Stats
	// Dictionary returns nil if values are stored in place.
	Dictionary() Dictionary

	// Read fills dst with the values of rows, leaving dst.Nulls empty but marking null elements. Texts are borrowed.
	Read(rows Rows, dst *vector.Vector)
	// IDs writes the dictionary ids of rows of a single-value column to dst, which has room for BlockRows.
	IDs(rows Rows, dst []uint32)
	// Nulls sets exactly the bits of a block's null rows, and reports whether there are any.
	Nulls(block int, dst *Mask) bool

	// Bounds returns limits on the codes in a block.
	Bounds(block int) (lo, hi int64)
	// Filter sets exactly the bits of a block's rows whose code lies in [lo, hi].
	Filter(block int, lo, hi int64, dst *Mask)
	// FilterText is Filter for single-value text without a dictionary: it finds the rows that equal value.
	FilterText(block int, value string, dst *Mask)
	// Totals aggregates the rows of a block that are set in mask (nil means all, which statistics may answer).
	// It is for single-value numbers without a dictionary; mask is not empty.
	Totals(block int, mask *Mask, want Want) Totals

	// MayContain returns false if a bloom filter or partition metadata rules value out.
	MayContain(value format.Value) bool
	// Postings returns the inverted index, which is keyed by dictionary id, or nil.
	Postings() Postings
	// SortedRange returns the rows whose code lies in [lo, hi], in a column whose Stats say Sorted.
	SortedRange(lo, hi int64) (from, to int)
	// Search answers TEXT_MATCH or JSON_MATCH from an index. It returns nil if there is no such index.
	Search(kind SearchKind, query string) (*roaring.Bitmap, error)
}

// Narrower is a column of text that may hold JSON documents, and columns for their frequent paths.
type Narrower interface {
	// Narrowed returns nil, or a column whose documents have the same under these keys, and mostly nothing else.
	// It has few distinct values, and the same null rows.
	Narrowed(keys []string) Column
}

// Stats describes a whole column.
type Stats struct {
	// Min and Max are the smallest and largest value or element. Either is Null if it is not known.
	Min, Max format.Value
	HasNulls bool
	// IrregularLists says that a list is empty, or has a null among its elements.
	IrregularLists bool
	// Sorted says that the column is coded, and that its codes and values both never fall from row to row.
	Sorted bool
}

// Want chooses the fields of Totals to compute.
type Want uint8

// The parts of Totals.
const (
	WantSum Want = 1 << iota
	WantMinMax
)

// Totals are the sum and the extremes of some numbers.
type Totals struct{ Sum, Min, Max float64 }

// SearchKind names an index that takes a query of its own.
type SearchKind uint8

// The kinds of search, in the standard dialect and in Pinot's.
const (
	SearchText SearchKind = iota + 1
	SearchJSON
	SearchPinotText
	SearchPinotJSON
)

// Dictionary numbers a column's distinct values from 0.
type Dictionary interface {
	Len() int
	// Sorted reports whether ids follow the order of values. In a consuming segment they follow arrival.
	Sorted() bool
	// Find returns the id of value. If it is absent from a sorted dictionary, id is that of the next larger value.
	Find(value format.Value) (id uint32, found bool)
	// Read fills dst with the values of ids. Texts are borrowed.
	Read(ids []uint32, dst *vector.Vector)
	// Fingerprint is the same for two dictionaries of a column only if all their ids mean the same, or if it is zero.
	Fingerprint() Fingerprint
}

// Fingerprint lets work that was done for one dictionary serve another segment's. Zero says nothing.
type Fingerprint [16]byte

// Postings lists the rows that hold each dictionary id.
type Postings interface {
	// Count returns how many rows hold id. A consuming segment may count rows that arrived later.
	Count(id uint32) int
	// AppendRows appends the rows in [from, to) that hold id, ascending.
	AppendRows(dst []uint32, id uint32, from, to int) []uint32
}

// StarTree is a table of pre-aggregated records, with a tree that picks the few that a query needs.
type StarTree interface {
	// Len returns the number of records.
	Len() int
	// Dimensions returns the split order.
	Dimensions() []string
	// Column returns a dimension's column of records, which shares the segment's dictionary, or nil.
	// Where a record stands for all values of the dimension, its id is unspecified.
	Column(dimension string) Column
	// Partials returns the columns that hold the partial states of an aggregate, or nil. key is its agg.Key.
	Partials(key string) []Column
	// AppendRecords appends, ascending, records that together cover once each row that uses accept. They keep
	// the real id of every dimension that is used, and may include records that Accept would reject.
	AppendRecords(dst []uint32, uses []DimensionUse) []uint32
}

// DimensionUse says what a query does with the star-tree dimension at the same position.
type DimensionUse struct {
	Grouped bool
	Accept  func(id uint32) bool // nil if the dimension is not filtered
}
