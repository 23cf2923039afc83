package index

import "github.com/gamaydb/gamay/internal/segment"

// Options say how to write a segment. The zero value gives every column a fitting encoding and no index.
// Columns are named exactly as in the schema.
type Options struct {
	// Columns holds the settings of those columns that have any.
	Columns map[string]ColumnOptions
	// SortedColumn, if set, is the single-value column by which the rows are ordered. Equal rows keep their order.
	SortedColumn string
	// TimeColumn, if set, is the column whose range the summary reports.
	TimeColumn string
	StarTrees  []StarTreeOptions
}

// ColumnOptions say how to store and index one column.
type ColumnOptions struct {
	// Raw asks for values stored in place, without a dictionary. An index that needs one overrules it.
	Raw bool
	// Codec compresses raw text and bytes.
	Codec Codec
	// Inverted lists the rows of each value.
	Inverted bool
	// Range speeds up selective ranges.
	Range bool
	// BloomFPP, if above zero, adds a bloom filter with this rate of false positives.
	BloomFPP float64
	// Text and JSON add the indexes of TEXT_MATCH and JSON_MATCH.
	Text, JSON bool
	// Partition, if its Count is above zero, records the partitions that the values fall in.
	Partition Partitioning
}

// Partitioning names the function that spreads a column's values over partitions.
type Partitioning struct {
	Function string // Murmur, Murmur3, Modulo or HashCode, in any case
	Count    int
}

// Codec is a general-purpose compression.
type Codec uint8

// The codecs.
const (
	CodecNone      = Codec(segment.CodecNone)
	CodecLZ4       = Codec(segment.CodecLZ4)
	CodecZstandard = Codec(segment.CodecZstandard)
	CodecSnappy    = Codec(segment.CodecSnappy)
)

// StarTreeOptions describe one star-tree: a table of aggregates that are computed ahead of queries.
type StarTreeOptions struct {
	// Dimensions is the split order: single-value columns.
	Dimensions []string
	// SkipStar lists the dimensions that get no node for "all values".
	SkipStar   []string
	Aggregates []Aggregate
	// MaxLeafRecords is the most records that a node holds without being split. Zero means 10,000.
	MaxLeafRecords int
}

// Aggregate is a function of a column, such as SUM of cost, or COUNT of *.
type Aggregate struct {
	Function string // as in SQL, in any case
	Column   string
}

func (o Options) internal() segment.Options {
	options := segment.Options{SortedColumn: o.SortedColumn, TimeColumn: o.TimeColumn, Columns: map[string]segment.ColumnOptions{}}
	for name, c := range o.Columns {
		options.Columns[name] = segment.ColumnOptions{
			Raw: c.Raw, Codec: segment.Codec(c.Codec), Inverted: c.Inverted, Range: c.Range, BloomFPP: c.BloomFPP,
			Text: c.Text, JSON: c.JSON, Partition: segment.Partitioning(c.Partition),
		}
	}
	for _, t := range o.StarTrees {
		tree := segment.StarTreeOptions{Dimensions: t.Dimensions, SkipStar: t.SkipStar, MaxLeafRecords: t.MaxLeafRecords}
		for _, aggregate := range t.Aggregates {
			tree.Aggregates = append(tree.Aggregates, segment.Aggregate(aggregate))
		}
		options.StarTrees = append(options.StarTrees, tree)
	}
	return options
}
