package expr_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/expr"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md")

const introduction = `# Functions

<!-- Generated from the registries by: go test ./internal/expr -run Reference -update -->

Names ignore case and underscores, so ~DATE_TRUNC~ is ~dateTrunc~. Every example here runs as a test.

Scalar functions serve queries and ingestion transforms alike. Arguments are converted as ~CAST~ would. Units,
zones, types, paths, time patterns and regular expressions must be constants. ~time~ and ~ms~ are any
[time](times.md), and zones default to the query's. With null handling, a null argument gives null unless the entry says otherwise.

Padding, repeating and replacing grow a value to %d MiB at most. One expression yields at most %d MiB for a batch of
rows, and holds at most %d operations.

## Aggregates

Each accepts ~FILTER (WHERE ...)~ and skips nulls under null handling, where all but the counts give null for no rows.
Those of one column also take a multi-value one, element by element, and may then be written with ~MV~ at the end.
Each accepts ~DISTINCT~, and ~COUNT~ does over several values: ~COUNT(DISTINCT a, b)~ leaves out rows with a null, and
~COUNT(DISTINCT (a, b))~ does not. ~arrayAgg~ and ~listAgg~ keep no set order unless they are given one, as in
~array_agg(x ORDER BY y)~ or ~listagg(x, ',') WITHIN GROUP (ORDER BY y)~.
An array of fractions gives an array of percentiles: ~quantile_cont(x, [0.5, 0.9])~. ~weighted_avg(x, weight)~ and ~regr_count~,
~regr_avgx~, ~regr_avgy~, ~regr_sxx~, ~regr_syy~, ~regr_sxy~ and ~regr_r2~ of ~(y, x)~ read the rows that have both values.
The examples read the rows %s.

| Function | Meaning | Example |
|---|---|---|
`

// familyOrder puts the families that are looked up most at the top. Others follow.
var familyOrder = []string{
	"Times", "Time buckets", "Epoch times", "Calendar fields", "Dates", "Times as text", "Time formats", "Conversion", "Choice", "Arithmetic", "Mathematics", "Whole numbers",
	"Parts of text", "Building text", "More text", "Patterns", "Matches", "Search", "JSON", "JSON members",
	"Arrays", "Lists", "Bytes", "Points",
}

func writeRow(page *strings.Builder, cells ...string) {
	for _, cell := range cells {
		page.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	page.WriteString("|\n")
}

func heading(signature string, aliases []string) string {
	if len(aliases) == 0 {
		return "`" + signature + "`"
	}
	return "`" + signature + "`<br>or `" + strings.Join(aliases, "`, `") + "`"
}

func example(sql, result string) string { return "`" + sql + "` → `" + result + "`" }

func reference() string {
	var page strings.Builder
	fmt.Fprintf(&page, strings.ReplaceAll(introduction, "~", "`"),
		expr.MaxGrownText>>20, expr.MaxBatchText>>20, expr.MaxOperations, agg.ExampleRows)
	for _, d := range agg.Definitions() {
		writeRow(&page, heading(d.Names[0]+"("+d.Signature+")", d.Names[1:]), d.Doc, example(d.Example.SQL, d.Example.Result))
	}
	rank := func(family expr.Family) uint { return uint(slices.Index(familyOrder, family.Title)) }
	byRank := func(a, b expr.Family) int { return cmp.Compare(rank(a), rank(b)) }
	for _, family := range slices.SortedStableFunc(slices.Values(expr.Families()), byRank) {
		fmt.Fprintf(&page, "\n## %s\n\n| Function | Type | Meaning | Example |\n|---|---|---|---|\n", family.Title)
		for _, fn := range family.Functions {
			var examples []string
			for _, e := range fn.Examples {
				examples = append(examples, example(e.SQL, e.Result))
			}
			title := heading(fn.Signature, fn.Aliases)
			if fn.PinotOnly {
				title += "<br>with `dialect=pinot`"
			}
			writeRow(&page, title, fn.Returns, fn.Doc, strings.Join(examples, "<br>"))
		}
	}
	return page.String()
}

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/functions.md"
	if *update {
		if err := os.WriteFile(path, []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != reference() {
		t.Errorf("%s is stale (%v): run go test ./internal/expr -run Reference -update", path, err)
	}
}
