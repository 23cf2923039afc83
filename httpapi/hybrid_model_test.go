package httpapi_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// event is a row that either half, or both, may come to hold.
type event struct {
	id   int
	line string
}

// hybridModel changes a hybrid table at random. Files hold whole slots of time, as the exports of a batch job do, and
// the stream holds any rows at all. The table must always show the union of the two.
type hybridModel struct {
	*hybrid
	random *rand.Rand
	slots  [][]event

	files, deletedFiles map[string][]int // the slots of each offline segment
	streamed            map[int]bool     // the ids that were ever pushed
	deletedFromStream   []string
	expired             int
}

type timeFormat struct {
	column string
	slot   time.Duration
	spell  func(time.Time) any
}

var modelFormats = []timeFormat{
	{millisColumn, time.Hour, func(t time.Time) any { return t.UnixMilli() }},
	{millisColumn, 24 * time.Hour, func(t time.Time) any { return t.UnixMilli() }},
	{`"dataType":"INT","format":"1:DAYS:EPOCH"`, 24 * time.Hour, func(t time.Time) any { return t.Unix() / 86400 }},
	{`"dataType":"LONG","format":"1:MICROSECONDS:EPOCH"`, time.Hour, func(t time.Time) any { return t.UnixMicro() }},
	{`"dataType":"DATE"`, 24 * time.Hour, func(t time.Time) any { return t.Format(`"2006-01-02"`) }},
	{`"dataType":"TIMESTAMP(6)"`, time.Hour, func(t time.Time) any { return t.Format(`"2006-01-02 15:04:05.000000"`) }},
	// The times run across September 2001, when a count of seconds gained a digit.
	{`"dataType":"STRING","format":"1:SECONDS:EPOCH"`, time.Hour, func(t time.Time) any { return fmt.Sprintf(`"%d"`, t.Unix()) }},
	{`"dataType":"STRING","format":"SIMPLE_DATE_FORMAT|yyyy-MM-dd"`, 24 * time.Hour, func(t time.Time) any { return t.Format(`"2006-1-2"`) }},
}

func TestAHybridTableShowsEveryRowOnceWhateverHappens(t *testing.T) {
	t.Parallel()
	for seed, format := range modelFormats {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			newHybridModel(start(t), uint64(seed), format).run()
		})
	}
}

func (m *hybridModel) run() {
	steps := []func(){m.stream, m.stream, m.upload, m.upload, m.deleteFile, m.restoreFile, m.retain, m.deleteOrRestoreStreamed}
	for range 40 {
		steps[m.random.IntN(len(steps))]()
		m.check()
	}
	m.catchUp()
	m.check()
}

func newHybridModel(c apitest.Client, seed uint64, format timeFormat) *hybridModel {
	m := &hybridModel{random: rand.New(rand.NewPCG(seed, 17)), hybrid: &hybrid{Client: c},
		files: map[string][]int{}, deletedFiles: map[string][]int{}, streamed: map[int]bool{}}
	m.CreateTable(schema("h", format.column), offline("h", "DAILY"), keptFor("1", pushed("h")))
	const slots = 60
	first, id := at("2001-09-09T00:00:00").Add(-slots/2*format.slot), 0
	for slot := range slots {
		var events []event
		for range m.random.IntN(5) {
			when := first.Add(time.Duration(slot)*format.slot + time.Duration(m.random.Int64N(int64(format.slot))))
			events, id = append(events, event{id, fmt.Sprintf(`{"id":%d,"ts":%v}`+"\n", id, format.spell(when))}), id+1
		}
		m.slots = append(m.slots, events)
	}
	return m
}

// someSlots returns slots that lie near each other, with gaps.
func (m *hybridModel) someSlots() (slots []int) {
	first := m.random.IntN(len(m.slots))
	for slot := first; slot < min(first+1+m.random.IntN(14), len(m.slots)); slot++ {
		if m.random.IntN(4) > 0 {
			slots = append(slots, slot)
		}
	}
	return slots
}

func (m *hybridModel) stream() {
	var lines string
	for _, slot := range m.someSlots() {
		for _, e := range m.slots[slot] {
			if !m.streamed[e.id] && m.random.IntN(6) > 0 {
				m.streamed[e.id], lines = true, lines+e.line
			}
		}
	}
	if lines == "" {
		return
	}
	m.pushed = len(m.ids("h_REALTIME"))
	m.push(lines)
	if m.random.IntN(3) > 0 {
		m.commit()
	}
}

// taken reports whether another file, which may be restored, has a slot.
func (m *hybridModel) taken(slot int, except string) bool {
	for _, files := range []map[string][]int{m.files, m.deletedFiles} {
		for name, slots := range files {
			if name != except && slices.Contains(slots, slot) {
				return true
			}
		}
	}
	return false
}

// upload adds a file, or overwrites one.
func (m *hybridModel) upload() { m.uploadSlots(fmt.Sprint("file", m.random.IntN(8)), m.someSlots()) }

func (m *hybridModel) uploadSlots(name string, slots []int) {
	slots = slices.DeleteFunc(slots, func(slot int) bool { return m.taken(slot, name) })
	var lines string
	for _, slot := range slots {
		for _, e := range m.slots[slot] {
			lines += e.line
		}
	}
	if lines != "" && m.deletedFiles[name] == nil {
		uploadAs(m.Client, "h", name, lines)
		m.files[name] = slots
	}
}

func (m *hybridModel) pick(names []string) string {
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	return names[m.random.IntN(len(names))]
}

func (m *hybridModel) deleteFile() {
	name := m.pick(slices.Collect(maps.Keys(m.files)))
	if name != "" {
		m.Delete("/segments/h_OFFLINE/" + name)
		m.deletedFiles[name] = m.files[name]
		delete(m.files, name)
	}
}

func (m *hybridModel) restoreFile() {
	name := m.pick(slices.Collect(maps.Keys(m.deletedFiles)))
	if name != "" {
		m.Post("/segments/h_OFFLINE/"+name+"/restore", "")
		m.files[name] = m.deletedFiles[name]
		delete(m.deletedFiles, name)
	}
}

func (m *hybridModel) deleteOrRestoreStreamed() {
	if len(m.deletedFromStream) > 0 {
		m.Post("/segments/h_REALTIME/"+m.deletedFromStream[0]+"/restore", "")
		m.deletedFromStream = m.deletedFromStream[1:]
		return
	}
	m.commit()
	rows := m.Query("SELECT DISTINCT $segmentName FROM h_REALTIME LIMIT 1000").Rows()
	name := m.pick(slices.Concat(apitest.Decode[[][]string](m.T, rows)...))
	if name != "" {
		m.Delete("/segments/h_REALTIME/" + name)
		m.deletedFromStream = append(m.deletedFromStream, name)
	}
}

// retain runs retention, which every realtime row is past. It must change no answer.
func (m *hybridModel) retain() {
	before, streamed := m.ids("h"), len(m.ids("h_REALTIME"))
	runRetention(m.Client)
	m.expired += streamed - len(m.ids("h_REALTIME"))
	if after := m.ids("h"); !slices.Equal(before, after) {
		m.T.Fatalf("retention has changed the rows\nfrom %v\n  to %v", before, after)
	}
}

// catchUp gives the offline half every row and a later day, after which retention has nothing left to keep.
func (m *hybridModel) catchUp() {
	for len(m.deletedFiles) > 0 {
		m.restoreFile()
	}
	all := make([]int, len(m.slots))
	for slot := range all {
		all[slot] = slot
	}
	m.uploadSlots("rest", all)
	m.commit()
	m.retain()
	m.Post("/tables/h/timeBoundary", "")
	m.retain()
	m.Delete("/tables/h/timeBoundary")
	if left := m.ids("h_REALTIME"); len(left) > 0 || m.expired == 0 {
		m.T.Errorf("retention has deleted %d rows, and keeps %v", m.expired, left)
	}
}

func (m *hybridModel) ids(table string) []int {
	return slices.Concat(apitest.Decode[[][]int](m.T, m.Query("SELECT id FROM "+table+" ORDER BY id LIMIT 10000").Rows())...)
}

func (m *hybridModel) check() {
	m.T.Helper()
	want := m.ids("h_REALTIME")
	for _, slots := range m.files {
		for _, slot := range slots {
			for _, e := range m.slots[slot] {
				want = append(want, e.id)
			}
		}
	}
	slices.Sort(want)
	want = slices.Compact(want)
	if got := m.ids("h"); !slices.Equal(got, want) {
		m.T.Fatalf("with the files %v\n got %v\nwant %v", m.files, got, want)
	}
	m.expectCount(len(want))
	m.Query("EXPLAIN PLAN FOR SELECT COUNT(*) FROM h")
	odd := len(slices.DeleteFunc(want, func(id int) bool { return id%2 == 0 }))
	m.ExpectRows("SELECT COUNT(*) FROM h WHERE id % 2 = 1", fmt.Sprintf("[[%d]]", odd))
}

// keptFor gives a table config a retention of some days.
func keptFor(days, config string) string {
	return strings.Replace(config, `"segmentsConfig":{`, `"segmentsConfig":{"retentionTimeUnit":"DAYS","retentionTimeValue":"`+days+`",`, 1)
}

func runRetention(c apitest.Client) { c.Get("/periodictask/run?taskname=RetentionManager") }
