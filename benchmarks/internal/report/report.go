// Package report holds the figures of a run, and writes them as text, JSON and plots.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Report is all that a run found.
type Report struct {
	// Setting has the command, the machine and the versions.
	Setting map[string]string `json:"setting"`
	Tables  []*Table          `json:"tables"`
	// Problems lists failed queries, and answers that differ.
	Problems []string `json:"problems"`
}

// Table is a grid of figures.
type Table struct {
	// Name is also that of the plot's file.
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	Columns []string `json:"columns"`
	Rows    []Row    `json:"rows"`
	Notes   []string `json:"notes,omitempty"`
	// Plotted is how many of the first columns are drawn. They share a unit.
	Plotted int `json:"-"`
}

// Row has a figure for each column.
type Row struct {
	Label   string   `json:"label"`
	Figures []Figure `json:"figures"`
}

// Figure is a measurement, or NaN where there is none.
type Figure float64

func (f Figure) missing() bool { return math.IsNaN(float64(f)) || math.IsInf(float64(f), 0) }

// MarshalJSON writes a missing figure as null.
func (f Figure) MarshalJSON() ([]byte, error) {
	if f.missing() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(f))
}

// String keeps three digits, or all of a whole number's.
func (f Figure) String() string {
	switch value := float64(f); {
	case f.missing():
		return "-"
	case value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 0, 64)
	default:
		return strconv.FormatFloat(value, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(value))))), 64)
	}
}

// Add appends a row.
func (t *Table) Add(label string, figures ...float64) {
	row := Row{Label: label}
	for _, figure := range figures {
		row.Figures = append(row.Figures, Figure(figure))
	}
	t.Rows = append(t.Rows, row)
}

// AddGeometricMean appends the mean of each column. One that lacks a figure has none, as leaving a query out would flatter it.
func (t *Table) AddGeometricMean() {
	means := make([]float64, len(t.Columns))
	for i := range means {
		for _, row := range t.Rows {
			means[i] += math.Log(float64(row.Figures[i]))
		}
		means[i] = math.Exp(means[i] / float64(len(t.Rows)))
	}
	t.Add("geometric mean", means...)
}

// Note adds a line under the table.
func (t *Table) Note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// Print writes the table as aligned text.
func (t *Table) Print(w io.Writer) {
	lines := [][]string{append([]string{""}, t.Columns...)}
	for _, row := range t.Rows {
		line := []string{row.Label}
		for _, figure := range row.Figures {
			line = append(line, figure.String())
		}
		lines = append(lines, line)
	}
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	fmt.Fprintf(w, "\n%s\n", t.Title)
	for _, line := range lines {
		fmt.Fprintf(w, "%-*s", widths[0], line[0])
		for i, cell := range line[1:] {
			fmt.Fprintf(w, "%*s", widths[i+1]+3, cell)
		}
		fmt.Fprintln(w)
	}
	for _, note := range t.Notes {
		fmt.Fprintln(w, note)
	}
}

// Save writes report.txt, report.json and a plot of each table into dir.
func (r *Report) Save(dir string) error {
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err := errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	var text strings.Builder
	files := map[string]string{"report.json": string(encoded) + "\n"}
	for _, table := range r.Tables {
		table.Print(&text)
		if plot := table.plot(); plot != "" {
			files[table.Name+".svg"] = plot
		}
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(&text, "\nPROBLEM: %s\n", problem)
	}
	files["report.txt"] = text.String()
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return err
}
