package diskfaults

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// A state holds, for each table that exists, the ids of its rows in order.
type state map[string]string

var tables = []string{"events", "orders", "files"}

// A step is one thing that a user does, and does again until it succeeds.
type step struct {
	name string
	do   func(*trial) error
	// changes are the tables that differ afterwards. No ids at all stand for a table that is gone.
	changes state
	// once marks a request that may not be repeated if it took effect.
	once bool
	// makesRoom marks a request that must work on a disk that is really full.
	makesRoom bool

	before, after state
}

var scenario = chain(
	step{name: "start", do: (*trial).restart},
	create("events", `"realtime": {%s, "tableType": "REALTIME", `+pushed+`}`),
	create("orders", `"realtime": {%s, "tableType": "REALTIME", "upsertConfig": {"mode": "FULL"}, `+pushed+`}`),
	create("files", `"offline": {%s, "tableType": "OFFLINE", "tableIndexConfig": {}}`),
	push("events", "[1 2]", 1, 2),
	push("orders", "[1 2]", 1, 2),
	upload("[1 2]", 1, 2),
	seal("events"),
	seal("orders"),
	push("events", "[1 2 3]", 3),
	push("orders", "[2 3 11]", 11, 3),
	upload("[1 2 3]", 3),
	seal("orders"),
	step{name: "restart", do: (*trial).restart},
	addColumn("orders"),
	addColumn("files"),
	push("orders", "[3 11 12]", 12),
	push("orders", "[3 11 12 14]", 14, 4),
	deleteRow("orders", "[3 11 12]", 14),
	deleteRow("files", "[1 3]", 2),
	deleteBelow3("events", "[3]"),
	deleteBelow3("files", "[3]"),
	push("events", "[3 5]", 5),
	deleteRow("events", "[3]", 5),
	statement("ALTER TABLE orders DROP COLUMN IF EXISTS remark, ADD COLUMN IF NOT EXISTS note INT, RENAME COLUMN note TO remark"),
	statement("ALTER TABLE files ALTER COLUMN id TYPE LONG, DROP COLUMN IF EXISTS added, ADD INDEX (id)"),
	upload("[3 4]", 4),
	statement("OPTIMIZE TABLE files"),
	statement("OPTIMIZE TABLE orders PURGE"),
	statement("OPTIMIZE TABLE events PURGE"),
	query("SET spillThresholdBytes = 1; SELECT a.id FROM orders a JOIN orders b ON a.digit = b.digit ORDER BY a.id", "[[3],[11],[12]]"),
	query("SET getCursor = true; SELECT id FROM orders ORDER BY id", "[[3],[11],[12]]"),
	step{name: "move files to the cold tier", do: (*trial).cool},
	step{name: "pause events", do: func(t *trial) error { return t.call(http.MethodPost, "/tables/events/pauseConsumption", "") }},
	step{name: "back up", do: func(t *trial) (err error) { t.backup, err = t.request(http.MethodPost, "/backup", ""); return err }},
	drop("events"), drop("orders"), drop("files"),
	step{
		name: "restore", once: true, changes: state{"events": "[3]", "orders": "[3 11 12]", "files": "[3 4]"},
		do: func(t *trial) error { return t.call(http.MethodPost, "/restore", t.backup) },
	},
	push("orders", "[11 12 13]", 13),
)

func chain(steps ...step) []step {
	now := state{}
	for i := range steps {
		steps[i].before, now = now, maps.Clone(now)
		maps.Copy(now, steps[i].changes)
		maps.DeleteFunc(now, func(_, ids string) bool { return ids == "" })
		steps[i].after = now
	}
	return steps
}

const pushed = `"tableIndexConfig": {"streamConfigs": {"streamType": "push"}}, "routing": {"instanceSelectorType": "strictReplicaGroup"}`

func schema(table, moreColumns string) string {
	return fmt.Sprintf(`{"schemaName": %q, "primaryKeyColumns": ["digit"],
		"dimensionFieldSpecs": [{"name": "id", "dataType": "INT"}, {"name": "digit", "dataType": "INT"}%s],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}]}`,
		table, moreColumns)
}

const epoch = 1_700_000_000_000

// lines returns a row for each id. Its key is its last digit, so in the upsert table 11 replaces 1.
func lines(ids []int) (text string) {
	for _, id := range ids {
		text += fmt.Sprintf(`{"id": %d, "digit": %d, "ts": %d}`+"\n", id, id%10, epoch+id)
	}
	return text
}

func create(table, half string) step {
	common := fmt.Sprintf(`"tableName": %q, "tenants": {}, "segmentsConfig": {"timeColumnName": "ts"}`, table)
	body := fmt.Sprintf(`{"tableName": %q, "schema": %s, %s}`, table, schema(table, ""), fmt.Sprintf(half, common))
	return step{name: "create " + table, once: true, changes: state{table: "[]"}, do: func(t *trial) error {
		return t.call(http.MethodPost, "/tableConfigs", body)
	}}
}

func push(table, after string, ids ...int) step {
	return step{name: "push to " + table, changes: state{table: after}, do: func(t *trial) error {
		return t.call(http.MethodPost, fmt.Sprintf("/ingest/%s?idempotencyKey=%d", table, ids[0]), lines(ids))
	}}
}

func upload(after string, ids ...int) step {
	return step{name: "upload", once: true, changes: state{"files": after}, do: func(t *trial) error {
		return t.call(http.MethodPost, apitest.IngestPath("files", `{"inputFormat": "json"}`), lines(ids))
	}}
}

func seal(table string) step {
	return step{name: "seal " + table, do: func(t *trial) error {
		return t.job(table, "/tables/"+table+"/forceCommit", "/tables/forceCommitStatus/", `"numberOfSegmentsYetToBeCommitted":0`)
	}}
}

func addColumn(table string) step {
	return step{name: "add a column to " + table + " and reload", do: func(t *trial) error {
		if err := t.call(http.MethodPut, "/schemas/"+table, schema(table, `, {"name": "added", "dataType": "INT"}`)); err != nil {
			return err
		}
		return t.job(table, "/segments/"+table+"/reload", "/segments/segmentReloadStatus/", "COMPLETED")
	}}
}

func deleteBelow3(table, after string) step {
	return step{name: "delete a segment of " + table, makesRoom: true, changes: state{table: after}, do: func(t *trial) error {
		return t.call(http.MethodDelete, fmt.Sprintf("/segments/%s/choose?startTimestamp=1&endTimestamp=%d&retention=0d", table, epoch+3), "")
	}}
}

func deleteRow(table, after string, id int) step {
	s := statement(fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, id))
	s.changes = state{table: after}
	return s
}

func statement(sql string) step { return query(sql, "") }

// query must fail, or give the rows if any are wanted.
func query(sql, want string) step {
	return step{name: sql, do: func(t *trial) error {
		answer, err := t.node.Ask(sql)
		switch {
		case err != nil:
			return err
		case len(answer.Exceptions) > 0:
			return fmt.Errorf("%v", answer.Exceptions)
		case want != "" && answer.Rows() != want:
			t.Fatalf("%s gives %s, want %s", sql, answer.Rows(), want)
		}
		return nil
	}}
}

// cool gives the table files a cold tier, and waits until queries of it need the cache.
func (t *trial) cool() error {
	err := t.call(http.MethodPut, "/tables/files", `{"tableName": "files", "tableType": "OFFLINE", "segmentsConfig": {"timeColumnName": "ts"},
		"tierConfigs": [{"name": "cold", "segmentSelectorType": "time", "segmentAge": "1d"}]}`)
	if err != nil {
		return err
	}
	apitest.Eventually(t, func() error {
		err := t.call(http.MethodGet, "/periodictask/run?taskname=SegmentRelocator", "")
		t.look(state{"events": "[3]", "orders": "[3 11 12]", "files": "[3 4]"})
		cached, _ := filepath.Glob(filepath.Join(t.dir, "server", "tables", "*", "cold", "*.gamay"))
		if len(cached) == 0 {
			return errors.Join(errors.New("the cache is empty"), err)
		}
		return nil
	})
	return nil
}

func drop(table string) step {
	return step{name: "drop " + table, once: true, makesRoom: true, changes: state{table: ""}, do: func(t *trial) error {
		return t.call(http.MethodDelete, "/tables/"+table+"?retention=0d", "")
	}}
}

var jobID = regexp.MustCompile(`JobId\\?":\s*\\?"(\w+)`)

// job starts a job on a table, and waits until its status holds a text.
func (t *trial) job(table, start, status, done string) error {
	reply, err := t.request(http.MethodPost, start, "")
	if err != nil {
		return err
	}
	id := jobID.FindStringSubmatch(reply)
	if id == nil {
		t.Fatalf("%s names no job: %s", start, reply)
	}
	apitest.Eventually(t, func() error {
		reply := t.node.Get(status + id[1])
		if strings.Contains(reply, done) {
			return nil
		}
		health := t.node.Get("/tables/" + table + "/health")
		if t.fault.explains(health + reply) {
			t.reported(inStatus)
		}
		return fmt.Errorf("the job stands at %s, and its table at %s", reply, health)
	})
	return nil
}
