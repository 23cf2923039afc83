//go:build integration

package crosscheck

import (
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
	"github.com/gamaydb/gamay/internal/testkit/querygen"
)

var (
	onlyQuery = flag.String("sql", "", "a query to run in place of the generated ones")
	modes     = flag.Int("modes", 3, "1 runs each query in memory, 2 also spilled, and 3 also on three servers")
)

// jsonLines returns rows as both engines load them.
func jsonLines(schema *format.Schema, rows vector.Batch) (lines []byte) {
	cell := func(v format.Value) any {
		if v.Null {
			return nil
		}
		return string(expr.AppendText(nil, v))
	}
	for row := range rows.Len() {
		record := map[string]any{}
		for i, f := range schema.Fields {
			values := []any{}
			for at, to := rows[i].Span(row); at < to; at++ {
				values = append(values, cell(rows[i].Value(at)))
			}
			switch {
			case rows[i].IsNull(row):
			case f.Multi:
				record[f.Name] = values
			default:
				record[f.Name] = values[0]
			}
		}
		lines = append(append(lines, must(json.Marshal(record))...), '\n')
	}
	return lines
}

// standardSetup returns the SQL that gives DuckDB the tables.
func standardSetup(t *testing.T) (setup string) {
	for _, table := range querygen.Tables {
		var columns []string
		for _, f := range table.Schema.Fields {
			dataType := strings.TrimSuffix(f.Type.String(), "(6)")
			if f.Multi {
				dataType += "[]"
			}
			columns = append(columns, f.Name+" "+dataType)
		}
		path := filepath.Join(t.TempDir(), "rows.json")
		must(0, os.WriteFile(path, jsonLines(table.Schema, table.Rows), 0o600))
		setup += fmt.Sprintf("CREATE TABLE %s (%s); COPY %[1]s FROM '%[3]s' (FORMAT json);", table.Name, strings.Join(columns, ", "), path)
	}
	return setup
}

// startCluster returns a broker with three servers, each of which has a part of every table.
func startCluster(t *testing.T) *cluster.Node {
	zooKeeper := testkit.ZooKeeper(t) + "/" + rand.Text()
	start := func(roles ...string) nodetest.Node {
		options := cluster.Options{ZooKeeper: zooKeeper, Roles: roles, SessionTimeout: time.Minute, Queries: engine.Options{Timeout: time.Minute}}
		return nodetest.Start(t, options, httpapi.Options{})
	}
	broker := start("controller", "broker")
	for range 3 { // segments go only to servers that the controller has enrolled
		broker.AwaitBody("/instances/"+start("server").Node.ID(), `"replicaGroup"`)
	}
	for _, table := range querygen.Tables {
		var fields []string
		for _, f := range table.Schema.Fields {
			fields = append(fields, fmt.Sprintf(`{"name": %q, "dataType": %q, "singleValueField": %t}`, f.Name, f.Type, !f.Multi))
		}
		broker.CreateTable(fmt.Sprintf(`{"schemaName": %q, "dimensionFieldSpecs": [%s]}`, table.Name, strings.Join(fields, ", ")),
			fmt.Sprintf(`{"tableName": %q, "tableType": "OFFLINE", "segmentsConfig": {"replication": 1}}`, table.Name))
		for _, part := range segmentRows(table.Rows) {
			broker.Upload(table.Name, string(jsonLines(table.Schema, part)))
		}
		broker.AwaitRows("SELECT COUNT(*) FROM "+table.Name, fmt.Sprintf("[[%d]]", table.Rows.Len()))
	}
	if asked := broker.Query("SELECT SUM(n) FROM many").NumServersQueried; asked != 3 {
		t.Fatalf("the table lies on %d servers", asked)
	}
	return broker.Node
}

// distributions are the options that queries on three servers take in turn. Left to itself, the planner would share
// little of the work on such small tables.
var distributions = []string{
	"", "SET distribution=shuffle; ", "SET distribution=broadcast; ", "SET distribution=shuffle; ", "SET distribution=shuffle; " + forceSpill,
}

// comparison puts queries to DuckDB, and to Gamay in each mode.
type comparison struct {
	*testing.T
	duck   *duckDB
	broker *cluster.Node

	asked, withRows, failures int
	// refused counts the queries that DuckDB cannot answer. For those, the modes are compared with each other.
	refused int
	// corrected counts those for which DuckDB's optimizer changes its answer, and Gamay gives the one without it.
	corrected int
}

func (c *comparison) check(n int, q querygen.Query, want verdict) {
	c.asked++
	local, spread := variant(n), distributions[n%len(distributions)]
	for i, mode := range []struct {
		name string
		ask  func() (answer, error)
	}{
		{local.name + " in memory", func() (answer, error) { return local.ask(q.SQL) }},
		{local.name + " spilled", func() (answer, error) { return local.ask(forceSpill + q.SQL) }},
		{spread + "three servers", func() (answer, error) { return answerOf(c.broker.Query(c.Context(), spread+q.SQL)) }},
	}[:*modes] {
		got, err := mode.ask()
		if i == 0 && err == nil {
			want = c.settle(n, q, want, got)
		}
		diff := difference(got, want.Rows, q.Ordered)
		if err != nil {
			diff = "error " + err.Error()
		}
		if diff != "" {
			c.failures++
			c.Errorf("query %d, %s: %s\n%s", n, mode.name, diff, q.SQL)
			return
		}
	}
	c.withRows += min(len(want.Rows), 1)
}

// settle returns the answer that every mode has to give.
func (c *comparison) settle(n int, q querygen.Query, want verdict, got answer) verdict {
	if want.Error != "" {
		c.refused++
		c.Logf("DuckDB refuses query %d: %.100q", n, want.Error)
		return verdict{Rows: got}
	}
	if difference(got, want.Rows, q.Ordered) == "" {
		return want
	}
	plain := c.duck.askPlainly(c.T, q.SQL)
	if plain.Error != "" || difference(got, plain.Rows, q.Ordered) != "" {
		return want
	}
	c.corrected++
	c.Logf("DuckDB agrees on query %d only without its optimizer", n)
	return plain
}

func TestIntegrationAnswersAgreeWithDuckDB(t *testing.T) {
	c := &comparison{T: t, duck: startDuckDB(t, standardSetup(t))}
	if *modes == 3 {
		c.broker = startCluster(t)
	}
	if *onlyQuery != "" {
		c.check(*first, querygen.Query{SQL: *onlyQuery}, c.duck.ask(t, *onlyQuery)[0])
		return
	}
	const batch = 50
	for from, end := *first, *first+*queries; from < end && c.failures < *maxFailures; from += batch {
		var drawn []querygen.Query
		var texts []string
		for n := from; n < min(from+batch, end); n++ {
			q := querygen.Generate(n)
			drawn, texts = append(drawn, q), append(texts, q.SQL)
		}
		for i, want := range c.duck.ask(t, texts...) {
			c.check(from+i, drawn[i], want)
		}
	}
	t.Logf("%d queries in each mode, %d of them with rows; %d differ. DuckDB refuses %d, and agrees on %d only without its optimizer",
		c.asked, c.withRows, c.failures, c.refused, c.corrected)
	if c.refused+c.corrected > 5+c.asked/20 {
		t.Error("too few queries have been compared with DuckDB's usual answer")
	}
}
