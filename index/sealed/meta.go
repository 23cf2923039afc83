package sealed

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/sequence"
)

// Meta is the segment section: what is known of the rows without reading a column.
type Meta struct {
	Rows      int
	StarTrees int
	// TimeColumn is a position in the schema, or -1. Without one, or without rows, the times are Null.
	TimeColumn       int
	MinTime, MaxTime format.Value
	Partitioned      []Partitioned
}

// Partitioned says which partitions the values of a column fall in.
type Partitioned struct {
	Column int
	segment.Partitioning
	Seen []int // ascending
}

func (m *Meta) encode() []byte {
	var out record.Builder
	out.U32(m.Rows)
	out.U32(m.StarTrees)
	out.Bool(m.TimeColumn >= 0)
	if m.TimeColumn >= 0 {
		out.U32(m.TimeColumn)
		out.Value(m.MinTime)
		out.Value(m.MaxTime)
	}
	out.U32(len(m.Partitioned))
	for _, p := range m.Partitioned {
		out.U32(p.Column)
		out.Text(p.Function)
		out.U32(p.Count)
		out.U32(len(p.Seen))
		for _, partition := range p.Seen {
			out.U32(partition)
		}
	}
	return out
}

func readMeta(section *container.Section, fields []format.Field) Meta {
	const maxStarTrees = math.MaxUint16
	r := record.Reader{Section: section}
	m := Meta{Rows: r.U32("rows", 0, sequence.MaxLen), StarTrees: r.U32("star-trees", 0, maxStarTrees), TimeColumn: -1}
	m.MinTime.Null, m.MaxTime.Null = true, true
	if r.Bool("has a time column") {
		m.TimeColumn = r.U32("time column", 0, len(fields)-1)
		m.MinTime, m.MaxTime = r.Value("earliest", fields[m.TimeColumn].Type), r.Value("latest", fields[m.TimeColumn].Type)
	}
	for range r.Count("partitioned columns", 16) {
		p := Partitioned{Column: r.U32("column", 0, len(fields)-1)}
		p.Function, p.Count = r.Text("function"), r.U32("partitions", 1, math.MaxInt32)
		for i := range r.Count("partitions seen", 4) {
			least := 0
			if i > 0 {
				least = p.Seen[i-1] + 1
			}
			p.Seen = append(p.Seen, r.U32("partition", least, p.Count-1))
		}
		m.Partitioned = append(m.Partitioned, p)
	}
	return m
}

func encodeSchema(fields []format.Field) []byte {
	var out record.Builder
	out.U32(len(fields))
	for _, field := range fields {
		out.Text(field.Name)
		out.Type(field.Type)
		out.U8(uint8(field.Role))
		out.Bool(field.Multi)
		out.Bool(field.Nullable)
		out.Value(field.Default)
	}
	return out
}

// schema is a parsed schema section, with the identities section if there is one.
type schema struct {
	format.Schema
	positions map[string]int
	// These are the bytes of the two sections.
	encoded, identities string
}

// recentSchemas lets the thousands of segments of a table share one schema.
var recentSchemas [64]atomic.Pointer[schema]

func readSchema(section, identities *container.Section) *schema {
	encoded, encodedIDs := section.Bytes(0, section.Len()), []byte(nil)
	if identities != nil {
		encodedIDs = identities.Bytes(0, identities.Len())
	}
	slot := &recentSchemas[xxhash.Sum64(encoded)%uint64(len(recentSchemas))]
	if s := slot.Load(); s != nil && s.encoded == string(encoded) && s.identities == string(encodedIDs) && !section.Explained() {
		return s
	}
	s := &schema{positions: map[string]int{}, encoded: string(encoded), identities: string(encodedIDs)}
	r := record.Reader{Section: section}
	for i := range r.Count("columns", 9) {
		at := r.At
		field := format.Field{Name: r.Text("name"), Type: r.Type(), Role: format.Role(r.U8("role"))}
		field.Multi, field.Nullable = r.Bool("multi-value"), r.Bool("nullable")
		if value := r.Value("default", field.Type); !value.Null {
			field.Default = value
		}
		if _, taken := s.positions[field.Name]; taken || field.Role > format.DateTime {
			section.Fail(at, "column %q is named twice, or has no known role", field.Name)
		}
		s.Fields, s.positions[field.Name] = append(s.Fields, field), i
	}
	s.Fields = slices.Clip(s.Fields)
	if identities != nil {
		readIdentities(identities, &s.Schema)
	}
	slot.Store(s)
	return s
}
