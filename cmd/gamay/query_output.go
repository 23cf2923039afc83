package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"github.com/gamaydb/gamay/engine/output"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// printer prints the rows of one answer.
type printer interface {
	row(cells []cell) error
	// end follows the last row. Given a failure, it leaves what no reader takes for a whole answer.
	end(failure error) error
}

// print prints the rows of a reply as they arrive. It returns why they are incomplete, apart from its own errors.
func (q *querier) print(reply *queryReply) (incomplete, err error) {
	out := bufio.NewWriterSize(q.out, 64<<10)
	p := q.newPrinter(out, reply.columns())
	for {
		cells, broken := reply.nextRow()
		if cells == nil {
			incomplete = broken
			break
		}
		if err := p.row(cells); err != nil {
			return nil, err
		}
	}
	if incomplete == nil {
		incomplete = reply.failure()
	}
	if err := p.end(incomplete); err != nil {
		return nil, err
	}
	return incomplete, out.Flush()
}

func (q *querier) newPrinter(out *bufio.Writer, columns []format.Field) printer {
	switch q.format {
	case "csv":
		p := &csvPrinter{out: out, notes: q.notes, columns: columns, raw: q.rawCSV, onScreen: isTerminal(q.out)}
		p.start()
		return p
	case "json", "jsonl":
		return &jsonPrinter{out: out, columns: columns, keys: output.Keys(columns), lines: q.format == "jsonl"}
	case "parquet":
		return newParquetPrinter(out, columns)
	}
	return newTablePrinter(out, columns)
}

type csvPrinter struct {
	out, notes    io.Writer
	columns       []format.Field
	raw, onScreen bool
	guarded       int
	pending       []byte
}

func (p *csvPrinter) start() {
	if p.onScreen {
		for i := range p.columns {
			p.columns[i].Name = harmless(p.columns[i].Name)
		}
	}
	p.pending, p.guarded = output.AppendCSVHeader(nil, p.columns, p.raw)
}

func (p *csvPrinter) row(cells []cell) error {
	line, start := p.pending, len(p.pending)
	for i, c := range cells {
		if i > 0 {
			line = append(line, ',')
		}
		if !c.isNull() {
			line = p.appendCell(line, c.text(), &p.columns[i])
		}
	}
	line = output.EndCSVRow(line, start, p.columns)
	p.pending = line[:0]
	_, err := p.out.Write(line)
	return err
}

func (p *csvPrinter) appendCell(line []byte, text string, column *format.Field) []byte {
	if p.onScreen {
		text = harmless(text)
	}
	if !column.Multi && column.Type != format.String && column.Type != format.JSON && text != "" {
		return append(line, text...)
	}
	line, guarded := output.AppendCSVText(line, text, p.raw)
	if guarded {
		p.guarded++
	}
	return line
}

func (p *csvPrinter) end(failure error) error {
	if p.guarded > 0 {
		fmt.Fprintf(p.notes, "warning: %s got an apostrophe, so as not to run in a spreadsheet; "+
			"--raw-csv leaves it out, as a file that is to be loaded again needs\n", english.Plural(p.guarded, "cell", ""))
	}
	if failure != nil {
		p.pending = output.CSV.AppendFailure(p.pending, failure)
	}
	_, err := p.out.Write(p.pending)
	return err
}

// jsonPrinter writes an object for each row, in an array or as JSON lines.
type jsonPrinter struct {
	out     io.Writer
	columns []format.Field
	keys    []string
	lines   bool
	started bool
	object  []byte
}

func (p *jsonPrinter) row(cells []cell) error {
	p.object = p.object[:0]
	for i, c := range cells {
		if t := p.columns[i].Type; p.lines && (t.IsDecimal() || t == format.BigDecimal) {
			c = bytes.ReplaceAll(c, []byte(`"`), nil)
		}
		p.object = append(append(p.object, p.keys[i]...), c...)
	}
	before, after := ",\n ", "}"
	switch {
	case p.lines:
		before, after = "", "}\n"
	case !p.started:
		before, p.started = "[", true
	}
	return p.write(before, harmless(vector.UnsafeText(p.object)), after)
}

func (p *jsonPrinter) write(texts ...string) error {
	for _, text := range texts {
		if _, err := io.WriteString(p.out, text); err != nil {
			return err
		}
	}
	return nil
}

func (p *jsonPrinter) end(failure error) error {
	switch {
	case failure != nil && p.started:
		return p.write("\n", string(output.JSONLines.AppendFailure(nil, failure)))
	case failure != nil:
		return p.write(string(output.JSONLines.AppendFailure(nil, failure)))
	case p.lines:
		return nil
	case p.started:
		return p.write("]\n")
	}
	return p.write("[]\n")
}

// steers reports whether a character moves a terminal's cursor or reorders its text.
func steers(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// harmless spells out, as JSON would, the characters that steer a terminal.
func harmless(text string) string {
	if !strings.ContainsFunc(text, steers) {
		return text
	}
	var shown strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		case steers(r):
			fmt.Fprintf(&shown, `\u%04x`, r)
		default:
			shown.WriteRune(r)
		}
	}
	return shown.String()
}
