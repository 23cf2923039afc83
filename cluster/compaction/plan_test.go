package compaction

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
)

var now = time.UnixMilli(1_700_000_000_000)

const day = int64(24 * time.Hour / time.Millisecond)

// world is a table whose jobs are carried out on its records alone.
type world struct {
	*testing.T
	view    *meta.View
	seen    Observed
	dead    map[string]int
	made    int // segments
	written int // rows, by jobs
}

const (
	offline  = `"tableType": "OFFLINE"`
	realtime = `"tableType": "REALTIME", "tableIndexConfig": {"streamConfigs": {"streamType": "push"}}`
	upsert   = realtime + `, "upsertConfig": {}`
)

func newWorld(t *testing.T, kind, segments string) *world {
	schema, err := config.ParseSchema([]byte(`{"schemaName": "t", "primaryKeyColumns": ["ts"],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	table, err := config.ParseTable(fmt.Appendf(nil, `{"tableName": "t", %s, "segmentsConfig": {%s "timeColumnName": "ts"}}`, kind, segments))
	if err != nil {
		t.Fatal(err)
	}
	w := &world{T: t, view: &meta.View{}, dead: map[string]int{}}
	w.seen = Observed{Now: now, Memory: 1 << 30, Dropped: func(s *meta.Segment) (int, bool) { return w.dead[s.Name], true }}
	w.change(func(c *meta.TableChange) {
		c.Record = &meta.TableRecord{ID: "id", RawName: "t", Type: table.Type, CurrentSpec: 1}
		c.Specs[1], c.Partitions[0] = &meta.Spec{Schema: schema, Config: table}, &meta.Partition{}
	})
	return w
}

func (w *world) change(fill func(*meta.TableChange)) {
	change := &meta.Change{}
	fill(change.Table("id"))
	w.view = w.view.Apply(change)
}

func (w *world) table() *meta.Table { return w.view.TableByID("id") }

// add stores a segment, an hour ago, whose rows are so many days old.
func (w *world) add(rows int, age int64, edits ...func(*meta.Segment)) *meta.Segment {
	at := now.UnixMilli() - age*day
	s := &meta.Segment{
		Name: fmt.Sprintf("s%05d", w.made), Status: meta.Uploaded, Created: now.Add(-time.Hour).UnixMilli(), Naming: meta.NameGenerated,
		File: completion.File{Hash: "h", Location: "l", Rows: rows, Bytes: int64(rows), Times: &completion.TimeRange{Min: at, Max: at}},
	}
	if w.table().Realtime() {
		s.Stream = &meta.StreamRange{Sequence: w.made}
	}
	for _, edit := range edits {
		edit(s)
	}
	w.made++
	w.change(func(c *meta.TableChange) { c.Segments[s.Name] = s })
	return s
}

func (w *world) addMany(n, rows int, age int64, edits ...func(*meta.Segment)) {
	for range n {
		w.add(rows, age, edits...)
	}
}

// settle does jobs until there is none, and returns the rows of each segment, ascending.
func (w *world) settle() (sizes []int) {
	for job := Plan(w.view, w.table(), w.seen); job != nil; job = Plan(w.view, w.table(), w.seen) {
		if len(job.Inputs) > 1 && job.Memory > w.seen.Memory {
			w.Fatalf("a job takes %d bytes", job.Memory)
		}
		output := job.Inputs[len(job.Inputs)-1].Edit()
		output.Name, output.Rows, output.Times = fmt.Sprintf("s%05d", w.made), 0, new(*output.Times)
		w.made++
		w.change(func(c *meta.TableChange) {
			for _, s := range job.Inputs {
				output.Rows, output.Times.Min = output.Rows+s.Rows-w.dead[s.Name], min(output.Times.Min, s.Times.Min)
				c.Segments[s.Name] = nil
			}
			output.Bytes, c.Segments[output.Name] = int64(output.Rows), output
		})
		w.written += output.Rows
	}
	for s := range w.table().Segments() {
		sizes = append(sizes, s.Rows)
	}
	slices.Sort(sizes)
	return sizes
}

func TestWhatMerges(t *testing.T) {
	const monthly = `"retentionTimeUnit": "DAYS", "retentionTimeValue": "30",`
	young := func(s *meta.Segment) { s.Created = now.UnixMilli() - 1000 }
	inPartition := func(n int) func(*meta.Segment) {
		return func(s *meta.Segment) {
			s.Partitions = map[string]completion.Partitions{"ts": {Count: 2, Seen: []int{n}}}
		}
	}
	replaced := func(w *world, state meta.LineageState, from []string) {
		l := &meta.Lineage{ID: "l", State: state, From: from}
		for range 8 {
			l.To = append(l.To, w.add(1, 0).Name)
		}
		w.change(func(c *meta.TableChange) { c.Lineages[l.ID] = l })
	}
	for _, test := range []struct {
		name, kind, segments string
		fill                 func(*world)
		want, urgently       string
	}{
		{"eight", offline, "", func(w *world) { w.addMany(8, 1, 0) }, "[8]", "[8]"},
		{"seven", offline, "", func(w *world) { w.addMany(7, 1, 0) }, "[1 1 1 1 1 1 1]", "[7]"},
		{"three thousand", offline, "", func(w *world) { w.addMany(3000, 100, 0) }, "[100000 100000 100000]", "[300000]"},
		{"young ones", offline, "", func(w *world) { w.addMany(8, 1, 0); w.add(1, 0, young) }, "[1 8]", "[9]"},
		{"a large one", offline, "", func(w *world) { w.add(50_000, 1); w.addMany(8, 1, 0) }, "[8 50000]", "[50008]"},
		{"full ones", offline, "", func(w *world) { w.addMany(3, 600_000, 0) }, "[600000 600000 600000]", "[600000 600000 600000]"},
		{"a named one", offline, "", func(w *world) {
			w.addMany(8, 1, 0)
			w.add(1, 0, func(s *meta.Segment) { s.Naming = meta.NamedByUser })
		}, "[1 8]", "[1 8]"},
		{"partitions", offline, "", func(w *world) { w.addMany(8, 1, 0, inPartition(0)); w.addMany(8, 2, 0, inPartition(1)) }, "[8 16]", "[8 16]"},
		{"retention", offline, monthly, func(w *world) { w.addMany(8, 1, 0); w.addMany(8, 2, 4) }, "[8 16]", "[8 16]"},
		{"a load", offline, "", func(w *world) { replaced(w, meta.Replaced, nil) }, "[8]", "[8]"},
		{"what can be reverted", offline, "", func(w *world) { replaced(w, meta.Replaced, []string{"old"}) }, "[1 1 1 1 1 1 1 1]", "[8]"},
		{"what is hidden", offline, "", func(w *world) { replaced(w, meta.Replacing, nil) }, "[1 1 1 1 1 1 1 1]", "[1 1 1 1 1 1 1 1]"},
		{"dead rows", offline, "", func(w *world) { w.dead[w.add(100, 0).Name] = 30; w.dead[w.add(200, 0).Name] = 59 }, "[70 200]", "[211]"},
		{"around a large one", realtime, "", func(w *world) { w.addMany(4, 1, 0); w.add(1<<20, 0); w.addMany(4, 1, 0) }, "[8 1048576]", "[8 1048576]"},
		{"not around one with keys", upsert, "", func(w *world) {
			w.addMany(2, 1, 0)
			w.add(1<<20+1, 0)
			w.addMany(8, 1, 0)
		}, "[1 1 8 1048577]", "[2 8 1048577]"},
		{"not around one that can be restored", upsert, "", func(w *world) {
			w.addMany(8, 1, 0)
			deleted := w.add(1, 0)
			w.addMany(8, 2, 0)
			w.change(func(c *meta.TableChange) { c.Delete(deleted, now) })
		}, "[8 16]", "[8 16]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, test.kind, test.segments)
			test.fill(w)
			if got := fmt.Sprint(w.settle()); got != test.want {
				t.Errorf("the background leaves %s, want %s", got, test.want)
			}
			w.seen.Urgent = true
			if got := fmt.Sprint(w.settle()); got != test.urgently {
				t.Errorf("OPTIMIZE leaves %s, want %s", got, test.urgently)
			}
		})
	}
}

func TestWriteAmplificationIsBounded(t *testing.T) {
	for seed, memory := range []int64{1 << 30, 8 << 20} {
		random, w, stored, most := rand.New(rand.NewPCG(uint64(seed), 1)), newWorld(t, realtime, ""), 0, 0
		w.seen.Memory = memory
		for range 1500 {
			stored += w.add(1024<<random.IntN(4), 0).Rows
			small := slices.DeleteFunc(w.settle(), func(rows int) bool { return int64(rows) > min(1<<18, memory/1024) })
			most = max(most, len(small))
		}
		if w.written > 7*stored || most > 25 {
			t.Errorf("%d rows were written for %d, and there were up to %d small segments", w.written, stored, most)
		}
	}
}

func TestNamesThatReleaseOneDidNotDescribe(t *testing.T) {
	stamped := fmt.Sprintf("t_1_2_%d_0", now.UnixMilli()-50)
	for _, test := range []struct {
		segment meta.Segment
		named   bool
	}{
		{meta.Segment{Name: stamped, Spec: 1, Created: now.UnixMilli()}, false},
		{meta.Segment{Name: stamped, Created: now.UnixMilli()}, false}, // by gamay load
		{meta.Segment{Name: stamped, Created: now.UnixMilli() + day}, true},
		{meta.Segment{Name: stamped, Spec: 1, Created: now.UnixMilli() + day}, true},
		{meta.Segment{Name: "t_2023-01-09", Spec: 1, Created: now.UnixMilli()}, true},
		{meta.Segment{Name: stamped, Spec: 1, Created: now.UnixMilli(), Naming: meta.NamedByUser}, true},
	} {
		if test.segment.UserNamed() != test.named {
			t.Errorf("%+v counts as named by its user: %t", test.segment, !test.named)
		}
	}
}

// Servers flag an old file by the time of its overwrite, and lookUp picks among keys by the order of uploads.
func TestARewriteInPlaceKeepsTheOrderOfADimensionTable(t *testing.T) {
	w := newWorld(t, offline+`, "isDimTable": true`, "")
	old := w.add(10, 0)
	w.dead[old.Name] = 5
	swap, change := NewSwap("task", w.view, w.table(), Plan(w.view, w.table(), w.seen)), &meta.Change{}
	swap.AddOutput(completion.File{Hash: "new", Rows: 5})
	if err := swap.Commit(w.view, now, change); err != nil {
		t.Fatal(err)
	}
	s := w.view.Apply(change).TableByID("id").Segment(old.Name)
	if s.Hash != "new" || s.Created != old.Created || s.Origin().Overwrote != now.UnixMilli() {
		t.Errorf("the segment is %+v, from %+v", s, s.Origin())
	}
}
