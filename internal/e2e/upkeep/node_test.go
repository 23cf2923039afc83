package upkeep

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/upkeep"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
	"github.com/gamaydb/gamay/internal/vfs"
)

// node is a lone node. Its tables all have the columns id, city, n and ts.
type node struct {
	nodetest.Node
	dir string
}

func start(t testing.TB) *node { return startIn(t, t.TempDir(), nil) }

func startIn(t testing.TB, dir string, fsys vfs.FS) *node {
	return &node{nodetest.Start(t, cluster.Options{DataDir: dir, FS: fsys}, httpapi.Options{}), dir}
}

const (
	minute = int64(time.Minute / time.Millisecond)
	hour   = 60 * minute
	day    = 24 * hour
	epoch  = 19_680 * day // the start of a day in 2023, and of a period of 30
)

// Members of a table config.
const (
	atOnce = `"AutoMergeTask": {"bufferTimePeriod": "0s"}`
	never  = `"AutoMergeTask": {"enabled": false}`
	upsert = `"upsertConfig": {"mode": "FULL"}, `
)

// layout is what differs between the configs of these tests. Each text but tasks is JSON members that end in a comma.
type layout struct {
	top, segments, indexes, tasks string
	// flushRows makes the table a realtime one, with segments of so many rows.
	flushRows int
}

func (l layout) config(table string) string {
	kind := `"tableType": "OFFLINE"`
	if l.flushRows > 0 {
		kind = fmt.Sprintf(`"tableType": "REALTIME", "routing": {"instanceSelectorType": "strictReplicaGroup"}, "ingestionConfig":
			{"streamIngestionConfig": {"streamConfigMaps": [{"streamType": "push", "realtime.segment.flush.threshold.rows": "%d"}]}}`, l.flushRows)
	}
	return fmt.Sprintf(`{%s "tableName": %q, %s, "segmentsConfig": {%s "timeColumnName": "ts"},
		"tableIndexConfig": {%s "nullHandlingEnabled": true}, "task": {"taskTypeConfigsMap": {%s}}}`, l.top, table, kind, l.segments, l.indexes, l.tasks)
}

func (n *node) create(table string, halves ...layout) {
	n.T.Helper()
	n.Post("/schemas", fmt.Sprintf(`{"schemaName": %q, "primaryKeyColumns": ["id"],
		"dimensionFieldSpecs": [{"name": "id", "dataType": "INT"}, {"name": "city", "dataType": "STRING"}],
		"metricFieldSpecs": [{"name": "n", "dataType": "LONG"}],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}]}`, table))
	for _, half := range halves {
		n.Post("/tables", half.config(table))
	}
}

// row returns a line of JSON. Its time is counted from epoch.
func row(id int, city string, n int, ms int64) string {
	return fmt.Sprintf(`{"id": %d, "city": %q, "n": %d, "ts": %d}`+"\n", id, city, n, epoch+ms)
}

func (n *node) uploadAs(table, segment, lines string) {
	n.T.Helper()
	n.Post(apitest.IngestPath(table, fmt.Sprintf(
		`{"inputFormat": "json", "segmentNameGenerator.type": "fixed", "segmentNameGenerator.configs.segment.name": %q}`, segment)), lines)
}

// commit pushes rows, and waits until they are in a committed segment.
func (n *node) commit(table, lines string) {
	n.T.Helper()
	n.Post("/ingest/"+table, lines)
	n.Post("/backup", "") // which seals every row that has been acknowledged
}

func (n *node) table(nameWithType string) *meta.Table {
	return n.Node.Node.Parts().View().Table(nameWithType)
}

// segments returns the committed segments that queries see, in order of time.
func (n *node) segments(nameWithType string) (segments []*meta.Segment) {
	t := n.table(nameWithType)
	for s := range t.Segments() {
		if s.Complete() && !t.Hidden(s.Name) {
			segments = append(segments, s)
		}
	}
	slices.SortFunc(segments, func(a, b *meta.Segment) int { return int(t.SpanOf(a).First/2 - t.SpanOf(b).First/2) })
	return segments
}

// sizes describes those segments by their rows, such as "[3 1]".
func (n *node) sizes(nameWithType string) string {
	var rows []int
	for _, s := range n.segments(nameWithType) {
		rows = append(rows, s.Rows)
	}
	return fmt.Sprint(rows)
}

func (n *node) expectSizes(nameWithType, want string) {
	n.T.Helper()
	if got := n.sizes(nameWithType); got != want {
		n.T.Fatalf("the segments of %s have %s rows, want %s; the tasks were %+v", nameWithType, got, want, n.tasks())
	}
}

func (n *node) awaitSizes(nameWithType, want string) {
	n.T.Helper()
	apitest.Eventually(n.T, func() error {
		if got := n.sizes(nameWithType); got != want {
			return fmt.Errorf("the segments of %s have %s rows, want %s; the tasks are %+v", nameWithType, got, want, n.tasks())
		}
		return nil
	})
}

func (n *node) tasks() []upkeep.Task {
	return apitest.Decode[struct{ Tasks []upkeep.Task }](n.T, n.Get("/tasks")).Tasks
}

// unchanging checks, until stop is called, that a query keeps giving the answer that it gives now.
func (n *node) unchanging(sql string) (stop func()) {
	want := n.Query(sql).Rows()
	return apitest.Meanwhile(n.T, func() error {
		answer, err := n.Ask(sql)
		if err == nil && (answer.Rows() != want || len(answer.Exceptions) > 0) {
			err = fmt.Errorf("%s gives %s with exceptions %v, and gave %s", sql, answer.Rows(), answer.Exceptions, want)
		}
		return err
	})
}

// storedFiles returns the names of the files in the deep store.
func (n *node) storedFiles() (names []string) {
	_ = filepath.WalkDir(filepath.Join(n.dir, "deep-store"), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".gamay") {
			names = append(names, filepath.Base(path))
		}
		return nil
	})
	return names
}
