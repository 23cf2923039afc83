package report

import (
	"encoding/json"
	"encoding/xml"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSave(t *testing.T) {
	table := &Table{Name: "times", Title: "ms", Columns: []string{"a", "b"}, Plotted: 2}
	table.Add("x < 1 & y", 0.012345, 2)
	table.Add("failed", 12345.6, math.NaN())
	table.AddGeometricMean()
	dir := t.TempDir()
	if err := (&Report{Tables: []*Table{table}}).Save(dir); err != nil {
		t.Fatal(err)
	}
	read := func(name string) []byte {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		return content
	}

	if got, want := strings.Join(strings.Fields(string(read("report.txt"))), " "),
		"ms a b x < 1 & y 0.0123 2 failed 12346 - geometric mean 12.3 -"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	var decoded struct {
		Tables []struct{ Rows []struct{ Figures []any } }
	}
	if err := json.Unmarshal(read("report.json"), &decoded); err != nil || !slices.Equal(decoded.Tables[0].Rows[1].Figures, []any{12345.6, nil}) {
		t.Errorf("the JSON holds %v: %v", decoded, err)
	}
	var plot struct {
		Texts []string   `xml:"text"`
		Dots  []struct{} `xml:"circle"`
	}
	const legendDots, figureDots = 2, 4
	if err := xml.Unmarshal(read("times.svg"), &plot); err != nil || !slices.Contains(plot.Texts, "x < 1 & y") || len(plot.Dots) != legendDots+figureDots {
		t.Errorf("the plot has %d dots and the texts %q: %v", len(plot.Dots), plot.Texts, err)
	}
}
