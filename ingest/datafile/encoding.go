package datafile

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errEncoding = errors.New("the text is not valid UTF-8: name its encoding, such as windows-1252 or utf-16le, " +
	"with --encoding (recordReader.prop.encoding)")

// toUTF8 decodes text by its byte order mark, or else by the name of its encoding. UTF-8 is passed on as it is, so that
// a bad byte is reported with its line rather than replaced.
func toUTF8(r io.Reader, name string) (io.Reader, error) {
	named, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("the encoding %q is unknown: use a name such as windows-1251 or shift_jis", name)
	}
	if named == unicode.UTF8 {
		named = encoding.Nop
	}
	return transform.NewReader(r, unicode.BOMOverride(named.NewDecoder())), nil
}
