//go:build integration

package crosscheck

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// duckDB is a running oracle.py.
type duckDB struct {
	requests *json.Encoder
	replies  *json.Decoder
}

func startDuckDB(t *testing.T, setup string) *duckDB {
	path := filepath.Join(t.TempDir(), "setup.sql")
	must(0, os.WriteFile(path, []byte(setup), 0o600))
	cmd := exec.Command(cmp.Or(os.Getenv("GAMAY_TEST_PYTHON"), "python3"), "oracle.py", path)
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
	return d
}

// verdict is DuckDB's answer to a query, or why it gives none.
type verdict struct {
	Rows  answer
	Error string
}

func (d *duckDB) ask(t *testing.T, queries ...string) (verdicts []verdict) {
	if err := cmp.Or(d.requests.Encode(queries), d.replies.Decode(&verdicts)); err != nil {
		t.Fatalf("oracle.py does not answer (%v): set GAMAY_TEST_PYTHON to a Python that has the duckdb package", err)
	}
	for _, v := range verdicts {
		for _, row := range v.Rows {
			decodeCell(row)
		}
	}
	return verdicts
}

// askPlainly has DuckDB answer without its optimizer.
func (d *duckDB) askPlainly(t *testing.T, sql string) verdict {
	return d.ask(t, "PRAGMA disable_optimizer", sql, "PRAGMA enable_optimizer")[1]
}

// decodeCell decodes a list in place.
func decodeCell(cell any) any {
	switch cell := cell.(type) {
	case json.Number:
		if n, err := cell.Int64(); err == nil {
			return n
		}
		return must(cell.Float64())
	case []any:
		for i, element := range cell {
			cell[i] = decodeCell(element)
		}
	case map[string]any:
		switch {
		case cell["decimal"] != nil:
			return decimal(cell["decimal"].(string))
		case cell["time"] != nil:
			return must(time.Parse(time.RFC3339Nano, cell["time"].(string)))
		}
		return must(json.Number(cell["float"].(string)).Float64())
	}
	return cell
}
