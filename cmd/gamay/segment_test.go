package main

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
)

func sampleSegment(t *testing.T) string {
	schema := &format.Schema{Fields: []format.Field{
		{Name: "city", Type: format.String, Nullable: true},
		{Name: "at", Type: format.Timestamp},
		{Name: "fare", Type: format.Float, Role: format.Metric},
		{Name: "stops", Type: format.Int, Multi: true},
		{Name: "key", Type: format.Bytes},
	}}
	w := index.NewWriter(schema, index.Options{TimeColumn: "at", Columns: map[string]index.ColumnOptions{"city": {Inverted: true}}})
	noon := time.Date(2025, 6, 1, 12, 0, 0, 0, time.UTC)
	for _, row := range [][]any{{"Oslo, \"N\"", noon, 0.1, []int{3, 8}, "\xff"}, {nil, noon.Add(time.Hour), math.Inf(1), []int{1}, ""}} {
		if err := w.Append(row...); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "trips.seg")
	if _, err := w.WriteFile(t.Context(), path); err != nil {
		t.Fatal(err)
	}
	return path
}

func runSegmentTool(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs(append([]string{"segment"}, args...))
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestSegmentDumpPrintsEveryRow(t *testing.T) {
	path := sampleSegment(t)
	for flags, want := range map[string]string{
		"--format=csv": `city,at,fare,stops,key
"Oslo, ""N""",2025-06-01 12:00:00.0,0.1,3;8,ff
,2025-06-01 13:00:00.0,Infinity,1,
`,
		"--format=json": `{"city":"Oslo, \"N\"","at":"2025-06-01 12:00:00.0","fare":0.1,"stops":[3,8],"key":"ff"}
{"city":null,"at":"2025-06-01 13:00:00.0","fare":"Infinity","stops":[1],"key":""}
`,
		"--columns=stops,FARE --limit=1": "stops,fare\n3;8,0.1\n",
		"--columns=key":                  "key\nff\n\"\"\n",
	} {
		if got, err := runSegmentTool(t, append([]string{"dump", path}, strings.Fields(flags)...)...); err != nil || got != want {
			t.Errorf("%s: got %v\n%s\nwant\n%s", flags, err, got, want)
		}
	}
	if _, err := runSegmentTool(t, "dump", path, "--columns=town"); err == nil || !strings.Contains(err.Error(), `no column "town"`) {
		t.Errorf("an unknown column: %v", err)
	}
}

func TestSegmentInspectShowsSectionsAndEncodings(t *testing.T) {
	path := sampleSegment(t)
	table, err := runSegmentTool(t, "inspect", path)
	for _, want := range []string{
		`^2 rows, \d+ bytes, hash [0-9a-f]{16}`, `times from 2025-06-01 12:00:00.0 to 2025-06-01 13:00:00.0`,
		`city +STRING +postings +\d+ +[\d.]+ +2 plain`, `at +TIMESTAMP +values .* 1 stepped`, `stops +INT\[\] +ends`,
	} {
		if err != nil || !regexp.MustCompile(want).MatchString(table) {
			t.Errorf("got %v\n%s\nwant %s", err, table, want)
		}
	}
	if dump, err := runSegmentTool(t, "inspect", "--hex", path); err != nil || !strings.Contains(dump, `section postings of "city"`) {
		t.Errorf("got %v\n%s", err, dump)
	}
}

func TestSegmentVerifyNamesEachDamagedFile(t *testing.T) {
	sound, damaged := sampleSegment(t), sampleSegment(t)
	data, err := os.ReadFile(damaged)
	if err != nil {
		t.Fatal(err)
	}
	data[70]++
	if err := os.WriteFile(damaged, data, 0o644); err != nil {
		t.Fatal(err)
	}
	got, err := runSegmentTool(t, "verify", damaged, sound)
	if err == nil || !strings.Contains(got, damaged+`, section dictionary of "city", offset 64`) || !strings.Contains(got, sound+": ok") {
		t.Errorf("got %v\n%s", err, got)
	}
}
