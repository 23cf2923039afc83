//go:build integration

package crosscheck

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// duckDB is a running oracle.py.
type duckDB struct {
	requests *json.Encoder
	replies  *json.Decoder
}

func startDuckDB(t *testing.T) *duckDB {
	cmd := exec.Command(cmp.Or(os.Getenv("GAMAY_TEST_PYTHON"), "python3"), "oracle.py")
	requests, replies := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		requests.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("oracle.py: %v", err)
		}
	})
	d := &duckDB{json.NewEncoder(requests), json.NewDecoder(replies)}
	d.replies.UseNumber()
	if _, refusal := d.ask(t, loadStatement(t)); refusal != "" {
		t.Fatal(refusal)
	}
	return d
}

// loadStatement writes the drawn rows to a file, and returns the SQL that makes them the tables t and filled.
func loadStatement(t *testing.T) string {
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

func (d *duckDB) ask(t *testing.T, sql string) (rows answer, refusal string) {
	var reply struct {
		Rows  answer
		Error string
	}
	if err := cmp.Or(d.requests.Encode(sql), d.replies.Decode(&reply)); err != nil {
		t.Fatalf("oracle.py does not answer (%v): set GAMAY_TEST_PYTHON to a Python that has the duckdb package", err)
	}
	for _, row := range reply.Rows {
		for i, cell := range row {
			row[i] = decodeCell(cell)
		}
	}
	return reply.Rows, reply.Error
}

func decodeCell(cell any) any {
	switch cell := cell.(type) {
	case json.Number:
		if n, err := cell.Int64(); err == nil {
			return n
		}
		return must(cell.Float64())
	case map[string]any:
		return must(json.Number(cell["float"].(string)).Float64())
	}
	return cell
}

func TestIntegrationAnswersAgreeWithDuckDB(t *testing.T) {
	duck, failures, withRows := startDuckDB(t), 0, 0
	for n := *first; n < *first+*queries && failures < maxFailures; n++ {
		q, l := generate(n), layouts()[n%len(layouts())]
		want, refusal := duck.ask(t, q.duck)
		got, err := l.ask(q.ours)
		if diff := difference(got, want, q.ordered); err != nil || refusal != "" || diff != "" {
			failures++
			t.Errorf("query %d on %s: %s (errors: %v, %.300s)\n%s\n%s", n, l.name, diff, err, refusal, q.ours, q.duck)
		}
		withRows += min(len(want), 1)
	}
	t.Logf("%d queries, %d of them with rows; %d differ", *queries, withRows, failures)
}
