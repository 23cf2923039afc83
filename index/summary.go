package index

import "github.com/gamaydb/gamay/format"

// Summary describes a segment file.
type Summary struct {
	Rows  int
	Bytes int64
	// Hash identifies the file's content, in 16 hexadecimal digits. It is stored in the file, so Open knows it too.
	Hash string
	// MinTime and MaxTime are the extremes of Options.TimeColumn, as stored. They are Null without one, or without rows.
	MinTime, MaxTime format.Value
	// Partitions lists, for each column with a Partitioning, the partitions that its rows fall in, ascending.
	Partitions map[string][]int
	// Order is set only by a build that had to move rows: row i of the file was row Order[i] of the source.
	Order []uint32
}
