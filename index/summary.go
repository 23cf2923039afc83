package index

import (
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index/sealed"
)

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

func summarize(schema *format.Schema, meta *sealed.Meta, size int64, hash uint64) Summary {
	s := Summary{Rows: meta.Rows, Bytes: size, Hash: fmt.Sprintf("%016x", hash), MinTime: meta.MinTime, MaxTime: meta.MaxTime}
	if len(meta.Partitioned) > 0 {
		s.Partitions = map[string][]int{}
	}
	for _, p := range meta.Partitioned {
		s.Partitions[schema.Fields[p.Column].Name] = slices.Clone(p.Seen)
	}
	return s
}
