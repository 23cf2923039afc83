package engine

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/sql"
)

// What a syntax tree takes. The planner counts its own terms once there is a tree.
const (
	bytesPerWord = 200
	bytesPerByte = 1
)

// shortText is the length below which a tree is too small to be worth counting.
const shortText = 512

// textMemory estimates what parsing a statement takes, from its names, numbers and strings.
func textMemory(text string) int {
	if len(text) < shortText {
		return 0
	}
	words := 0
	for rest := text; rest != ""; {
		n := 1
		switch c := rest[0]; {
		case inWord(c):
			for n < len(rest) && inWord(rest[n]) {
				n++
			}
			words++
		case c == '\'' || c == '"' || c == '`':
			n += lengthThrough(rest[1:], rest[:1])
			words++
		case strings.HasPrefix(rest, "--"):
			n = lengthThrough(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			n = lengthThrough(rest, "*/")
		}
		rest = rest[n:]
	}
	return words*bytesPerWord + len(text)*bytesPerByte
}

func inWord(c byte) bool {
	return c == '_' || c == '.' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= utf8.RuneSelf
}

// lengthThrough returns the length of text up to the end of the first closing, or else all of it.
func lengthThrough(text, closing string) int {
	_, after, _ := strings.Cut(text, closing)
	return len(text) - len(after)
}

// parse counts the memory of the statement's tree before it makes one, and waits for that if need be.
func (q *query) parse(d dialect.Dialect) (*sql.Statement, error) {
	if q.given != nil {
		return q.given, nil
	}
	const what = "parsing its text"
	bytes := textMemory(q.info.SQL) + textMemory(q.parameters)
	err := q.reply.memory.Add(bytes, what)
	if q.reply.memory.Crowded() {
		ctx, cancel := context.WithTimeout(q.execution.Context, q.engine.options.Timeout) // its own timeout is yet to be read
		defer cancel()
		if q.awaitMemory(ctx) {
			err = q.reply.memory.Add(bytes, what)
		}
	}
	if err != nil {
		return nil, err
	}
	defer q.reply.memory.Rewind(0)
	statement, err := sql.ParseWith(q.info.SQL, q.parameters, d)
	if err != nil {
		return nil, fault.From(err, fault.SQLParsing)
	}
	return statement, nil
}

// scanMemory estimates what a scan from another node takes once it is decoded. That node has already held its terms
// to the limit of one query, so the estimate only has to keep too many large scans from running at once.
func (e *Engine) scanMemory(encoded []byte) int {
	const expansion = 32
	return min(expansion*len(encoded), int(e.options.QueryMemory/4))
}
