package meta

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Version names what queries see of an offline table: its spec, the files of its segments and their deleted rows.
// Nodes that agree on it agree on every row.
func (t *Table) Version() string {
	described := binary.AppendVarint(nil, int64(t.CurrentSpec))
	described = binary.AppendVarint(described, int64(t.Deletes.Version))
	for s := range t.Segments() {
		if !t.Hidden(s.Name) {
			described = append(append(append(described, s.Name...), 0), s.Hash...)
			described = binary.AppendVarint(append(described, 0), s.Created)
		}
	}
	return strconv.FormatUint(xxhash.Sum64(described), 16)
}

// ReportedSince is ChangedSince for what servers report of the segments. old is not nil.
func (t *Table) ReportedSince(old *Table) iter.Seq[string] {
	return t.replicas.differences(&old.replicas, slices.Equal)
}

// OldestFirst returns the segments that queries see, in the order of their uploads.
func (t *Table) OldestFirst() []*Segment {
	segments := slices.DeleteFunc(slices.Collect(t.Segments()), func(s *Segment) bool { return t.Hidden(s.Name) })
	slices.SortFunc(segments, func(a, b *Segment) int {
		return cmp.Or(cmp.Compare(a.Created, b.Created), strings.Compare(a.Name, b.Name))
	})
	return segments
}
