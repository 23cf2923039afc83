package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/gamaydb/gamay/format"
)

// A table is printed in pages of at most so many rows and about so many bytes. Its columns are as wide as they have
// had to be so far.
const pageRows, pageBytes = 1000, 4 << 20

type tablePrinter struct {
	out     io.Writer
	columns []format.Field
	widths  []int
	page    [][]string
	bytes   int
	headed  bool
	// depths holds how far each operator is indented, by its id, if the table is a plan.
	depths map[string]int
}

func newTablePrinter(out io.Writer, columns []format.Field) *tablePrinter {
	p := &tablePrinter{out: out, columns: columns, widths: make([]int, len(columns))}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = harmless(column.Name)
	}
	if len(names) >= 3 && slices.Equal(names[:3], []string{"Operator", "Operator_Id", "Parent_Id"}) {
		p.depths = map[string]int{}
	}
	p.add(names)
	return p
}

func (p *tablePrinter) isNumeric(column int) bool {
	return !p.columns[column].Multi && p.columns[column].Type.Numeric()
}

func (p *tablePrinter) add(line []string) {
	for i, text := range line {
		p.widths[i], p.bytes = max(p.widths[i], uniseg.StringWidth(text)), p.bytes+len(text)
	}
	p.page = append(p.page, line)
}

func (p *tablePrinter) row(cells []cell) error {
	line := make([]string, len(cells))
	for i, c := range cells {
		line[i] = harmless(strings.Clone(c.text()))
		if c.isNull() {
			line[i] = "NULL"
		} else if p.isNumeric(i) {
			line[i] = withoutExponent(line[i])
		}
	}
	if p.depths != nil && line[1] != "-1" && len(p.depths) < pageRows {
		depth := p.depths[line[2]]
		line[0], p.depths[line[1]] = strings.Repeat("  ", depth)+line[0], depth+1
	}
	p.add(line)
	if len(p.page) < pageRows && p.bytes < pageBytes {
		return nil
	}
	return p.flush()
}

func (p *tablePrinter) end(error) error { return p.flush() }

func (p *tablePrinter) flush() error {
	if !p.headed {
		rule := make([]string, len(p.widths))
		for i, width := range p.widths {
			rule[i] = strings.Repeat("─", width)
		}
		p.page, p.headed = slices.Insert(p.page, 1, rule), true
	}
	for _, line := range p.page {
		padded := make([]string, len(line))
		for i, text := range line {
			padding := strings.Repeat(" ", p.widths[i]-uniseg.StringWidth(text))
			switch {
			case p.isNumeric(i):
				text = padding + text
			case i < len(line)-1:
				text += padding
			}
			padded[i] = text
		}
		if _, err := fmt.Fprintln(p.out, strings.Join(padded, "  ")); err != nil {
			return err
		}
	}
	p.page, p.bytes = p.page[:0], 0
	return nil
}

// withoutExponent rewrites a number such as 1.25E7, the server's spelling from ten million on, unless it would be long.
func withoutExponent(number string) string {
	f, err := strconv.ParseFloat(number, 64)
	if err != nil || !strings.Contains(number, "E") || math.Abs(f) < 1e-9 || math.Abs(f) >= 1e16 {
		return number
	}
	number = strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(number, ".") {
		number += ".0"
	}
	return number
}
