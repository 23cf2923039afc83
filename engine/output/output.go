// Package output encodes the rows of an answer, a piece at a time, as Pinot's JSON, CSV, JSON lines or an Arrow stream.
package output

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Format is a way to encode rows.
type Format uint8

// The formats.
const (
	JSON Format = iota
	CSV
	JSONLines
	Arrow
)

var (
	names      = []string{JSON: "json", CSV: "csv", JSONLines: "jsonl", Arrow: "arrow"}
	mediaTypes = []string{JSON: "application/json", CSV: "text/csv", JSONLines: "application/x-ndjson", Arrow: "application/vnd.apache.arrow.stream"}
)

// ParseFormat returns the format that has a name.
func ParseFormat(name string) (Format, error) {
	i := slices.Index(names, strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("there is no format %q", name)
	}
	return Format(i), nil
}

// FormatOf returns the format that has a media type.
func FormatOf(mediaType string) (f Format, known bool) {
	i := slices.IndexFunc(mediaTypes, func(known string) bool { return strings.EqualFold(known, mediaType) })
	return Format(max(i, 0)), i >= 0
}

// ContentType returns the value of the HTTP header.
func (f Format) ContentType() string {
	if f == CSV {
		return "text/csv; charset=utf-8"
	}
	return mediaTypes[f]
}

// Table describes the rows of an answer.
type Table struct {
	Columns []format.Field
	// Labels, unless it is nil, has the types that Pinot's JSON gives in place of those of Columns.
	Labels []format.Field
	// Zone is the one in which instants are shown, or nil for UTC.
	Zone    *time.Location
	Dialect dialect.Dialect
}

// Encoder encodes one answer. After AppendHead, several goroutines may call AppendRows at once.
type Encoder struct {
	Format Format
	// Lossless has Pinot's JSON give exact types, and instants with their offset.
	Lossless bool
	// RawCSV leaves text as it is, even where a spreadsheet would run it as a formula.
	RawCSV bool

	table Table
	keys  []string // of JSON lines
}

// AppendHead starts an answer.
func (e *Encoder) AppendHead(dst []byte, table Table) []byte {
	e.table = table
	switch e.Format {
	case CSV:
		dst, _ = AppendCSVHeader(dst, table.Columns, e.RawCSV)
		return dst
	case JSONLines:
		e.keys = Keys(table.Columns)
		return dst
	case Arrow:
		return e.appendArrowSchema(dst)
	}
	return e.appendJSONHead(dst)
}

// PieceBytes is the length from which AppendRows stops.
const PieceBytes = 64 << 10

// AppendRows appends at least one row from a given one on, and returns the first that is left. In Pinot's JSON each row
// comes after a comma, which First drops.
func (e *Encoder) AppendRows(dst []byte, rows vector.Batch, row int) (_ []byte, next int) {
	if e.Format == Arrow {
		return appendArrowBatch(dst, rows, row)
	}
	for end, full := rows.Len(), len(dst)+PieceBytes; row < end && len(dst) < full; row++ {
		switch e.Format {
		case CSV:
			dst = e.appendCSVRow(dst, rows, row)
		case JSONLines:
			dst = e.appendJSONLine(dst, rows, row)
		default:
			dst = e.appendJSONRow(dst, rows, row)
		}
	}
	return dst, row
}

// First returns a piece from AppendRows as it has to be if it follows the head.
func (e *Encoder) First(piece []byte) []byte {
	if e.Format == JSON {
		return piece[1:]
	}
	return piece
}

// AppendEnd follows the last row. Pinot's JSON then still lacks the members of the reply that come after its table.
func (e *Encoder) AppendEnd(dst []byte) []byte {
	switch e.Format {
	case JSON:
		return append(dst, "]},"...)
	case Arrow:
		return appendArrowPrefix(dst, 0)
	}
	return dst
}

// AppendFailure takes the place of AppendEnd in a format that has no place for exceptions. It breaks the format's
// syntax, so that not even a saved copy can be read as a whole answer, and leaves the cause there for a person to find.
func (f Format) AppendFailure(dst []byte, cause error) []byte {
	// The cause may quote a value, so nothing in it may close a quote or begin a cell.
	quoted := strconv.QuoteToASCII(cause.Error())
	message := "error: the answer is incomplete: " + strings.NewReplacer(`\"`, "'", ",", "", ";", "").Replace(quoted[1:len(quoted)-1]) + "\n"
	switch f {
	case CSV:
		dst = append(dst, '"')
	case Arrow:
		dst = appendArrowPrefix(dst, len(message)+8)
	}
	return append(dst, message...)
}

// appendText spells a value of a column, which is not null.
func (e *Encoder) appendText(dst []byte, column int, v format.Value) []byte {
	zone := e.table.Zone
	if zone == nil || zone == time.UTC || !expr.IsInstant(v.Type, e.table.Columns[column].TimeFormat) {
		return expr.AppendText(dst, v)
	}
	local, toWall := v.Time().In(zone), func(ms int64) int64 { return timefmt.ToWall(ms, zone) }
	if v.Type == format.TimestampMicros {
		v.Int = timefmt.InMicros(v.Int, toWall)
	} else {
		v.Int = toWall(v.Int)
	}
	dst = expr.AppendText(dst, v)
	if e.Format == JSON && !e.Lossless {
		return dst
	}
	if _, seconds := local.Zone(); seconds%60 != 0 {
		return local.AppendFormat(dst, "-07:00:00")
	}
	return local.AppendFormat(dst, "-07:00")
}
