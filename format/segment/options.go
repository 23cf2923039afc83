package segment

// Options says how to build a segment. The zero value gives every column a fitting encoding and no index.
// Columns are named exactly as in the schema.
type Options struct {
	// Columns holds the settings of those columns that have any.
	Columns map[string]ColumnOptions
	// SortedColumn, if set, is the single-value column by which a build orders the rows. Equal rows keep their order.
	SortedColumn string
	// KeepArrivalOrder stores where each row stood before sorting, which upsert needs to break ties.
	KeepArrivalOrder bool
	// TimeColumn, if set, is the column whose range the summary reports.
	TimeColumn string
	StarTrees  []StarTreeOptions
	// DefaultStarTree adds a tree over the single-value dimensions and time columns of at most 10,000 values,
	// with COUNT and the SUM of every numeric metric.
	DefaultStarTree bool
}

// ColumnOptions says how to store and index one column.
type ColumnOptions struct {
	// Raw asks for values stored in place. An index that needs dictionary ids overrules it.
	// Without it, only a numeric column whose values hardly repeat goes without a dictionary.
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

// Codec is a general-purpose compression. The numbers are stored in files.
type Codec uint8

// The codecs.
const (
	CodecNone      Codec = 0
	CodecLZ4       Codec = 1
	CodecZstandard Codec = 2
	CodecSnappy    Codec = 3
)

// StarTreeOptions describes one star-tree.
type StarTreeOptions struct {
	// Dimensions is the split order: single-value columns.
	Dimensions []string
	// SkipStar lists the dimensions that get no node for "all values".
	SkipStar   []string
	Aggregates []Aggregate
	// MaxLeafRecords is the most records that a node holds without being split. Zero means 10,000.
	MaxLeafRecords int
}

// Aggregate is a function of a column, such as {"SUM", "cost"} or {"COUNT", "*"}.
type Aggregate struct {
	Function string // as in SQL, in any case
	Column   string
}
