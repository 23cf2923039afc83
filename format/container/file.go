package container

import (
	"errors"
	"fmt"
	"iter"
	"sort"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/mmap"
)

// File reads the container of a segment file in place.
//
// Reads do not return errors: they unwind to Guard, inside which every other method must be called.
// At least 64 readable bytes follow every section, for vector loads to overrun into.
type File struct {
	// Name and Data are the file's name, for errors, and its bytes.
	Name string
	Data []byte
	// ColumnName, if set, names the owners of sections in errors.
	ColumnName func(column int) string
	// Explain, if set, is told what each stretch of bytes means as it is parsed.
	Explain func(offset, size int, meaning string)

	directory []byte
	sections  []atomic.Pointer[Section] // by position in the directory; opened on first use
	hash      uint64
}

// Guard runs read on this goroutine and returns a *format.DamageError if bad bytes or a fault cut it short.
func (f *File) Guard(read func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *format.DamageError:
			err = cause
		default:
			panic(cause)
		}
	}()
	if err := mmap.Guard(f.Data, read); err != nil {
		return f.faultError(err)
	}
	return nil
}

var errFault = errors.New("the bytes cannot be read: the file has shrunk or its disk has failed")

// faultError looks only at sections that are open, since the directory may be unreadable too.
func (f *File) faultError(err error) error {
	fault, _ := errors.AsType[*mmap.FaultError](err)
	damage := &format.DamageError{File: f.Name, Section: "directory", Offset: fault.Offset, Err: errFault}
	if fault.Offset < headerSize {
		damage.Section = "header"
	} else if fault.Offset >= int64(len(f.Data)-trailerSize) {
		damage.Section = "trailer"
	}
	nearest := -1
	for i := range f.sections {
		s := f.sections[i].Load()
		if s != nil && s.offset > nearest && int64(s.offset) <= fault.Offset && fault.Offset < int64(s.end()+alignment) {
			nearest, damage.Section = s.offset, s.Name()
		}
	}
	return damage
}

func (f *File) fail(section string, offset int, why string, args ...any) {
	panic(&format.DamageError{File: f.Name, Section: section, Offset: int64(offset), Err: fmt.Errorf(why, args...)})
}

// Open checks the header, the trailer and the directory. It comes before any other read.
func (f *File) Open() {
	f.checkHeader()
	at := len(f.Data) - trailerSize
	if at < headerSize || string(f.Data[at+trailerMagic:]) != magic {
		f.fail("trailer", max(at, 0), "no trailer: the file is truncated")
	}
	trailer := f.Data[at:]
	if frameChecksum(f.Data, trailer) != le.Uint32(trailer[trailerSum:]) {
		f.fail("trailer", at, "the header or the trailer does not match its checksum")
	}
	count := int(le.Uint32(trailer[trailerSections:]))
	start := at - count*entrySize
	if start < headerSize || uint64(start) != le.Uint64(trailer[trailerDirectory:]) {
		f.fail("trailer", at, "the directory is not where the trailer says: bytes are missing or were added")
	}
	if checksum(f.Data[start:at]) != le.Uint32(trailer[trailerDirectorySum:]) {
		f.fail("directory", start, "checksum mismatch")
	}
	f.directory, f.hash = f.Data[start:at], le.Uint64(trailer[trailerHash:])
	f.sections = make([]atomic.Pointer[Section], count)
	f.checkDirectory(start)
}

func (f *File) checkHeader() {
	if len(f.Data) < headerSize {
		f.fail("header", len(f.Data), "the file is truncated, or not a segment file")
	}
	if string(f.Data[:len(magic)]) != magic {
		f.fail("header", 0, "not a segment file")
	}
	switch version := le.Uint32(f.Data[headerVersion:]); {
	case version > Version && f.framedAsOurs():
		f.fail("header", headerVersion, "the header does not match its checksum")
	case version > Version:
		f.fail("header", headerVersion, "version %d was %w; this one reads up to version %d", version, format.ErrTooNew, Version)
	case version == 0:
		f.fail("header", headerVersion, "there is no version 0")
	}
}

// framedAsOurs reports whether the frame's checksum is that of a header of this version. It tells a damaged version
// number, which a fresh copy mends, from a newer file, which must be left alone.
func (f *File) framedAsOurs() bool {
	trailer := f.Data[len(f.Data)-trailerSize:]
	return frameChecksum(header(), trailer) == le.Uint32(trailer[trailerSum:])
}

func (f *File) checkDirectory(start int) {
	limit := uint64(start)
	previous := SectionID{Owner: -1}
	for i := range f.sections {
		e, at := f.entry(i), start+i*entrySize
		switch {
		case e.compare(previous) <= 0:
			f.fail("directory", at, "entries are out of order")
		case e.offset%alignment != 0 || e.offset < headerSize || e.offset > limit || e.size > limit,
			e.offset+e.size+uint64(4*chunks(int(e.size))) > limit:
			f.fail("directory", at, "a section of %d bytes cannot start at offset %d", e.size, e.offset)
		case e.flags&flagRequired != 0 && !e.Kind.known():
			f.fail("directory", at, "a required section of %v was %w", e.Kind, format.ErrTooNew)
		}
		previous = e.SectionID
	}
}

func (f *File) entry(i int) entry { return parseEntry(f.directory[i*entrySize:]) }

// Hash returns the hash of the file's content, as the trailer records it.
func (f *File) Hash() uint64 { return f.hash }

// Find returns a section, or nil if the file has none such.
func (f *File) Find(owner int, kind SectionKind) *Section {
	id := SectionID{Owner: owner, Kind: kind}
	i, found := sort.Find(len(f.sections), func(i int) int { return id.compare(f.entry(i).SectionID) })
	if !found {
		return nil
	}
	return f.section(i)
}

// Require is Find for a section whose absence is damage.
func (f *File) Require(owner int, kind SectionKind) *Section {
	s := f.Find(owner, kind)
	if s == nil {
		missing := Section{SectionID: SectionID{Owner: owner, Kind: kind}, file: f}
		f.fail("directory", len(f.Data)-trailerSize-len(f.directory), "section %s is missing", missing.Name())
	}
	return s
}

// Sections returns every section, in the order of the directory.
func (f *File) Sections() []*Section {
	all := make([]*Section, len(f.sections))
	for i := range all {
		all[i] = f.section(i)
	}
	return all
}

// Sizes yields the size of every section, without opening any.
func (f *File) Sizes() iter.Seq2[SectionID, int] {
	return func(yield func(SectionID, int) bool) {
		for i := range f.sections {
			if e := f.entry(i); !yield(e.SectionID, int(e.size)) {
				return
			}
		}
	}
}

func (f *File) section(i int) *Section {
	if f.sections[i].Load() == nil {
		f.sections[i].CompareAndSwap(nil, newSection(f, f.entry(i)))
	}
	return f.sections[i].Load()
}

// Verify checks every checksum that has not been checked yet, and the hash, which also covers the padding.
func (f *File) Verify() {
	for _, s := range f.Sections() {
		s.Bytes(0, s.Len())
	}
	at := len(f.Data) - trailerSize
	if xxhash.Sum64(f.Data[:at]) != f.hash {
		f.fail("trailer", at+trailerHash, "the content does not match its hash")
	}
	if f.Explain != nil {
		f.explainContainer(at)
	}
}

func (f *File) explainContainer(trailer int) {
	start := trailer - len(f.directory)
	f.Explain(0, len(magic), "header: magic")
	f.Explain(headerVersion, 4, fmt.Sprint("version: ", le.Uint32(f.Data[headerVersion:])))
	for i, s := range f.Sections() {
		f.Explain(s.offset, 0, "section "+s.Name())
		f.Explain(s.offset+s.Len(), 4*chunks(s.Len()), "checksums")
		f.Explain(start+i*entrySize, entrySize, fmt.Sprintf("%s: %d bytes at %#x", s.Name(), s.Len(), s.offset))
	}
	f.Explain(start, 0, "directory")
	f.Explain(trailer, 0, "trailer")
	f.Explain(trailer+trailerDirectory, 8, fmt.Sprintf("directory at %#x", start))
	f.Explain(trailer+trailerSections, 4, fmt.Sprint("sections: ", len(f.sections)))
	f.Explain(trailer+trailerDirectorySum, 4, "directory checksum")
	f.Explain(trailer+trailerHash, 8, "content hash")
	f.Explain(trailer+trailerSum, 4, "frame checksum")
	f.Explain(trailer+trailerMagic, len(magic), "magic")
}
