package target

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// dialect is all that differs between the peers' SQL.
type dialect struct {
	// module is the Python package.
	module string
	// load returns the statements that create and fill a table from the files that a pattern matches.
	load func(table *workload.Table, pattern string) []string
	// loadFile takes a name and a Parquet file, and makes a table of them.
	loadFile string
	// settle, if set, is run on a table after the timed load. It does what the peer would do in the background.
	settle string
	// size gives the bytes of the peer's one table.
	size string
	// truncate cuts a column to a multiple of a step. quantile takes a column and a fraction.
	truncate, quantile string
}

var dialects = map[string]dialect{
	"duckdb": {
		module:   "duckdb",
		load:     loadDuckDB,
		loadFile: "CREATE TABLE %s AS FROM '%s'; CHECKPOINT",
		size:     "SELECT used_blocks * block_size FROM pragma_database_size() WHERE database_name = current_database()",
		truncate: "(%[1]s - %[1]s %% %[2]d)",
		quantile: "quantile_disc(%[1]s, %[2]s)",
	},
	"clickhouse": {
		module:   "chdb",
		load:     loadClickHouse,
		loadFile: "CREATE TABLE %s ENGINE = MergeTree ORDER BY () AS SELECT * FROM file('%s')",
		settle:   "OPTIMIZE TABLE %s FINAL",
		size:     "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = currentDatabase()",
		truncate: "(intDiv(%[1]s, %[2]d) * %[2]d)",
		quantile: "quantileExact(%[2]s)(%[1]s)",
	},
}

var (
	dateTruncCall  = regexp.MustCompile(`(?i)\bDATETRUNC\(\s*'(second|minute|hour|day)'\s*,\s*(\w+)\s*\)`)
	percentileCall = regexp.MustCompile(`(?i)\bPERCENTILE\(\s*(\w+)\s*,\s*([\d.]+)\s*\)`)
	millisecondsIn = map[string]int{"second": 1000, "minute": 60_000, "hour": 3_600_000, "day": 86_400_000}
)

// translate rewrites the two functions that the peers spell differently.
func (d dialect) translate(sql string) string {
	sql = dateTruncCall.ReplaceAllStringFunc(sql, func(call string) string {
		arguments := dateTruncCall.FindStringSubmatch(call)
		return fmt.Sprintf(d.truncate, arguments[2], millisecondsIn[strings.ToLower(arguments[1])])
	})
	// Where a percentile falls exactly between two values, the nearest rank is the lower. The nudge makes the peers agree.
	return percentileCall.ReplaceAllString(sql, fmt.Sprintf(d.quantile, "${1}", "greatest(0, ${2} / 100 - 1e-12)"))
}

// loadDuckDB indexes the lookups. DuckDB has nothing for wider filters, or for rollups.
func loadDuckDB(table *workload.Table, pattern string) []string {
	var columns []string
	for _, column := range table.Columns {
		columns = append(columns, column.Name+" "+strings.Replace(column.Type, "LONG", "BIGINT", 1))
	}
	return slices.Concat(
		[]string{
			fmt.Sprintf("CREATE TABLE %s (%s)", table.Name(), strings.Join(columns, ", ")),
			fmt.Sprintf("COPY %s FROM '%s' (FORMAT csv, HEADER)", table.Name(), strings.ReplaceAll(pattern, "'", "''")),
		},
		formatEach("CREATE INDEX %[1]s_index ON "+table.Name()+" (%[1]s)", table.Indexes.Lookups),
		[]string{"CHECKPOINT"},
	)
}

// loadClickHouse gives the lookups bloom filters, and the rollup a projection.
func loadClickHouse(table *workload.Table, pattern string) []string {
	types := map[string]string{"INT": "Int32", "LONG": "Int64", "DOUBLE": "Float64", "STRING": "String"}
	var columns []string
	for _, column := range table.Columns {
		if column.Type == "STRING" && !column.Raw {
			columns = append(columns, column.Name+" LowCardinality(String)")
		} else {
			columns = append(columns, column.Name+" "+types[column.Type])
		}
	}
	wanted := table.Indexes
	elements := slices.Concat(columns, formatEach("INDEX %[1]s_index %[1]s TYPE bloom_filter GRANULARITY 1", wanted.Lookups))
	if wanted.RollupBy != nil {
		elements = append(elements, fmt.Sprintf("PROJECTION totals (SELECT %[1]s, count(), %[2]s GROUP BY %[1]s)",
			strings.Join(wanted.RollupBy, ", "), strings.Join(formatEach("sum(%s)", wanted.RollupSums), ", ")))
	}
	return []string{
		fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = MergeTree ORDER BY (%s)", table.Name(), strings.Join(elements, ", "), table.TimeColumn),
		fmt.Sprintf("INSERT INTO %s SELECT * FROM file('%s', CSVWithNames, '%s')", table.Name(),
			strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(pattern), strings.Join(columns, ", ")),
	}
}

func formatEach(format string, names []string) []string {
	var texts []string
	for _, name := range names {
		texts = append(texts, fmt.Sprintf(format, name))
	}
	return texts
}
