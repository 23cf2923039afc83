package httpapi_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// tableKind is a sort of table whose schema changes under a model.
type tableKind struct {
	name              string
	offline, realtime bool
	settings          string // of the config, each followed by a comma
	// merge returns what a key's row is once another has been written. It is nil if keys do not repeat.
	merge func(old, fresh modelRow) modelRow
}

const strictRouting = `"routing":{"instanceSelectorType":"strictReplicaGroup"},`

var tableKinds = []tableKind{
	{name: "offline", offline: true},
	{name: "dimension", offline: true, settings: `"isDimTable":true,`},
	{name: "realtime", realtime: true},
	{name: "hybrid", offline: true, realtime: true},
	{"upsert", false, true, strictRouting + `"upsertConfig":{"mode":"FULL"},`, func(_, fresh modelRow) modelRow { return fresh }},
	{"dedup", false, true, strictRouting + `"dedupConfig":{},`, func(old, _ modelRow) modelRow { return old }},
	{"partial", false, true, strictRouting + `"upsertConfig":{"mode":"PARTIAL"},`, func(old, fresh modelRow) modelRow {
		maps.Copy(old, fresh)
		return old
	}},
}

// modelColumn is a column for as long as it lives. One that is dropped and added again is another.
type modelColumn struct{ name, field, dataType string }

// modelRow has no entry for a null.
type modelRow map[*modelColumn]float64

// alterModel changes a table at random, and holds what its queries must give.
type alterModel struct {
	apitest.Client
	tableKind
	random *rand.Rand
	// crash, if set, ends the node without warning, and returns a client of its next run.
	crash func() apitest.Client

	table   string
	columns []*modelColumn // the key, the time, and then the others
	rows    map[float64]modelRow
	clock   float64
	files   map[string]string  // the uploaded segments, as they were built
	fileOf  map[float64]string // by key
	history []string
}

var widerTypes = map[string][]string{
	"INT": {"LONG", "DOUBLE", "DECIMAL(14,1)", "BIG_DECIMAL"}, "LONG": {"BIG_DECIMAL"}, "FLOAT": {"DOUBLE"},
	"DECIMAL(14,1)": {"DECIMAL(18,3)", "BIG_DECIMAL"},
}

func newAlterModel(c apitest.Client, kind tableKind, seed uint64, replication int) *alterModel {
	m := &alterModel{
		Client: c, tableKind: kind, random: rand.New(rand.NewPCG(seed, 22)), table: kind.name,
		rows: map[float64]modelRow{}, files: map[string]string{}, fileOf: map[float64]string{},
		clock:   float64(at("2026-03-01T00:00:00").UnixMilli()),
		columns: []*modelColumn{{"k", "k", "INT"}, {"ts", "ts", "LONG"}, {"a", "a", "INT"}, {"b", "b", "INT"}, {"c", "c", "FLOAT"}},
	}
	trees := `{"dimensionsSplitOrder":["a","b"],"functionColumnPairs":["COUNT__*","SUM__a","SUM__b","MAX__c"],"maxLeafRecords":1}`
	if strings.Contains(kind.settings, "upsert") {
		trees = ""
	}
	const config = `{"tableName":%q,"tableType":%q,%s"segmentsConfig":{"timeColumnName":"ts","replication":%d},
		"tableIndexConfig":{"invertedIndexColumns":["a"],"bloomFilterColumns":["b"],"starTreeIndexConfigs":[%s],
		"segmentPartitionConfig":{"columnPartitionMap":{"k":{"functionName":"Murmur","numPartitions":16}}}}}`
	var configs []string
	if kind.offline {
		configs = append(configs, fmt.Sprintf(config, m.table, "OFFLINE", kind.settings, replication, trees))
	}
	if kind.realtime {
		const stream = `"ingestionConfig":{"streamIngestionConfig":{"streamConfigMaps":[{"streamType":"push"}]}},`
		configs = append(configs, fmt.Sprintf(config, m.table, "REALTIME", kind.settings+stream, 1, trees))
	}
	c.CreateTable(fmt.Sprintf(`{"schemaName":%q,"primaryKeyColumns":["k"],"columnOrder":["k","ts"],
		"dimensionFieldSpecs":[{"name":"k","dataType":"INT"},{"name":"a","dataType":"INT"},{"name":"b","dataType":"INT"},
			{"name":"c","dataType":"FLOAT"}],"dateTimeFieldSpecs":[{"name":"ts",%s}]}`, m.table, millisColumn), configs...)
	return m
}

func (m *alterModel) run(steps int) {
	m.T.Cleanup(func() {
		if m.T.Failed() {
			m.T.Log("after\n" + strings.Join(m.history, "\n"))
		}
	})
	rarer := []func(){m.erase, m.reload, m.uploadAgain, m.restoreFromTrash, m.renameTable, m.optimize, m.restoreBackup, m.restart}
	for step := 0; step < steps && !m.T.Failed(); step++ {
		m.write()
		if step%3 == 0 { // so pushed rows may not have been read yet
			m.statement("%s", m.alteration())
			m.await()
		} else {
			m.await()
			m.alterWhileReading()
		}
		m.check()
		if step%2 == 1 {
			rarer[step/2%len(rarer)]()
			m.check()
		}
	}
}

func (m *alterModel) note(format string, args ...any) string {
	m.history = append(m.history, fmt.Sprintf(format, args...))
	return m.history[len(m.history)-1]
}

func (m *alterModel) statement(format string, args ...any) { m.Query(m.note(format, args...)) }

func pickOne[T any](m *alterModel, from []T) T { return from[m.random.IntN(len(from))] }

func (m *alterModel) write() {
	uploads := m.offline && (!m.realtime || m.random.IntN(2) == 0)
	name := fmt.Sprint("file", len(m.history))
	var lines strings.Builder
	m.clock += 3 * 24 * 3600 * 1000 // so that the halves of a hybrid table never meet
	for range 4 {
		row, record := m.randomRow(), map[string]float64{}
		for column, value := range row {
			if uploads {
				record[column.name] = value
			} else {
				record[column.field] = value
			}
		}
		line, _ := json.Marshal(record)
		lines.WriteString(string(line) + "\n")
		key := row[m.columns[0]]
		if m.rows[key] != nil {
			row = m.merge(m.rows[key], row)
		}
		m.rows[key], m.fileOf[key] = row, name
	}
	m.note("upload %t: %s", uploads, lines.String())
	if !uploads {
		m.Post("/ingest/"+m.table, lines.String())
		return
	}
	uploadAs(m.Client, m.table, name, lines.String())
	m.files[name] = m.Get("/segments/" + m.table + "_OFFLINE/" + name)
}

func (m *alterModel) randomRow() modelRow {
	m.clock++
	key := float64(m.random.IntN(6))
	if m.merge == nil {
		key = float64(int64(m.clock) % (1 << 30))
	}
	if m.columns[0].dataType == "LONG" && m.random.IntN(2) == 0 {
		key += 1 << 40
	}
	row := modelRow{m.columns[0]: key, m.columns[1]: m.clock}
	nulls := len(m.history)%3 == 0 // a star-tree serves only segments without them
	for _, column := range m.columns[2:] {
		if nulls && m.random.IntN(3) == 0 {
			continue
		}
		row[column] = float64(m.random.IntN(4))
		switch column.dataType {
		case "INT":
		case "LONG":
			row[column] *= 1 << 33
		default:
			row[column] += 0.5
		}
	}
	return row
}

// await waits for the rows that were pushed.
func (m *alterModel) await() {
	apitest.Eventually(m.T, func() error { return m.expect(m.selectAll(), m.allRows()) })
}

func (m *alterModel) alterWhileReading() {
	before := m.allRows()
	statement := m.alteration()
	defer m.watch(before, m.allRows())()
	m.statement("%s", statement)
}

// alteration makes several changes to the model, and returns the one statement that makes them to the table.
func (m *alterModel) alteration() string {
	var changes []string
	for len(changes) < 2 {
		change := pickOne(m, []func() string{m.addColumn, m.dropColumn, m.renameColumn, m.swapColumns, m.widenColumn, m.addIndex})()
		if change != "" {
			changes = append(changes, change)
		}
	}
	return "ALTER TABLE " + m.table + " " + strings.Join(changes, ", ")
}

// watch has another client read the table until stop is called. It must always see one of some sets of rows.
func (m *alterModel) watch(either ...string) (stop func()) {
	query := m.selectAll()
	return apitest.Meanwhile(m.T, func() error { return m.expect(query, either...) })
}

// freeName returns "" if the name that it tries is that of a column, or of a column's field in the stream.
func (m *alterModel) freeName() string {
	name := pickOne(m, []string{"a", "b", "c", "d", "e", "k", "ts"})
	if slices.ContainsFunc(m.columns, func(c *modelColumn) bool { return c.name == name || m.realtime && c.field == name }) {
		return ""
	}
	return name
}

func (m *alterModel) addColumn() string {
	name := m.freeName()
	if name == "" {
		return ""
	}
	column := &modelColumn{name, name, pickOne(m, []string{"INT", "FLOAT"})}
	m.columns = append(m.columns, column)
	return "ADD COLUMN " + name + " " + column.dataType
}

func (m *alterModel) dropColumn() string {
	if len(m.columns) < 5 {
		return ""
	}
	i := 2 + m.random.IntN(len(m.columns)-2)
	name := m.columns[i].name
	m.columns = slices.Delete(m.columns, i, i+1)
	return "DROP COLUMN " + name
}

func (m *alterModel) renameColumn() string {
	column, name := pickOne(m, m.columns), m.freeName()
	if name == "" {
		return ""
	}
	column.name, name = name, column.name
	return "RENAME COLUMN " + name + " TO " + column.name
}

func (m *alterModel) swapColumns() string {
	a, b := pickOne(m, m.columns), pickOne(m, m.columns)
	if a == b {
		return ""
	}
	a.name, b.name = b.name, a.name
	return fmt.Sprintf("RENAME COLUMN %[1]s TO spare, RENAME COLUMN %[2]s TO %[1]s, RENAME COLUMN spare TO %[2]s", a.name, b.name)
}

func (m *alterModel) widenColumn() string {
	column := pickOne(m, m.columns)
	switch wider := widerTypes[column.dataType]; {
	case column == m.columns[0] && column.dataType == "INT":
		column.dataType = "LONG"
	case column == m.columns[0] || column == m.columns[1] || wider == nil:
		return ""
	default:
		column.dataType = pickOne(m, wider)
	}
	return "ALTER COLUMN " + column.name + " TYPE " + column.dataType
}

func (m *alterModel) addIndex() string {
	return fmt.Sprintf("ADD INDEX (%s) USING %s", pickOne(m, m.columns).name, pickOne(m, []string{"INVERTED", "RANGE", "BLOOM"}))
}

func (m *alterModel) reload() { m.Post(m.note("/segments/%s/reload?forceDownload=true", m.table), "") }

func (m *alterModel) uploadAgain() {
	for name, file := range m.files {
		m.Post(m.note("/v2/segments?tableName=%s&segmentName=%s", m.table, name), file)
	}
}

func (m *alterModel) restoreFromTrash() {
	if len(m.files) == 0 {
		return
	}
	path := fmt.Sprintf("/segments/%s_OFFLINE/%s", m.table, slices.Min(slices.Collect(maps.Keys(m.files))))
	m.Delete(m.note("%s", path))
	added := m.addColumn()
	m.statement("ALTER TABLE %s %s", m.table, cmp.Or(added, m.addIndex()))
	m.Post(m.note("%s/restore", path), "")
}

func (m *alterModel) restoreBackup() {
	backup := m.Post("/backup", "")
	m.statement("DROP TABLE %s", m.table)
	m.Post(m.note("/restore?tableName=%s", m.table), backup)
}

func (m *alterModel) renameTable() {
	m.statement("ALTER TABLE %[1]s RENAME TO %[1]s2", m.table)
	m.table += "2"
}

func (m *alterModel) restart() {
	if m.crash != nil {
		m.note("crash")
		m.Client = m.crash()
	}
}

func (m *alterModel) erase() {
	key := pickOne(m, slices.Sorted(maps.Keys(m.rows)))
	m.statement("DELETE FROM %s WHERE %s = %.0f", m.table, m.columns[0].name, key)
	delete(m.rows, key)
	delete(m.files, m.fileOf[key]) // which would bring the row back
}

func (m *alterModel) optimize() {
	defer m.watch(m.allRows())()
	m.statement("OPTIMIZE TABLE %s%s", m.table, pickOne(m, []string{"", " PURGE"}))
}

func (m *alterModel) selectAll() string { return "SELECT * FROM " + m.table + " ORDER BY 1" }

func (m *alterModel) allRows() string {
	var rows [][]any
	for _, key := range slices.Sorted(maps.Keys(m.rows)) {
		var cells []any
		for _, column := range m.columns {
			cells = append(cells, m.rows[key].cell(column))
		}
		rows = append(rows, cells)
	}
	return fmt.Sprint(rows)
}

func (r modelRow) cell(column *modelColumn) any {
	value, known := r[column]
	if !known {
		return nil
	}
	return value
}

// check asks in ways that use star-trees, indexes, pruning and the cache of a dimension table.
func (m *alterModel) check() {
	want := map[string]string{m.selectAll(): m.allRows()}
	key := pickOne(m, slices.Sorted(maps.Keys(m.rows)))
	for _, column := range m.columns {
		probe, matching, sum := m.rows[key][column], 0.0, any(nil)
		for _, row := range m.rows {
			value, known := row[column]
			if known && value == probe {
				matching++
			}
			if known {
				total, _ := sum.(float64)
				sum = total + value
			}
		}
		literal := strconv.FormatFloat(probe, 'f', -1, 64)
		want[fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE %s = %s", m.table, column.name, literal)] = fmt.Sprint([][]any{{matching}})
		want[fmt.Sprintf("SELECT SUM(%s) FROM %s", column.name, m.table)] = fmt.Sprint([][]any{{sum}})
		if m.name == "dimension" {
			const lookUp = "SELECT lookUp('%[1]s', '%[2]s', '%[3]s', %[3]s) FROM %[1]s WHERE %[3]s = %.0[4]f"
			want[fmt.Sprintf(lookUp, m.table, column.name, m.columns[0].name, key)] = fmt.Sprint([][]any{{m.rows[key].cell(column)}})
		}
	}
	for query, rows := range want {
		if err := m.expect(query, rows); err != nil {
			m.T.Fatal(err)
		}
	}
}

// expect says how the answer to a query differs from each of some rows. It takes every cell for a float.
func (m *alterModel) expect(query string, either ...string) error {
	answer, err := m.Ask(query)
	if err != nil || len(answer.Exceptions) > 0 {
		return fmt.Errorf("%s: %w", query, cmp.Or(err, fmt.Errorf("%v", answer.Exceptions)))
	}
	var rows [][]any
	if err := json.Unmarshal(answer.ResultTable.Rows, &rows); err != nil {
		return err
	}
	for _, row := range rows {
		for i, cell := range row {
			if text, quoted := cell.(string); quoted {
				row[i], _ = strconv.ParseFloat(text, 64)
			}
		}
	}
	if !slices.Contains(either, fmt.Sprint(rows)) {
		return fmt.Errorf("%s gave\n%v, want\n%s", query, rows, strings.Join(either, " or\n"))
	}
	return nil
}

// GAMAY_SEEDS sets the number of runs for each kind of table.
func TestSchemaChangesAgreeWithAModel(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("GAMAY_SEEDS"))
	for i, kind := range tableKinds {
		for seed := range max(seeds, 1) {
			t.Run(fmt.Sprint(kind.name, seed), func(t *testing.T) {
				t.Parallel()
				options := cluster.Options{DataDir: t.TempDir()}
				node := nodetest.Start(t, options, httpapi.Options{})
				m := newAlterModel(node.Client, kind, uint64(seed*len(tableKinds)+i), 1)
				m.crash = func() apitest.Client {
					node.Stop()
					node = nodetest.Start(t, options, httpapi.Options{})
					return node.Client
				}
				m.run(18)
			})
		}
	}
}
