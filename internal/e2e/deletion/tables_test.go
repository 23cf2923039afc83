package deletion

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// row is a row of the table t.
type row struct {
	ID       int    `json:"id"`
	Customer string `json:"customer"`
	Amount   int    `json:"amount"`
	Time     int64  `json:"ts"`
}

const (
	epoch = 1_700_006_400_000 // a midnight
	hour  = 3_600_000
)

func lines(rows ...row) string {
	var text strings.Builder
	for _, r := range rows {
		line, _ := json.Marshal(r)
		fmt.Fprintf(&text, "%s\n", line)
	}
	return text.String()
}

const schema = `{"schemaName": "t", "primaryKeyColumns": ["id"],
	"dimensionFieldSpecs": [{"name": "id", "dataType": "INT"}, {"name": "customer", "dataType": "STRING"}],
	"metricFieldSpecs": [{"name": "amount", "dataType": "LONG"}],
	"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}]}`

// kind is a kind of table.
type kind struct {
	name              string
	offline, realtime bool
	settings          string // more members of the config, each with its comma
}

const byKey = `"routing": {"instanceSelectorType": "strictReplicaGroup"},`

var (
	offline   = kind{"offline", true, false, ""}
	dimension = kind{"dimension", true, false, `"isDimTable": true,`}
	realtime  = kind{"realtime", false, true, ""}
	hybrid    = kind{"hybrid", true, true, ""}
	upsert    = kind{"upsert", false, true, byKey + `"upsertConfig": {"mode": "FULL"},`}
	partial   = kind{"partial upsert", false, true, byKey + `"upsertConfig": {"mode": "PARTIAL", "partialUpsertStrategies": {"amount": "INCREMENT"}},`}
	dedup     = kind{"dedup", false, true, byKey + `"dedupConfig": {"dedupEnabled": true},`}

	kinds = []kind{offline, dimension, realtime, hybrid, upsert, partial, dedup}
)

// layout is how a table is stored.
type layout struct {
	replicas int
	indexes  string            // the members of tableIndexConfig
	stream   map[string]string // nil for push
}

// configs returns that of each half, by its name.
func (k kind) configs(l layout) map[string]string {
	common := fmt.Sprintf(`%s "tableName": "t", "segmentsConfig": {"timeColumnName": "ts", "replication": %d}, "tableIndexConfig": {%s}`,
		k.settings, max(1, l.replicas), l.indexes)
	configs := map[string]string{}
	if k.offline {
		configs["t_OFFLINE"] = `{` + common + `, "tableType": "OFFLINE"}`
	}
	if k.realtime {
		stream := []byte(`{"streamType": "push"}`)
		if l.stream != nil {
			stream, _ = json.Marshal(l.stream)
		}
		configs["t_REALTIME"] = fmt.Sprintf(`{%s, "tableType": "REALTIME",
			"ingestionConfig": {"streamIngestionConfig": {"streamConfigMaps": [%s]}}}`, common, stream)
	}
	return configs
}

func (k kind) create(c apitest.Client, l layout) {
	c.T.Helper()
	c.Post("/schemas", schema)
	for _, config := range k.configs(l) {
		c.Post("/tables", config)
	}
}

// add stores rows in the realtime half if there is one.
func (k kind) add(c apitest.Client, rows ...row) {
	c.T.Helper()
	if k.realtime {
		c.Post("/ingest/t", lines(rows...))
	} else {
		c.Upload("t", lines(rows...))
	}
}

func uploadAs(c apitest.Client, segment string, rows ...row) {
	c.T.Helper()
	settings := fmt.Sprintf(`{"inputFormat": "json", "segmentNameGenerator.type": "fixed", "segmentNameGenerator.configs.segment.name": %q}`, segment)
	c.Post(apitest.IngestPath("t", settings), lines(rows...))
}

var jobID = regexp.MustCompile(`JobId\\?":\s*\\?"(\w+)`)

func commit(c apitest.Client) {
	c.T.Helper()
	id := jobID.FindStringSubmatch(c.Post("/tables/t/forceCommit", ""))[1]
	c.AwaitBody("/tables/forceCommitStatus/"+id, `"numberOfSegmentsYetToBeCommitted":0`)
}

// reload has the servers store the table otherwise.
func (k kind) reload(c apitest.Client, l layout) {
	c.T.Helper()
	for half, config := range k.configs(l) {
		c.Expect(200, "PUT", "/tables/"+half, config)
		id := jobID.FindStringSubmatch(c.Post("/segments/"+half+"/reload", ""))[1]
		c.AwaitBody("/segments/segmentReloadStatus/"+id, "COMPLETED")
	}
}

// node is a lone node that can be restarted.
type node struct {
	nodetest.Node
	dir string
}

func startNode(t *testing.T) *node {
	n := &node{dir: t.TempDir()}
	n.Node = nodetest.Start(t, cluster.Options{DataDir: n.dir}, httpapi.Options{})
	return n
}

// restart starts the node again, after deleting those of its server's files that have one of some extensions.
func (n *node) restart(lost ...string) {
	n.Stop()
	for _, path := range filesIn(n.T, filepath.Join(n.dir, "server")) {
		if slices.Contains(lost, filepath.Ext(path)) {
			if err := os.Remove(path); err != nil {
				n.T.Fatal(err)
			}
		}
	}
	n.Node = nodetest.Start(n.T, cluster.Options{DataDir: n.dir}, httpapi.Options{})
}

func filesIn(t testing.TB, dir string) (paths []string) {
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		if os.IsNotExist(err) {
			return nil
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func expectRefusal(c apitest.Client, sql, cause string) {
	c.T.Helper()
	answer, err := c.Ask(sql)
	if !strings.Contains(fmt.Sprint(answer.Exceptions, err), cause) {
		c.T.Errorf("%s gives %s with %v and %v, want a failure about %q", sql, answer.Rows(), answer.Exceptions, err, cause)
	}
}
