package pushcheck

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/config"
)

func newChecker(t testing.TB, segments, more string) *Checker {
	t.Helper()
	schema, err := config.ParseSchema([]byte(`{"schemaName":"t","primaryKeyColumns":["id"],
		"dimensionFieldSpecs":[{"name":"id","dataType":"STRING"},{"name":"n","dataType":"INT"},{"name":"version","dataType":"TIMESTAMP"}],
		"dateTimeFieldSpecs":[{"name":"ts","dataType":"LONG","format":"EPOCH|MILLISECONDS","granularity":"1:MILLISECONDS"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	table, err := config.ParseTable([]byte(`{"tableName":"t","tableType":"REALTIME",` + more + `
		"segmentsConfig":{` + segments + `"timeColumnName":"ts"},"tableIndexConfig":{"streamConfigs":{"streamType":"push"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	c, err := New(schema, table)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLayouts(t *testing.T) {
	const one, two, three = `{"n":1}`, `{"n":2}`, `{"n":3}`
	c := newChecker(t, "", "")
	for body, want := range map[string]string{
		"":                                    "",
		"[]":                                  "",
		"\ufeff" + one + "\r\n\n" + two:       one + two,
		one + "\n{\n  \"n\": 2\n}\n" + three:  one + two + three,
		one + " " + two + "\n" + three:        one + two + three,
		"[" + one + ",\n" + two + "]" + three: one + two + three,

		// After the rows come the lines of those that were left out.
		one + "\ngarbage\n" + two:                                   one + two + " 2",
		one + "\n{\"n\":\n" + two + "\n" + three:                    one + two + three + " 2",
		one + ",\n" + two:                                           two + " 1",
		"{\n  \"n\": x,\n  \"list\": [\n    {}\n  ]\n}\n" + two:     two + " 1",
		"[" + one + ",\n{\"n\":\"x\"},\n" + two + "]\n{\"n\":1.5}":  one + two + " 2 4",
		"[INFO] hello\n7\n" + one + "\n{\"n\":99999999999}\n" + two: one + two + " 1 2 4",
		"[" + one + ",\n7,\n" + two + "]":                           "refused",
		strings.Repeat("{\"a\":\n", 5000):                           "refused",
	} {
		checked, err := c.Check(t.Context(), []byte(body), Options{MaxErrors: -1})
		lines := strings.Fields(string(checked.Lines))
		got := strings.Join(lines, "")
		for _, bad := range checked.Bad {
			got += fmt.Sprint(" ", bad.Line)
		}
		if err != nil {
			got = "refused"
		}
		if got != want || len(lines) != strings.Count(want, "{") {
			t.Errorf("%.80q gave the lines %q and %q (%v), want %q", body, lines, got, err, want)
		}
	}
}

func TestBadRowsAreNamed(t *testing.T) {
	const keyed = `"upsertConfig":{"mode":"FULL","comparisonColumns":["version"]},`
	const retained = `"retentionTimeUnit":"DAYS","retentionTimeValue":"30",`
	const unchecked = `"ingestionConfig":{"segmentTimeValueCheck":false},`
	for _, c := range []struct{ segments, more, row, want string }{
		{"", "", `{"n":"many"}`, `line 2, column n, value "many": `},
		{"", "", `[{}, {}, {"n":1.5}]`, `line 2, row 4, column n, value "1.5": `},
		{"", "", `{"n":1`, `line 2: not valid JSON`},
		{"", keyed, `{"n":1}`, `line 2, column id: it is empty`},
		{"", keyed, `{"id":null}`, `primary key`},
		{"", `"dedupConfig":{"dedupEnabled":true},`, `{}`, `primary key`},
		{"", "", `{"ts":1709141609}`, `column ts, value "1709141609": 1709141609 would be the time 1970-01-20`},
		{"", "", `{"ts":1709141609000000}`, `check its unit`},
		{"", "", `{"ts":9223372036854775807}`, `check its unit`},
		{"", keyed, `{"id":"a","version":1709141609000000}`, `column version`},
		{retained, "", `{"ts":19781}`, `check its unit`},
		{"", "", `{"ts":19781}`, ""},
		{"", "", `{"ts":-1709141609000}`, ""},
		{"", "", `{"version":1709141609000000}`, ""},
		{"", unchecked, `{"ts":1709141609}`, ""},
	} {
		body := `{"id":"a","ts":1709141609000}` + "\n" + c.row
		_, err := newChecker(t, c.segments, c.more).Check(t.Context(), []byte(body), Options{})
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s with %s%s gave %v, want %q", c.row, c.segments, c.more, err, c.want)
		}
	}
}

func TestMaxErrorsAndTheListAreBounded(t *testing.T) {
	c, body := newChecker(t, "", ""), []byte(strings.Repeat(`{"n":"x"}`+"\n", 1500))
	if _, err := c.Check(t.Context(), body, Options{MaxErrors: 1499}); !strings.Contains(fmt.Sprint(err), "line 1500") {
		t.Errorf("one bad row too many gave %v", err)
	}
	checked, err := c.Check(t.Context(), body, Options{MaxErrors: 1500})
	if err != nil || checked.BadRows != 1500 || len(checked.Bad) != maxListed || len(checked.Lines) > 0 {
		t.Errorf("%d rows are bad, %d are listed and %d bytes are left: %v", checked.BadRows, len(checked.Bad), len(checked.Lines), err)
	}
}

func TestGoodLinesAreNotCopied(t *testing.T) {
	c, body := newChecker(t, "", ""), []byte(strings.Repeat(`{"id":"a","n":1,"ts":1709141609000}`+"\n", 5000))
	var checked Checked
	allocations := testing.AllocsPerRun(3, func() { checked, _ = c.Check(t.Context(), body, Options{}) })
	if allocations > 10 || len(checked.Lines) != len(body) || &checked.Lines[0] != &body[0] {
		t.Errorf("%v allocations left %d of %d bytes", allocations, len(checked.Lines), len(body))
	}
}

func TestARowWhoseOffsetWillNotFitItsColumnIsRefused(t *testing.T) {
	const offsetAsNumber = `"ingestionConfig":{"transformConfigs":[{"columnName":"n","transformFunction":"\"__metadata$offset\""}]},`
	_, err := newChecker(t, "", offsetAsNumber).Check(t.Context(), []byte(`{"id":"a"}`), Options{})
	if err == nil || !strings.Contains(err.Error(), "column n") {
		t.Errorf("got %v", err)
	}
}
