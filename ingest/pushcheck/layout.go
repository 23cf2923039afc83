package pushcheck

import (
	"bytes"
	"strings"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/refusal"
)

// maxBacktrack is how many times over a body may be read in vain. Each broken line can begin an object that takes in
// many of those after it.
const maxBacktrack = 8

// checkOtherLayout deals with a line that is not one object. It may begin an object that spans lines, hold several,
// or begin an array of them. It returns where to go on.
func (r *request) checkOtherLayout(at int) (next int, err error) {
	end, broken := r.eachObject(at, func(int, int) error { return nil })
	if broken != nil {
		return r.rejectBroken(at, end, broken)
	}
	r.remove(at, end)
	return r.eachObject(at, func(from, to int) error {
		before := len(r.edited)
		r.edited = decode.AppendCompact(r.edited, vector.UnsafeText(r.body[from:to]))
		if cause := r.checkRow(r.edited[before:]); cause != nil {
			r.edited = r.edited[:before]
			return r.reject(from, cause)
		}
		r.seen++
		r.edited = append(r.edited, '\n')
		return nil
	})
}

// eachObject visits the objects from a byte on, until a line ends outside any value. It returns how far it has read.
func (r *request) eachObject(at int, visit func(from, to int) error) (end int, err error) {
	text := vector.UnsafeText(r.body)
	for at = decode.SkipSpace(text, at); ; {
		if text[at] == '[' {
			end, err = r.eachElement(at, visit)
		} else {
			end, err = r.visitObject(at, visit)
		}
		at = decode.SkipSpace(text, end)
		if err != nil || at == len(text) {
			return at, err
		}
		if blank := strings.IndexByte(text[end:at], '\n'); blank >= 0 {
			return end + blank + 1, nil
		}
	}
}

func (r *request) eachElement(at int, visit func(from, to int) error) (end int, err error) {
	text := vector.UnsafeText(r.body)
	at = decode.SkipSpace(text, at+1)
	if strings.HasPrefix(text[at:], "]") {
		return at + 1, nil
	}
	for {
		if end, err = r.visitObject(at, visit); err != nil {
			return end, err
		}
		switch at = decode.SkipSpace(text, end); {
		case strings.HasPrefix(text[at:], "]"):
			return at + 1, nil
		case !strings.HasPrefix(text[at:], ","):
			return at, &decode.SyntaxError{Offset: at, Problem: "a comma or a closing bracket should follow an array's element"}
		}
		at = decode.SkipSpace(text, at+1)
	}
}

func (r *request) visitObject(at int, visit func(from, to int) error) (end int, err error) {
	if end, err = r.json.Object(vector.UnsafeText(r.body), at); err != nil {
		return end, err
	}
	return end, visit(at, end)
}

// rejectBroken rejects what begins at one byte and stops being JSON at another, and returns where the next row can
// begin. For an object that spans lines, that is the next line which is not indented further.
func (r *request) rejectBroken(at, failedAt int, cause error) (next int, err error) {
	next = r.endOfLine(at)
	first, spans := r.body[at:next], failedAt >= next
	r.backtrack += failedAt - at
	if spans && bytes.HasPrefix(bytes.TrimSpace(first), []byte{'['}) || r.backtrack > maxBacktrack*len(r.body) {
		return 0, refusal.Invalid.Errorf("line %d: %w; nothing was stored, since the rows cannot be told apart", r.lineOf(failedAt), cause)
	}
	for spans && next < len(r.body) && continues(first, r.body[next:r.endOfLine(next)]) {
		next = r.endOfLine(next)
	}
	r.remove(at, next)
	return next, r.reject(at, cause)
}

// continues reports whether a line is laid out as a part of the object that another line began.
func continues(first, line []byte) bool {
	indent := decode.SkipSpace(vector.UnsafeText(line), 0)
	return indent == len(line) || line[indent] != '{' && line[indent] != '[' || indent > decode.SkipSpace(vector.UnsafeText(first), 0)
}
