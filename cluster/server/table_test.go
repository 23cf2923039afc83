package server

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
)

const epoch = 1_700_000_000_000

// layout holds what differs between the tables of these tests. Its texts are JSON members, each followed by a comma.
type layout struct {
	offline, push                  bool
	replicas, rows                 int
	top, indexes, protocol, stream string
	segments                       string
	fields                         string // each a dimension's JSON object, followed by a comma
}

const (
	blocking  = `"pauselessConsumptionEnabled": false,`
	pauseless = `"pauselessConsumptionEnabled": true,`
)

var commitModes = map[string]string{"blocking": blocking, "pauseless": pauseless}

func (r *rig) parse(l layout) (*config.Schema, *config.Table) {
	schema := must(config.ParseSchema([]byte(`{"schemaName": "t", "primaryKeyColumns": ["id"],
		"dimensionFieldSpecs": [` + l.fields + `{"name": "id", "dataType": "LONG"}, {"name": "note", "dataType": "STRING"},
			{"name": "gone", "dataType": "BOOLEAN"}],
		"metricFieldSpecs": [{"name": "v", "dataType": "LONG"}],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}]}`)))(r)
	source := `"streamType": "kafka", "stream.kafka.topic.name": "t", "stream.kafka.broker.list": "127.0.0.1:1",
		"stream.kafka.consumer.prop.auto.offset.reset": "smallest"`
	if l.push {
		source = `"streamType": "push"`
	}
	kind := fmt.Sprintf(`"tableType": "REALTIME", "routing": {"instanceSelectorType": "strictReplicaGroup"},
		"ingestionConfig": {"streamIngestionConfig": {%s "streamConfigMaps": [{%s
			"realtime.segment.flush.threshold.segment.rows": "%d", %s}]}}`, l.protocol, l.stream, cmp.Or(l.rows, 100), source)
	if l.offline {
		kind = `"tableType": "OFFLINE"`
	}
	return schema, must(config.ParseTable(fmt.Appendf(nil, `{%s "tableName": "t", "tenants": {}, %s,
		"segmentsConfig": {%s "timeColumnName": "ts", "replication": %d, "peerSegmentDownloadScheme": "http"},
		"tableIndexConfig": {%s "loadMode": "MMAP"}}`, l.top, kind, l.segments, cmp.Or(l.replicas, 1), l.indexes)))(r)
}

func (r *rig) create(l layout) {
	r.Helper()
	schema, table := r.parse(l)
	r.ok(r.ctl.Tables.AddWithSchema(background, schema, table))
}

func (r *rig) update(l layout) {
	r.Helper()
	schema, table := r.parse(l)
	r.ok(r.ctl.Tables.UpdateWithSchema(background, schema, table))
}

func (r *rig) table() *meta.Table {
	offline, realtime := r.cache.View().Halves("t")
	return cmp.Or(offline, realtime)
}

// segments returns the table's records, those of each partition in order.
func (r *rig) segments() []*meta.Segment { return sorted(r.table()) }

func sorted(table *meta.Table) []*meta.Segment {
	return slices.SortedFunc(table.Segments(), func(a, b *meta.Segment) int {
		if a.Stream == nil {
			return strings.Compare(a.Name, b.Name)
		}
		return cmp.Or(a.Stream.Partition-b.Stream.Partition, a.Stream.Sequence-b.Stream.Sequence)
	})
}

func message(id int) string {
	return fmt.Sprintf(`{"id": %d, "note": "row %d", "v": 1, "ts": %d}`, id, id, epoch+id)
}

// produce writes n rows with new ids to a partition.
func (r *rig) produce(partition, n int) {
	var messages []string
	for range n {
		r.ids = append(r.ids, len(r.ids))
		messages = append(messages, message(len(r.ids)-1))
	}
	r.stream.Produce(partition, messages...)
}

func (r *rig) forceCommit() { must(r.ctl.Consumption.ForceCommit(background, "t", nil, nil))(r) }

// awaitDone waits for n segments to be done, and for every running replica to hold their committed files.
func (r *rig) awaitDone(n int) {
	r.Helper()
	r.eventually(func() error {
		table, done := r.table(), 0
		for s := range table.Segments() {
			for _, server := range s.Servers {
				if replica := table.Replica(s.Name, server); s.Complete() && r.nodes[server].running.Load() != nil && replica.Hash != s.Hash {
					return fmt.Errorf("%s has %+v of %s", server, replica, s.Name)
				}
			}
			if s.Complete() {
				done++
			}
		}
		if done < n {
			return fmt.Errorf("%d segments are done, not %d", done, n)
		}
		return nil
	})
}

// routeOf asks for all of a table, as a broker would.
func routeOf(table *meta.Table) ScanRequest {
	request := ScanRequest{TableID: table.ID}
	for _, p := range table.Partitions() {
		tail := Tail{Partition: p.ID, From: p.Opened}
		if p.Consuming != "" {
			tail.From--
		}
		request.Tails = append(request.Tails, tail)
	}
	for s := range table.Segments() {
		if s.Status != meta.InProgress && !table.Hidden(s.Name) {
			request.Segments = append(request.Segments, SegmentRef{Name: s.Name, Rows: s.Rows})
		}
	}
	return request
}

var errIncomplete = errors.New("the answer is flagged as incomplete")

// scan calls visit with the given columns of each visible row. Damage is reported as the engine would.
func (n *node) scan(request ScanRequest, columns []string, visit func([]format.Value)) error {
	snapshot, err := n.running.Load().Snapshot(background, request, false)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	if len(snapshot.Missing) > 0 {
		return fmt.Errorf("%w: %s lacks %+v", errIncomplete, n.id, snapshot.Missing)
	}
	for _, s := range snapshot.Segments {
		if err := s.Guard(func() { visitRows(s, columns, visit) }); err != nil {
			s.Damaged(err)
			return err
		}
	}
	return nil
}

func visitRows(s segment.Snapshot, columns []string, visit func([]format.Value)) {
	vectors, values := make([]vector.Vector, len(columns)), make([]format.Value, len(columns))
	for block := range segment.Blocks(s.Len()) {
		rows := segment.WholeBlock(block, s.Len())
		for i, name := range columns {
			s.Column(name).Read(rows, &vectors[i])
		}
		for row := range rows.N {
			if s.Valid == nil || s.Valid.ContainsInt(block*segment.BlockRows+row) {
				for i := range columns {
					values[i] = vectors[i].Value(row)
				}
				visit(values)
			}
		}
	}
}

func (n *node) readIDs(request ScanRequest) (ids []int, err error) {
	err = n.scan(request, []string{"id"}, func(row []format.Value) { ids = append(ids, int(row[0].Int)) })
	slices.Sort(ids)
	return ids, err
}

// count is COUNT(*).
func (n *node) count(request ScanRequest) (rows int, err error) {
	snapshot, err := n.running.Load().Snapshot(background, request, false)
	if err != nil {
		return 0, err
	}
	defer snapshot.Release()
	for _, s := range snapshot.Segments {
		if s.Valid != nil {
			rows += int(s.Valid.GetCardinality())
		} else {
			rows += s.Len()
		}
	}
	if len(snapshot.Missing) > 0 {
		err = fmt.Errorf("%w: %s lacks %+v", errIncomplete, n.id, snapshot.Missing)
	}
	return rows, err
}

// awaitIDs waits until the server shows exactly these rows, each once.
func (n *node) awaitIDs(want []int) {
	n.rig.Helper()
	n.rig.eventually(func() error {
		got, err := n.readIDs(routeOf(n.rig.table()))
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("%s shows %d rows, not the %d expected: %v", n.id, len(got), len(want), got[:min(len(got), 300)])
		}
		return err
	})
}

// awaitAll waits until every running server shows all that was produced.
func (r *rig) awaitAll() {
	r.Helper()
	for _, n := range r.nodes {
		if n.running.Load() != nil {
			n.awaitIDs(r.ids)
		}
	}
}

// ranges describes the closed segments, such as "0-100:100 100-120:20".
func (r *rig) ranges() string {
	var ranges []string
	for _, s := range r.segments() {
		if s.Status != meta.InProgress {
			ranges = append(ranges, fmt.Sprintf("%s-%s:%d", s.Stream.Start, s.Stream.End, s.Rows))
		}
	}
	return strings.Join(ranges, " ")
}

func (r *rig) wantRanges(want string) {
	r.Helper()
	if got := r.ranges(); got != want {
		r.Fatalf("segments cover %s, want %s", got, want)
	}
}
