package server

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/commit"
	"github.com/gamaydb/gamay/cluster/controller"
	"github.com/gamaydb/gamay/cluster/meta"
)

// version is what a message says of a key, and what a table shows of it.
type version struct {
	time, v int64
	note    string
	gone    bool
}

// model is a keyed table as a plain map. What is put into it also goes into the rig's stream.
type model struct {
	*rig
	kind       string
	partitions int
	keys       map[int64]version
	offsets    map[int64]int // of the message that each key's version came from
	produced   map[int]int   // by partition
	// trash has, for each deleted segment, the keys that went with it.
	trash map[string]map[int64]heldVersion
}

type heldVersion struct {
	version
	offset int
}

// laterKeys is where the keys begin that go to a partition which the stream has gained.
const laterKeys = 1_000_000

func newModel(t *testing.T, kind string, partitions int) *model {
	return &model{newRig(t, partitions), kind, partitions,
		map[int64]version{}, map[int64]int{}, map[int]int{}, map[string]map[int64]heldVersion{}}
}

func (m *model) partitionOf(key int64) int {
	if key >= laterKeys {
		return m.partitions
	}
	return int(key) % m.partitions
}

func (v version) message(key int64) string {
	return fmt.Sprintf(`{"id": %d, "ts": %d, "v": %d, "note": %q, "gone": %t}`, key, epoch+v.time, v.v, v.note, v.gone)
}

func (m *model) put(key int64, next version) {
	partition := m.partitionOf(key)
	m.stream.Produce(partition, next.message(key))
	m.produced[partition]++
	old, known := m.keys[key]
	switch {
	case known && (m.kind == dedup || next.time < old.time):
		return
	case known && m.kind == partialUpsert && !old.gone && !next.gone:
		next.v += old.v
	}
	m.keys[key], m.offsets[key] = next, m.produced[partition]-1
}

func (m *model) visible() map[int64]version {
	want := maps.Clone(m.keys)
	maps.DeleteFunc(want, func(_ int64, v version) bool { return v.gone && m.kind != dedup })
	return want
}

// agree waits until every running server shows what the model holds.
func (m *model) agree() {
	m.Helper()
	want := m.visible()
	for _, n := range m.nodes {
		if n.running.Load() == nil {
			continue
		}
		m.eventually(func() error {
			got, err := n.readKeys(routeOf(m.table()))
			if err == nil && !maps.Equal(got, want) {
				err = fmt.Errorf("%s shows\n%v, want\n%v", n.id, got, want)
			}
			return err
		})
	}
}

// expect requires the first answer of a server that is not flagged to be the model's.
func (m *model) expect(n *node) {
	m.Helper()
	var got map[int64]version
	m.eventually(func() (err error) {
		got, err = n.readKeys(routeOf(m.table()))
		return err
	})
	if want := m.visible(); !maps.Equal(got, want) {
		m.Fatalf("%s shows\n%v, want\n%v", n.id, got, want)
	}
}

// drain waits until every running server has consumed all messages, so that what happens next comes after them.
func (m *model) drain() {
	m.Helper()
	m.eventually(func() error {
		table := m.table()
		for _, n := range m.nodes {
			if n.running.Load() == nil {
				continue
			}
			consuming := n.Consuming(background, table.ID)
			for _, p := range table.Partitions() {
				info := consuming[p.Consuming]
				if info.ConsumerState != "CONSUMING" || info.PartitionToOffsetMap[strconv.Itoa(p.ID)] != strconv.Itoa(m.produced[p.ID]) {
					return fmt.Errorf("%s has not read all %d messages of partition %d: %+v", n.id, m.produced[p.ID], p.ID, info)
				}
			}
		}
		return nil
	})
}

// noteDeletions waits for the table's deletions, and drops the keys whose newest rows went with them.
func (m *model) noteDeletions() {
	m.Helper()
	m.until("the deletions are complete", func() bool { return !m.table().ChangingKeys() })
	for deleted := range m.table().Trash() {
		s := deleted.Segment
		if m.trash[s.Name] != nil || s.Status == meta.InProgress {
			continue
		}
		m.trash[s.Name] = map[int64]heldVersion{}
		start, end := must(strconv.Atoi(s.Stream.Start))(m), must(strconv.Atoi(s.Stream.End))(m)
		for key, v := range m.keys {
			if m.partitionOf(key) == s.Stream.Partition && start <= m.offsets[key] && m.offsets[key] < end {
				m.trash[s.Name][key] = heldVersion{v, m.offsets[key]}
				delete(m.keys, key)
			}
		}
	}
}

func (m *model) deleteSegments(segments ...*meta.Segment) {
	m.Helper()
	m.drain()
	var names []string
	for _, s := range segments {
		names = append(names, s.Name)
	}
	must(m.ctl.Segments.Delete(background, "t", names, nil))(m)
	m.noteDeletions()
}

func (m *model) runRetention() {
	m.Helper()
	m.drain()
	m.ok(m.ctl.RunTask(background, "RetentionManager"))
	m.noteDeletions()
}

// undelete restores a segment, whose keys then compete with those that the table has.
func (m *model) undelete(name string) {
	m.Helper()
	m.drain()
	m.ok(m.ctl.Segments.Restore(background, "t", name, false))
	for key, back := range m.trash[name] {
		held, known := m.keys[key]
		if !known || m.kind != dedup && (back.time > held.time || back.time == held.time && back.offset > m.offsets[key]) {
			m.keys[key], m.offsets[key] = back.version, back.offset
		}
	}
	delete(m.trash, name)
}

// restoreFromBackup replaces the table by a backup of it, which has no trash.
func (m *model) restoreFromBackup() {
	m.Helper()
	archive, _, err := m.ctl.Backups.Take(background, nil)
	m.ok(err)
	data := must(io.ReadAll(archive))(m)
	must(m.ctl.Tables.Delete(background, "t", new(time.Duration(0))))(m)
	must(m.ctl.Backups.Restore(background, bytes.NewReader(data), ""))(m)
	clear(m.trash)
}

func (m *model) discoverPartitions() {
	m.Helper()
	m.ok(m.ctl.RunTask(background, "RealtimeSegmentValidationManager"))
	m.until("the table has paused", func() bool {
		table := m.table()
		return table.Pause != nil && !slices.ContainsFunc(table.Partitions(), func(p *meta.Partition) bool { return p.Consuming != "" })
	})
}

// moveKeys grows the stream, and sends every key somewhere else. The model takes none of it, and nor may the table.
func (m *model) moveKeys(time int64) {
	m.Helper()
	m.drain()
	partitions := m.stream.AddPartition() + 1
	for key := range m.keys {
		m.stream.Produce((m.partitionOf(key)+1)%partitions, version{time: time, v: -1}.message(key))
	}
}

func (n *node) wipe() {
	n.stop()
	n.rig.ok(os.RemoveAll(n.dir()))
	n.start()
}

// GAMAY_SEEDS sets how many histories are tried for each kind of table.
func TestKeyedTablesAgreeWithAMapThroughRandomHistories(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("GAMAY_SEEDS"))
	forEachKind(t, []string{"full", "partial", "dedup"}, func(t *testing.T, kind string) {
		for seed := range max(seeds, 4) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runHistory(t, kind, uint64(seed)) })
		}
	})
}

// retentionFrom returns the retention under which, as of now, rows expire that are older than a time of the model.
func retentionFrom(cutoff int64) string {
	return fmt.Sprintf(`"retentionTimeUnit": "HOURS", "retentionTimeValue": "%d",`, int(time.Since(time.UnixMilli(epoch+cutoff)).Hours()))
}

const hour = int64(time.Hour / time.Millisecond)

// runHistory lets an hour pass with each step, and keeps rows for about eight.
func runHistory(t *testing.T, kind string, seed uint64) {
	const steps = 40
	random := rand.New(rand.NewPCG(seed, 1))
	m := newModel(t, kind, 2)
	nodes := []*node{m.add("a"), m.add("b")}
	m.create(layout{top: kind, replicas: 2, rows: 15, segments: retentionFrom(-8 * hour),
		protocol: []string{blocking, pauseless}[seed%2], indexes: []string{"", sortedByNote}[seed/2%2]})
	keys, grownAt := int64(40), 10+random.Int64N(steps)
	if kind == dedup {
		keys = 200
	}
	for step := range int64(steps) {
		if step == grownAt { // and no key moves
			m.stream.AddPartition()
			m.put(0, version{time: step * hour})
			m.discoverPartitions()
			m.ok(m.ctl.Consumption.Resume(background, "t", controller.ResumeOptions{KeysUnmoved: true}))
		}
		for range random.IntN(25) {
			key := random.Int64N(keys)
			if step >= grownAt && key%5 == 0 {
				key += laterKeys
			}
			m.put(key, version{(step + random.Int64N(4)) * hour, random.Int64N(100), fmt.Sprint(random.IntN(50)), random.IntN(8) == 0})
		}
		m.disturb(random, nodes[random.IntN(2)])
		m.skew.Add(int64(max(time.Hour, commit.Lease))) // which also ends the lease of a committer that was stopped
		_, _ = nodes[0].readKeys(routeOf(m.table()))
	}
	m.moveKeys(2 * steps * hour)
	m.discoverPartitions()
	nodes[0].wipe()
	m.agree()
}

func (m *model) disturb(random *rand.Rand, n *node) {
	switch random.IntN(14) {
	case 0:
		m.forceCommit()
	case 1:
		n.stop()
		n.start()
	case 2:
		n.wipe()
	case 3, 4:
		m.runRetention()
	case 5, 6:
		m.drain()
		segments := m.segments()
		m.deleteSegments(segments[random.IntN(len(segments))])
	case 7:
		if names := slices.Sorted(maps.Keys(m.trash)); len(names) > 0 {
			m.undelete(names[random.IntN(len(names))])
		}
	case 8:
		m.restoreFromBackup()
	case 9, 10:
		m.drain()
		n.stop()
		n.start()
		m.expect(n)
	default:
		m.agree()
	}
}
