package datafile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const encodingRemedy = "name its encoding with --encoding (recordReader.prop.encoding)"

var byteOrderMarks = []struct {
	mark     string
	encoding encoding.Encoding // nil for UTF-8
}{
	{"\xef\xbb\xbf", nil},
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// toUTF8 returns the text of r without a byte order mark. If it was UTF-8 already, it has not been validated.
func (f *File) toUTF8(r *bufio.Reader) (io.Reader, error) {
	for _, bom := range byteOrderMarks {
		if startsWith(r, bom.mark) {
			_, err := r.Discard(len(bom.mark))
			return transcode(r, bom.encoding), err
		}
	}
	if f.options.Encoding != "" {
		named, err := htmlindex.Get(f.options.Encoding)
		if err != nil {
			return nil, fmt.Errorf("the encoding %q is unknown: use a name such as windows-1251 or shift_jis", f.options.Encoding)
		}
		return transcode(r, named), nil
	}
	head, _ := r.Peek(64)
	for position, order := range []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
		if mostlyZeroAt(head, position) {
			return transcode(r, unicode.UTF16(order, unicode.IgnoreBOM)), nil
		}
	}
	return &undecided{file: f, r: r}, nil
}

func transcode(r io.Reader, from encoding.Encoding) io.Reader {
	if from == nil || from == unicode.UTF8 {
		return r
	}
	return from.NewDecoder().Reader(r)
}

// mostlyZeroAt reports whether most pairs of bytes have a zero at this position and only there, as ASCII in UTF-16 does.
func mostlyZeroAt(head []byte, position int) bool {
	zeros := 0
	for i := 0; i+1 < len(head); i += 2 {
		if head[i+position] == 0 && head[i+1-position] != 0 {
			zeros++
		}
	}
	return zeros > len(head)/4
}

// undecided passes ASCII on, and chooses an encoding when it meets the first byte that is not, however late that is.
type undecided struct {
	file    *File
	r       io.Reader
	decided bool
}

func (u *undecided) Read(p []byte) (int, error) {
	n, err := u.r.Read(p)
	if u.decided || err != nil && !errors.Is(err, io.EOF) || asciiPrefix(p[:n]) == n {
		return n, err
	}
	const lookahead = 64 << 10
	sample := append(slices.Clone(p[:n]), make([]byte, lookahead)...)
	more, ended, err := fill(u.r, sample[n:])
	if err != nil {
		return 0, err
	}
	sample = sample[:n+more]
	u.r, u.decided = io.MultiReader(bytes.NewReader(sample), u.r), true
	switch {
	case mostlyUTF8(sample, ended):
	case looksWestern(sample):
		u.file.note("it is not UTF-8, and is read as Windows-1252; if letters come out wrong, %s", encodingRemedy)
		u.r = transcode(u.r, charmap.Windows1252)
	default:
		u.r = failing{fmt.Errorf("it is not text in UTF-8, UTF-16 or Windows-1252: %s", encodingRemedy)}
	}
	return u.r.Read(p)
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

func asciiPrefix(b []byte) (n int) {
	for n+8 <= len(b) && binary.LittleEndian.Uint64(b[n:])&0x8080808080808080 == 0 {
		n += 8
	}
	for n < len(b) && b[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// mostlyUTF8 tells UTF-8 with a few damaged bytes, whose records will be rejected, from another encoding.
func mostlyUTF8(b []byte, whole bool) bool {
	good, bad := 0, 0
	for b = b[asciiPrefix(b):]; len(b) > 0 && (whole || utf8.FullRune(b)); b = b[asciiPrefix(b):] {
		_, size := utf8.DecodeRune(b)
		b = b[size:]
		if size > 1 {
			good++
		} else {
			bad++
		}
	}
	return good >= 2*bad
}

// looksWestern reports whether bytes beyond ASCII stand alone or in pairs, as accented letters do. In Cyrillic, Greek
// and East Asian encodings they make up whole words.
func looksWestern(b []byte) bool {
	alone, crowded := 0, 0
	for b = b[asciiPrefix(b):]; len(b) > 0; b = b[asciiPrefix(b):] {
		run := 0
		for ; run < len(b) && b[run] >= utf8.RuneSelf; run++ {
			if charmap.Windows1252.DecodeByte(b[run]) == utf8.RuneError {
				return false
			}
		}
		b = b[run:]
		if run <= 2 {
			alone++
		} else {
			crowded += run
		}
	}
	return crowded*4 < alone
}
