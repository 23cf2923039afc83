// Package index builds and reads segments: sealed ones, which are files read in place, and mutable ones,
// which take rows while they answer queries. FORMAT.md specifies the file.
package index

import "github.com/gamaydb/gamay/format/segment"

type (
	// Options says how to build a segment. The zero value gives every column a fitting encoding and no index.
	Options = segment.Options
	// ColumnOptions says how to store and index one column.
	ColumnOptions = segment.ColumnOptions
	// Partitioning names the function that spreads a column's values over partitions.
	Partitioning = segment.Partitioning
	// Codec is a general-purpose compression.
	Codec = segment.Codec
	// StarTreeOptions describes one star-tree.
	StarTreeOptions = segment.StarTreeOptions
	// Aggregate is a function of a column, such as {"SUM", "cost"} or {"COUNT", "*"}.
	Aggregate = segment.Aggregate
)

// The codecs.
const (
	CodecNone      = segment.CodecNone
	CodecLZ4       = segment.CodecLZ4
	CodecZstandard = segment.CodecZstandard
	CodecSnappy    = segment.CodecSnappy
)
