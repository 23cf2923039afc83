// Package pushcheck checks the rows of a push before they are acknowledged, and lays them out one to a line.
package pushcheck

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

const (
	maxListed = 1000 // bad rows in one reply
	maxText   = 256  // bytes of a value that is shown

	// Rows that are decoded only to be checked have their batch emptied while it is still in the cache.
	batchBytes = 32 << 10
)

// A BadRow is a row of a request that cannot be stored.
type BadRow struct {
	// Line is where it begins, and Row is its place among the request's rows. Both count from 1.
	Line   int     `json:"line"`
	Row    int     `json:"row"`
	Column string  `json:"column,omitempty"`
	Value  *string `json:"value,omitempty"`
	Reason string  `json:"reason"`
}

func (b *BadRow) Error() string {
	place := fmt.Sprintf("line %d", b.Line)
	if b.Row > b.Line {
		place += fmt.Sprintf(", row %d", b.Row)
	}
	if b.Column != "" {
		place += ", column " + b.Column
	}
	if b.Value != nil {
		place += fmt.Sprintf(", value %q", *b.Value)
	}
	return place + ": " + b.Reason
}

// Checked is a request whose bad rows have been taken out.
type Checked struct {
	// Lines holds the good rows. It is part of the body unless rows had to be left out or laid out anew.
	Lines []byte
	// Bad lists the first of the BadRows that were left out.
	Bad     []BadRow
	BadRows int
	// Time is the timestamp that the messages were checked with. They must be stored with it, since rows may depend on it.
	Time time.Time

	rows *handed // nil unless they can be handed over
}

// Options say how one request is checked.
type Options struct {
	// MaxErrors is how many bad rows are left out before the request is refused. Below zero, there is no limit.
	MaxErrors int64
	// Handoff, if set, is what the result will be added to.
	Handoff *Handoff
	// MaxMessageBytes is set if the rows go on to a stream, which takes none that is larger.
	MaxMessageBytes int
	// Admit, if set, has the last word on a message and its rows, which are those of batch from first on.
	Admit func(message []byte, batch vector.Batch, first int) error
}

// A Checker checks requests against one schema and config. It serves one goroutine at a time.
type Checker struct {
	pipeline *pipeline.Stream
	checks   *pipeline.Checks
	columns  *format.Schema
	batch    vector.Batch
	key      []int // the columns of the primary key
	keyed    bool
	offset   stream.Offset // stands in for those that the messages will have
	filled   int           // the bytes of the messages in batch
	json     *decode.JSON  // finds the ends of objects; nil if the messages are not JSON
}

// New returns a checker for a realtime table whose variables have been expanded.
func New(schema *config.Schema, table *config.Table) (*Checker, error) {
	rows, err := pipeline.NewStream(schema, table, 0)
	if err != nil {
		return nil, err
	}
	c := &Checker{pipeline: rows, checks: pipeline.NewChecks(schema, table), columns: table.Columns(schema)}
	c.batch = vector.NewBatch(c.columns)
	c.keyed = table.Keyed()
	if table.Pushed() { // whose offsets have two parts, and so fit no column of numbers
		c.offset = stream.Offset2(uint64(time.Now().UnixMilli()), 0)
	}
	for _, name := range schema.PrimaryKey {
		if schema.Field(name) != nil && !schema.Field(name).Multi {
			c.key = append(c.key, c.columns.Index(name))
		}
	}
	if encoding := table.Stream.Decoder.Encoding; encoding == config.JSON || encoding == config.Debezium {
		c.json = decode.NewJSON(new(decode.Record), "")
	}
	return c, nil
}

// Check decodes each row of a body as the table's consumer will. A body of lines is read once, and is not copied.
func (c *Checker) Check(ctx context.Context, body []byte, options Options) (Checked, error) {
	r := request{Checker: c, Options: options, ctx: ctx, body: bytes.TrimPrefix(body, []byte("\ufeff"))}
	r.Time = time.Now()
	r.message.Offset, r.message.Timestamp = c.offset, r.Time.UnixMilli()
	r.keeping = r.Handoff != nil && len(body) <= maxHandedBytes && !c.pipeline.ReadsEnvelope()
	c.empty()
	c.pipeline.TakeCounts()
	for at := 0; at < len(r.body); {
		next, err := r.checkLine(at)
		if err != nil {
			return Checked{}, err
		}
		at = next
	}
	r.Lines = r.body[r.copied:]
	if len(r.edited) > 0 {
		r.Lines = append(r.edited, r.Lines...)
	}
	r.rows = r.handOver()
	return r.Checked, nil
}

func (c *Checker) empty() {
	c.batch.Reset()
	c.filled = 0
}

// request is the state of one call of Check.
type request struct {
	*Checker
	Options
	Checked
	ctx     context.Context
	body    []byte
	message stream.Message
	lastKey []byte

	keeping   bool   // batch has one row for each message so far
	seen      int    // rows, good or bad
	edited    []byte // what has become of body[:copied]
	copied    int
	lineEnds  int // in body[:counted]
	counted   int
	backtrack int // the bytes that were read in vain, looking for the end of an object
}

func (r *request) endOfLine(at int) int {
	length := bytes.IndexByte(r.body[at:], '\n')
	if length < 0 {
		return len(r.body)
	}
	return at + length + 1
}

// checkLine deals with the line that begins at a byte, and returns where to go on.
func (r *request) checkLine(at int) (next int, err error) {
	end := r.endOfLine(at)
	line := bytes.TrimSpace(r.body[at:end])
	if len(line) == 0 {
		return end, nil
	}
	cause := r.checkRow(line)
	if cause == nil {
		r.seen++
		return end, nil
	}
	if _, unparsed := errors.AsType[*decode.SyntaxError](cause); unparsed && r.json != nil {
		return r.checkOtherLayout(at)
	}
	r.remove(at, end)
	return end, r.reject(at, cause)
}

func (r *request) checkRow(message []byte) error {
	r.keeping = r.keeping && r.batch.Len() == r.seen && r.seen*len(r.batch) < maxHandedValues
	if r.filled > batchBytes && !r.keeping {
		r.empty()
	}
	r.filled += len(message)
	r.message.Value = message
	first := r.batch.Len()
	err := r.pipeline.Append(r.ctx, r.batch, &r.message)
	if err == nil {
		err = r.checks.Apply(r.batch, first)
	}
	if err == nil && r.MaxMessageBytes != 0 {
		err = r.checkSendable(message, first)
	}
	if err == nil && r.Admit != nil {
		err = r.Admit(message, r.batch, first)
	}
	return err
}

// remove leaves a part of the body out of the result.
func (r *request) remove(from, to int) {
	if r.edited == nil { // growing by steps would take twice the memory
		r.edited = make([]byte, 0, len(r.body)+1)
	}
	r.edited, r.copied = append(r.edited, r.body[r.copied:from]...), to
}

// reject lists the row that begins at a byte. It returns an error if the request cannot go on.
func (r *request) reject(at int, cause error) error {
	if errors.Is(cause, pipeline.ErrUnavailable) || r.ctx.Err() != nil {
		return refusal.Unavailable.Errorf("nothing was stored, since the rows cannot be checked: %w", errors.Join(cause, r.ctx.Err()))
	}
	r.seen++
	r.BadRows++
	switch {
	case r.MaxErrors == 0:
		return refusal.Invalid.Errorf("%w; nothing was stored (pass maxErrors=-1 to leave out bad rows)", r.describe(at, cause))
	case r.MaxErrors > 0 && int64(r.BadRows) > r.MaxErrors:
		return refusal.Invalid.Errorf("%w; nothing was stored, since more than %d rows are bad", r.describe(at, cause), r.MaxErrors)
	case len(r.Bad) < maxListed:
		r.Bad = append(r.Bad, *r.describe(at, cause))
	}
	return nil
}

// describe must be called in the order of the body, and before the next row is decoded.
func (r *request) describe(at int, cause error) *BadRow {
	bad := &BadRow{Line: r.lineOf(at), Row: r.seen, Reason: cause.Error()}
	if column, ok := errors.AsType[*pipeline.ColumnError](cause); ok {
		bad.Column, bad.Reason = column.Column, column.Err.Error()
		if value, given := r.pipeline.Value(column.Column); given {
			bad.Value = new(strings.Clone(strings.ToValidUTF8(value[:min(len(value), maxText)], "\uFFFD")))
		}
	}
	return bad
}

func (r *request) lineOf(at int) int {
	r.lineEnds, r.counted = r.lineEnds+bytes.Count(r.body[r.counted:at], []byte{'\n'}), at
	return r.lineEnds + 1
}
