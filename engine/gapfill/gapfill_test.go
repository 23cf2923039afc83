package gapfill

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/sql"
)

// fill applies GAPFILL(t, arguments) to rows of (t, host, load), written as "t host load, ...".
func fill(t *testing.T, timeType format.Type, arguments, rows string) string {
	return fillIn(t, dialect.Pinot, timeType, arguments, rows)
}

func fillIn(t *testing.T, d dialect.Dialect, timeType format.Type, arguments, rows string) string {
	statement, err := sql.Parse("SELECT GAPFILL(t, " + arguments + ") AS t, host, cpu AS load")
	if err != nil {
		t.Fatal(err)
	}
	types := []format.Type{timeType, format.String, format.Int}
	batch := vector.Batch{vector.New(types[0], false), vector.New(types[1], false), vector.New(types[2], false)}
	for i, cell := range strings.Fields(strings.ReplaceAll(rows, ",", " ")) {
		v, _ := expr.ParseText(cell, types[i%3])
		v.Null = cell == "null"
		batch[i%3].Append(v)
	}
	plan, err := Plan(statement.Query.Select, columnsOf(types...), expr.Scope{Now: 1e12, Dialect: d})
	if err == nil {
		batch, err = plan.Apply(batch, 100, pool.Checkpoint{})
	}
	if err != nil {
		return err.Error()
	}
	var out []byte
	for row := range batch.Len() {
		for i, separator := range []string{" ", " ", ", "} {
			out = append(expr.AppendText(out, batch[i].Value(row)), separator...)
		}
	}
	return strings.TrimSuffix(string(out), ", ")
}

func TestFilling(t *testing.T) {
	const (
		tens     = "'1:SECONDS:EPOCH', '10', '40', '10:SECONDS', "
		previous = "FILL(load, 'FILL_PREVIOUS_VALUE'), TIMESERIESON(HOST)"
	)
	for _, c := range []struct {
		name            string
		timeType        format.Type
		arguments, rows string
		want            string
	}{
		{"previous values", format.Long, tens + previous, "30 b 3, 10 a 1, 20 b 2", "10 a 1, 10 b 0, 20 b 2, 20 a 1, 30 b 3, 30 a 1"},
		{"defaults without FILL", format.Long, tens + "TIMESERIESON(host)", "20 a 1", "10 a 0, 20 a 1, 30 a 0"},
		{"earlier rows seed", format.Int, tens + previous, "7 a 2, 3 a 1", "10 a 2, 20 a 2, 30 a 2"},
		{"rows off the steps", format.Long, tens + previous, "15 a 1, 40 b 1, null c 1", "10 a 0, 20 a 0, 30 a 0"},
		{"a null series", format.Long, tens + previous, "10 null 1, 20 null null", "10 null 1, 20 null null, 30 null null"},
		{"outer bucket", format.Long, tens + "'20:SECONDS', " + previous, "20 a 1", "10 a 0, 10 a 1, 30 a 1"},
		{"no rows", format.Long, tens + previous, "", ""},
		{
			"pattern", format.String, "'SIMPLE_DATE_FORMAT|yyyy-MM-dd', '2024-02-28', '2024-03-01', '1:DAYS', " + previous,
			"2024-02-28 a 1", "2024-02-28 a 1, 2024-02-29 a 1",
		},
		{
			"a day of 23 hours", format.String,
			"'SIMPLE_DATE_FORMAT|yyyy-MM-dd|America/New_York', CAST('2026-03-07T05:00:00Z' AS TIMESTAMP), '2026-03-11', '1:DAYS', " + previous,
			"2026-03-09 a 5", "2026-03-07 a 0, 2026-03-08 a 0, 2026-03-09 a 5, 2026-03-10 a 5",
		},
		{
			"a day without a midnight", format.Int, "'SIMPLE_DATE_FORMAT|yyyyMMdd|America/Sao_Paulo', 20181103, 20181106, '1:DAYS', " + previous,
			"20181104 a 1, 20181105 a 2", "20181103 a 0, 20181104 a 1, 20181105 a 2",
		},
		{
			"days that show their zone", format.String,
			"'SIMPLE_DATE_FORMAT|yyyy-MM-ddZ|America/New_York', '2026-03-07-0500', '2026-11-03-0500', '1:DAYS', " + previous,
			"", "GAPFILL: the clocks change within the range, so its days differ in length: use a pattern without Z or z",
		},
	} {
		if got := fill(t, c.timeType, c.arguments, c.rows); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestTheStandardDialectDropsNoRowAndInventsNoPreviousValue(t *testing.T) {
	const arguments = "'1:SECONDS:EPOCH', '10', '40', '10:SECONDS', FILL(load, 'FILL_PREVIOUS_VALUE'), TIMESERIESON(host)"
	for rows, want := range map[string]string{
		"20 a 1":        "10 a null, 20 a 1, 30 a 1",
		"7 a 2, 45 a 3": "10 a 2, 20 a 2, 30 a 2",
		"15 a 1":        "GAPFILL: the time 15 lies between two steps",
		"35 a 1":        "GAPFILL: the time 35 lies between two steps",
	} {
		if got := fillIn(t, dialect.Standard, format.Long, arguments, rows); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", rows, got, want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for arguments, want := range map[string]string{
		"'EPOCH', 0, 10, '1:MILLISECONDS'":                                   "write GAPFILL(",
		"'EPOCH', 0, 10, '3:MILLISECONDS', TIMESERIESON(host)":               "whole number of buckets",
		"'EPOCH', 10, 0, '1:MILLISECONDS', TIMESERIESON(host)":               "after the start",
		"'EPOCH', 0, 10, '1:MONTHS', TIMESERIESON(host)":                     "no fixed length",
		"'EPOCH', 0, 10, '1:MILLISECONDS', TIMESERIESON(rack)":               "rack must be another item",
		"'EPOCH', 0, 10, '1:MILLISECONDS', FILL(load, 'FILL_DEFAULT_VALUE')": "TIMESERIESON must",
		"'EPOCH', 0, 10, '1:MILLISECONDS', FILL(load, 'NEXT')":               "the rule 'NEXT'",
		"'EPOCH', 0, now(), '1:MILLISECONDS', TIMESERIESON(host)":            "limit of 100 rows",
	} {
		if got := fill(t, format.Long, arguments, "1 a 1"); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
	}
}

func columnsOf(types ...format.Type) (columns []format.Field) {
	for _, t := range types {
		columns = append(columns, format.Field{Type: t})
	}
	return columns
}

// manySeries returns a fill over two steps, and a row at the second for each of more series than a block has rows.
func manySeries(t *testing.T) (*Fill, vector.Batch) {
	statement, err := sql.Parse("SELECT GAPFILL(t, '1:SECONDS:EPOCH', '0', '2', '1:SECONDS', TIMESERIESON(host, disk)) AS t, host, disk")
	if err != nil {
		t.Fatal(err)
	}
	plan, err := Plan(statement.Query.Select, columnsOf(format.Long, format.String, format.Int), expr.Scope{Now: 1e12})
	if err != nil {
		t.Fatal(err)
	}
	rows := vector.Batch{vector.New(format.Long, false), vector.New(format.String, false), vector.New(format.Int, false)}
	for i := range 5000 {
		rows[0].Append(format.Value{Int: 1})
		rows[1].Append(format.Value{Text: fmt.Sprint("h", i%100)})
		rows[2].Append(format.Value{Int: int64(i / 100)})
	}
	return plan, rows
}

func TestSeriesAreToldApartAcrossBlocks(t *testing.T) {
	plan, rows := manySeries(t)
	filled, err := plan.Apply(rows, 10_000, pool.Checkpoint{})
	if err != nil || filled.Len() != 2*rows.Len() {
		t.Fatalf("%d rows (%v)", filled.Len(), err)
	}
	for i := range filled.Len() {
		from := i % rows.Len()
		if filled[0].Ints[i] != int64(i/rows.Len()) || filled[1].Texts[i] != rows[1].Texts[from] || filled[2].Ints[i] != rows[2].Ints[from] {
			t.Fatalf("row %d is %d %s %d", i, filled[0].Ints[i], filled[1].Texts[i], filled[2].Ints[i])
		}
	}
}

func TestFillingEndsWithItsQuery(t *testing.T) {
	plan, rows := manySeries(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := func() (err error) {
		defer pool.Recover(&err)
		_, err = plan.Apply(rows, 10_000, pool.Checkpoint{Context: ctx})
		return err
	}()
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
