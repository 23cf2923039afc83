package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/rivo/uniseg"
)

func (q *querier) print(table *resultTable) error {
	out := bufio.NewWriter(q.out) // it holds on to a failed write until Flush
	switch q.format {
	case "csv":
		q.printCSV(out, table)
	case "json":
		printJSON(out, table)
	default:
		printAligned(out, table)
	}
	return out.Flush()
}

func (r *queryReply) summary() string {
	return fmt.Sprintf("%s in %d ms; scanned %s of %s", english.Plural(len(r.ResultTable.Rows), "row", ""),
		r.TimeUsedMs, humanize.Comma(r.NumDocsScanned), humanize.Comma(r.TotalDocs))
}

func (t *resultTable) isNumeric(column int) bool {
	return slices.Contains([]string{"INT", "LONG", "FLOAT", "DOUBLE", "BIG_DECIMAL"}, t.DataSchema.ColumnDataTypes[column])
}

// texts returns the header and then the rows. Strings lose their quotes, and arrays stay JSON.
func (t *resultTable) texts(null string) [][]string {
	lines := [][]string{slices.Clone(t.DataSchema.ColumnNames)}
	for _, row := range t.Rows {
		line := make([]string, len(row))
		for i, cell := range row {
			if string(cell) == "null" {
				line[i] = null
			} else if cell[0] != '"' || json.Unmarshal(cell, &line[i]) != nil {
				line[i] = string(cell)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func printAligned(out io.Writer, table *resultTable) {
	lines := table.texts("NULL")
	widths := make([]int, len(lines[0]))
	for n, line := range lines {
		for i := range line {
			if n > 0 && table.isNumeric(i) {
				line[i] = withoutExponent(line[i])
			}
			line[i] = harmless(line[i])
			widths[i] = max(widths[i], uniseg.StringWidth(line[i]))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("─", width)
	}
	for _, line := range slices.Insert(lines, 1, rule) {
		for i, cell := range line {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if table.isNumeric(i) {
				line[i] = padding + cell
			} else if i < len(line)-1 {
				line[i] = cell + padding
			}
		}
		fmt.Fprintln(out, strings.Join(line, "  "))
	}
}

// withoutExponent rewrites a number such as 1.25E7, the server's spelling from ten million on, unless it would be long.
func withoutExponent(number string) string {
	if f, err := strconv.ParseFloat(number, 64); err == nil && strings.Contains(number, "E") && math.Abs(f) >= 1e-9 && math.Abs(f) < 1e16 {
		number = strconv.FormatFloat(f, 'f', -1, 64)
		if !strings.Contains(number, ".") {
			number += ".0"
		}
	}
	return number
}

// formula matches where a spreadsheet would see one begin. Some split a line at semicolons or tabs whatever its quotes say.
var formula = regexp.MustCompile(`(^|[;\t\r\n])([ "]*[=+\-@＝＋－＠])`)

func (q *querier) printCSV(out *bufio.Writer, table *resultTable) {
	lines, defused, onScreen := table.texts(""), 0, isTerminal(q.out)
	for n, line := range lines {
		for i := range line {
			if text := n == 0 || !table.isNumeric(i); text && !q.rawCSV && formula.MatchString(line[i]) {
				line[i] = formula.ReplaceAllString(line[i], "$1'$2")
				defused++
			}
			if onScreen {
				line[i] = harmless(line[i])
			}
		}
	}
	writer := csv.NewWriter(out) // it writes straight into a bufio.Writer
	for _, line := range lines {
		if len(line) == 1 && line[0] == "" {
			fmt.Fprintln(out, `""`) // readers skip an empty line
		} else {
			_ = writer.Write(line) // the caller's Flush reports a failure
		}
	}
	if defused > 0 {
		fmt.Fprintf(q.notes, "warning: %s got an apostrophe, so as not to run in a spreadsheet; --raw-csv leaves it out\n",
			english.Plural(defused, "cell", ""))
	}
}

// printJSON writes an array with an object for each row. A name that repeats gets a number.
func printJSON(out io.Writer, table *resultTable) {
	var keys []string
	for _, name := range table.DataSchema.ColumnNames {
		key, _ := json.Marshal(name)
		for n := 2; slices.Contains(keys, string(key)); n++ {
			key, _ = json.Marshal(name + "_" + strconv.Itoa(n))
		}
		keys = append(keys, string(key))
	}
	fmt.Fprint(out, "[")
	members := make([]string, len(keys))
	for n, row := range table.Rows {
		for i, cell := range row {
			members[i] = keys[i] + ":" + string(cell)
		}
		if n > 0 {
			fmt.Fprint(out, ",\n ")
		}
		fmt.Fprintf(out, "{%s}", harmless(strings.Join(members, ",")))
	}
	fmt.Fprintln(out, "]")
}

// harmless spells out, as JSON would, the characters that move a terminal's cursor or reorder its text.
func harmless(text string) string {
	steers := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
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
