package workload

import (
	"embed"
	"fmt"
	"slices"
	"strings"
)

// Query is SQL, which may hold placeholders such as {table}.
type Query struct{ Name, SQL string }

// TimeBounded reports whether the query reads only a range of the log's time.
func (q Query) TimeBounded() bool { return strings.Contains(q.SQL, "{from}") }

// Suite is a list of queries and the table that they read. That is nil if they name tables of the user's own.
type Suite struct {
	Name    string
	Table   *Table
	Queries []Query
}

// PointQuery names the dashboard's query for a user's latest rows.
const PointQuery = "user_latest"

//go:embed queries/*.sql
var queryFiles embed.FS

// Builtin returns the suite called dashboard, scan or text.
func Builtin(name string, seed uint64, rows, weeks int64) (Suite, error) {
	suite := Suite{Name: name}
	switch name {
	case "dashboard":
		suite.Table = IndexedLogs(seed, rows, weeks)
	case "scan":
		suite.Table = Logs(seed, rows, weeks)
	case "text":
		suite.Table = Tickets(seed, rows)
	default:
		return suite, fmt.Errorf("there is no suite %q: choose dashboard, scan or text", name)
	}
	text, err := queryFiles.ReadFile("queries/" + name + ".sql")
	suite.Queries = ParseQueries(string(text))
	return suite, err
}

// TPCH returns the suite for the tables of TPC-H.
func TPCH() Suite {
	text, _ := queryFiles.ReadFile("queries/tpch.sql") // it is embedded
	return Suite{Name: "tpch", Queries: ParseQueries(string(text))}
}

// ParseQueries reads queries that are parted by empty lines. A first line such as "-- slowest" names one.
func ParseQueries(text string) []Query {
	var queries []Query
	var query Query
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff") + "\n\n") {
		comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "--")
		switch {
		case strings.TrimSpace(line) == "":
			query.SQL = strings.TrimRight(query.SQL, "; \t\r\n")
			if query.SQL != "" {
				if query.Name == "" {
					query.Name = fmt.Sprintf("query_%d", len(queries)+1)
				}
				queries = append(queries, query)
			}
			query = Query{}
		case isComment && query == Query{}:
			query.Name = strings.TrimSpace(comment)
		case !isComment:
			query.SQL += line
		}
	}
	return queries
}

// Only returns the suite with just the queries that pass a test.
func (s Suite) Only(keep func(Query) bool) Suite {
	s.Queries = slices.DeleteFunc(slices.Clone(s.Queries), func(q Query) bool { return !keep(q) })
	return s
}

// Named returns the suite with just the queries of these names.
func (s Suite) Named(names ...string) Suite {
	return s.Only(func(q Query) bool { return slices.Contains(names, q.Name) })
}

// SQL fills in the placeholders. Each round has values of its own, so that no cache of results can help.
func (s Suite) SQL(query Query, round int) string {
	if s.Table == nil {
		return query.SQL
	}
	r := newRandom(s.Table.seed, forParameters, int64(round))
	sql := strings.ReplaceAll(query.SQL, "{table}", s.Table.Name())
	for pair := range slices.Chunk(s.Table.parameters(&r), 2) {
		sql = strings.ReplaceAll(sql, pair[0], pair[1])
	}
	return sql
}
