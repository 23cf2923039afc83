//go:build integration

package crosscheck

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// pinotSetup writes the drawn rows to a file, and returns the SQL that makes them the tables t and filled.
func pinotSetup(t *testing.T) string {
	var lines []byte
	for row := range rowCount {
		record := map[string]any{}
		for i, c := range columns {
			var values []any
			for at, to := rows[i].Span(row); at < to; at++ {
				v := rows[i].Value(at)
				values = append(values, [...]any{v.Int, v.Float, v.Text}[c.Type.Kind()])
			}
			record[c.Name] = values
			if rows[i].IsNull(row) {
				record[c.Name] = nil
			} else if !c.Multi {
				record[c.Name] = values[0]
			}
		}
		lines = append(append(lines, must(json.Marshal(record))...), '\n')
	}
	path := filepath.Join(t.TempDir(), "rows.json")
	must(0, os.WriteFile(path, lines, 0o600))
	var defaults []string
	for _, c := range columns {
		if v := c.Default; c.Nullable {
			absent := [...]string{fmt.Sprint(v.Int), fmt.Sprint(v.Float), v.Text}[c.Type.Kind()]
			defaults = append(defaults, fmt.Sprintf("coalesce(%s, '%s') AS %[1]s", c.Name, absent))
		}
	}
	return fmt.Sprintf(`
		CREATE TABLE t AS SELECT * REPLACE (ok::BOOLEAN AS ok, cost::DOUBLE AS cost, weight::DOUBLE AS weight),
			clicks IS NULL AS clicks_is_null, city IS NULL AS city_is_null FROM read_json('%s', sample_size = -1);
		CREATE TABLE filled AS SELECT * REPLACE (%s) FROM t`, path, strings.Join(defaults, ", "))
}

func TestIntegrationPinotsDialectAgreesWithDuckDB(t *testing.T) {
	duck, failures, withRows := startDuckDB(t, pinotSetup(t)), 0, 0
	for n := *first; n < *first+*queries && failures < *maxFailures; n++ {
		q, l := generate(n), pinotLayouts()[n%len(pinotLayouts())]
		want := duck.ask(t, q.duck)[0]
		got, err := l.ask(q.ours)
		diff := difference(got.inMillis(), want.Rows, q.ordered)
		if err != nil || want.Error != "" || diff != "" {
			failures++
			t.Errorf("query %d on %s: %s (errors: %v, %.300s)\n%s\n%s", n, l.name, diff, err, want.Error, q.ours, q.duck)
		}
		withRows += min(len(want.Rows), 1)
	}
	t.Logf("%d queries, %d of them with rows; %d differ", *queries, withRows, failures)
}
