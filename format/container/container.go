// Package container reads and writes the frame of a segment file: header, sections, checksums and directory.
// FORMAT.md is the specification.
package container

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// Version is the newest version of the file that this package reads, and the one that it writes.
const Version = 2

const (
	magic       = "GAMAYSEG"
	headerSize  = 64
	trailerSize = 64
	entrySize   = 24
	// Sections start on a cache line.
	alignment = 64
	// A checksum covers this many bytes, which is what the first read of one value has to pay for.
	chunkSize = 16 << 10

	flagRequired = 1
)

// Positions in the header and in the trailer.
const (
	headerVersion = 8

	trailerDirectory    = 0
	trailerSections     = 8
	trailerDirectorySum = 12
	trailerHash         = 16
	trailerSum          = 52
	trailerMagic        = 56
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// frameChecksum covers the header and the part of the trailer before its own place.
func frameChecksum(header, trailer []byte) uint32 {
	return crc32.Update(checksum(header[:headerSize]), castagnoli, trailer[:trailerSum])
}

func chunks(size int) int { return (size + chunkSize - 1) / chunkSize }

// SectionKind says what a section holds. The numbers are stored in files.
type SectionKind uint16

// The kinds of section. Those up to SectionNulls, and SectionNullElements, are required: rows cannot be read without
// understanding them.
const (
	SectionSegment      SectionKind = 1
	SectionSchema       SectionKind = 2
	SectionColumn       SectionKind = 3
	SectionValues       SectionKind = 4
	SectionEnds         SectionKind = 5
	SectionDictionary   SectionKind = 6
	SectionNulls        SectionKind = 7
	SectionPostings     SectionKind = 8
	SectionBloom        SectionKind = 9
	SectionRange        SectionKind = 10
	SectionStarTree     SectionKind = 11
	SectionArrival      SectionKind = 12
	SectionTextTerms    SectionKind = 13
	SectionTextPostings SectionKind = 14
	SectionJSONTerms    SectionKind = 15
	SectionJSONPostings SectionKind = 16
	SectionNullElements SectionKind = 17
	SectionStopWords    SectionKind = 18
	SectionIdentities   SectionKind = 19
	SectionPaths        SectionKind = 20
)

var sectionNames = [...]string{
	SectionSegment: "segment", SectionSchema: "schema", SectionColumn: "column", SectionValues: "values",
	SectionEnds: "ends", SectionDictionary: "dictionary", SectionNulls: "nulls", SectionPostings: "postings",
	SectionBloom: "bloom", SectionRange: "range", SectionStarTree: "star-tree", SectionArrival: "arrival",
	SectionTextTerms: "text-terms", SectionTextPostings: "text-postings",
	SectionJSONTerms: "json-terms", SectionJSONPostings: "json-postings", SectionNullElements: "null-elements",
	SectionStopWords: "stop-words", SectionIdentities: "identities", SectionPaths: "paths",
}

func (k SectionKind) known() bool    { return k >= SectionSegment && int(k) < len(sectionNames) }
func (k SectionKind) required() bool { return k <= SectionNulls || k == SectionNullElements }

// OfColumn reports whether sections of this kind belong to a column.
func (k SectionKind) OfColumn() bool {
	switch k {
	case SectionSegment, SectionSchema, SectionIdentities, SectionStarTree, SectionArrival:
		return false
	default:
		return k.known()
	}
}

func (k SectionKind) String() string {
	if !k.known() {
		return fmt.Sprintf("kind %d", uint16(k))
	}
	return sectionNames[k]
}

// SectionID names a section within its file.
type SectionID struct {
	Owner int // the number of a column or of a star-tree; 0 for kinds that occur once
	Kind  SectionKind
}

func (id SectionID) compare(other SectionID) int {
	return cmp.Or(cmp.Compare(id.Owner, other.Owner), cmp.Compare(id.Kind, other.Kind))
}

// entry is a line of the directory.
type entry struct {
	SectionID
	flags        uint16
	offset, size uint64
}

func (e entry) appendTo(dst []byte) []byte {
	dst = le.AppendUint32(dst, uint32(e.Owner))
	dst = le.AppendUint16(le.AppendUint16(dst, uint16(e.Kind)), e.flags)
	return le.AppendUint64(le.AppendUint64(dst, e.offset), e.size)
}

func parseEntry(b []byte) entry {
	id := SectionID{Owner: int(le.Uint32(b)), Kind: SectionKind(le.Uint16(b[4:]))}
	return entry{SectionID: id, flags: le.Uint16(b[6:]), offset: le.Uint64(b[8:]), size: le.Uint64(b[16:])}
}
