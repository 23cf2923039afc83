package container

import (
	"bufio"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Writer writes the container of a segment file in one pass. Close reports the first error.
type Writer struct {
	out     *bufio.Writer
	hash    *xxhash.Digest
	size    int
	entries []entry
}

// NewWriter starts a file.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), hash: xxhash.New()}
	w.write(header())
	return w
}

func header() []byte {
	b := make([]byte, headerSize)
	copy(b, magic)
	le.PutUint32(b[headerVersion:], Version)
	return b
}

// Add writes a section and its checksums. Sections may come in any order, but each only once.
func (w *Writer) Add(id SectionID, data []byte) {
	e := entry{SectionID: id, offset: uint64(w.size), size: uint64(len(data))}
	if id.Kind.required() {
		e.flags = flagRequired
	}
	w.entries = append(w.entries, e)
	var tail []byte
	for chunk := range slices.Chunk(data, chunkSize) {
		tail = le.AppendUint32(tail, checksum(chunk))
	}
	w.write(data)
	w.write(append(tail, make([]byte, -(w.size+len(tail))&(alignment-1))...))
}

// Close ends the file, and returns its size and the hash of its content. It does not close the io.Writer.
func (w *Writer) Close() (size int64, hash uint64, err error) {
	slices.SortFunc(w.entries, func(a, b entry) int { return a.compare(b.SectionID) })
	var directory []byte
	for _, e := range w.entries {
		directory = e.appendTo(directory)
	}
	trailer := make([]byte, trailerSize)
	le.PutUint64(trailer[trailerDirectory:], uint64(w.size))
	le.PutUint32(trailer[trailerSections:], uint32(len(w.entries)))
	le.PutUint32(trailer[trailerDirectorySum:], checksum(directory))
	w.write(directory)
	hash = w.hash.Sum64()
	le.PutUint64(trailer[trailerHash:], hash)
	le.PutUint32(trailer[trailerSum:], frameChecksum(header(), trailer))
	copy(trailer[trailerMagic:], magic)
	w.write(trailer)
	return int64(w.size), hash, w.out.Flush()
}

func (w *Writer) write(b []byte) {
	_, _ = w.out.Write(b) // bufio keeps the error for Flush
	_, _ = w.hash.Write(b)
	w.size += len(b)
}
