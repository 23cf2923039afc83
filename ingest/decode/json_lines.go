package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/gamaydb/gamay/format/vector"
)

// AsLines returns JSON objects laid out one to a line. Text whose first line is an object is taken to be so already,
// and is not read further. Otherwise it must be sound throughout: objects in any layout, or arrays of them.
func AsLines(text []byte) ([]byte, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	first, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte{'\n'})
	if len(first) == 0 || first[0] == '{' && IsJSON(vector.UnsafeText(first)) {
		return text, nil
	}
	var lines []byte
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		objects, start := make([]json.RawMessage, 1), SkipSpace(vector.UnsafeText(text), int(decoder.InputOffset()))
		var into any = &objects[0]
		if bytes.HasPrefix(text[start:], []byte{'['}) {
			into = &objects
		}
		err := decoder.Decode(into)
		if errors.Is(err, io.EOF) {
			return lines, nil
		}
		for _, object := range objects {
			if err == nil && object[0] != '{' {
				err = fmt.Errorf("%.24q is no object", []byte(object))
			}
			if err != nil {
				return nil, fmt.Errorf("from line %d on: %w", 1+bytes.Count(text[:start], []byte{'\n'}), err)
			}
			lines = append(AppendCompact(lines, vector.UnsafeText(object)), '\n')
		}
	}
}
