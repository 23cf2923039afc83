package simulator

import (
	"container/heap"
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/ingest/deletes"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

const (
	tableID    = metatest.TableID
	partitions = 2
	// Faults strike, and messages are produced, during the storm. The cluster must then be whole within recovery.
	storm    = 25 * time.Second
	recovery = 3 * time.Minute

	sessionTimeout = 4 * time.Second
	replaceAfter   = 12 * time.Second
)

// world is one run.
type world struct {
	random *rand.Rand
	now    time.Time
	queue  queue
	trace  func(string)
	broken error // the first invariant that failed
	defect defect
	tally  tally

	store store.Store
	// truth is the latest view. Each node has an older or equal one of its own.
	truth       *meta.View
	controllers []*controller
	servers     []*server

	// log lists, for each partition, the offsets that hold a message. There are gaps, as after compaction.
	log [partitions][]int
	// deep is the deep store, and everDurable holds the hash of each file that was ever safe on some disk.
	deep        map[string]file
	everDurable map[string]bool
	deepDown    bool
	// unreliability is the chance that a message or a write goes wrong.
	unreliability float64
	// merged holds the rows of each merged segment, by name. It is nil in a run without merges.
	merged     map[string][]int
	mergeUntil time.Time
	// deleted holds each version of the table's deleted rows, and erased the offsets that DELETE has taken, by partition.
	deleted []*deletes.Set
	erased  [partitions][]int
}

// tally counts how often the interesting things happened, to show that schedules reach them.
type tally map[string]int

// setups returns the changes that create each kind of table on three servers.
func setups(t testing.TB) (changes []*meta.Change) {
	const rows = metatest.Stream + "realtime.segment.flush.threshold.segment.rows=8"
	const rollsUp = "tableIndexConfig/aggregateMetrics=true"
	for replication := 1; replication <= 3; replication++ {
		for _, settings := range [][]string{{rows}, {rows, metatest.Blocking}, {rows, metatest.Upsert, metatest.Strict}, {rows, rollsUp}} {
			change := metatest.NewTable(t, metatest.Config(t, config.Realtime, replication, settings...), "s0", "s1", "s2")
			for id := range partitions {
				change.Table(tableID).Partitions[id] = &meta.Partition{ID: id, Offset: "0"}
			}
			changes = append(changes, change)
		}
	}
	return changes
}

func newWorld(seed uint64, setups []*meta.Change, planted defect) (*world, error) {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1_800_000_000, 0), defect: planted, tally: tally{},
		store: store.NewTree().Connect(), deep: map[string]file{}, everDurable: map[string]bool{},
	}
	empty, err := meta.Load(context.Background(), w.store)
	if err != nil {
		return nil, err
	}
	w.truth, err = meta.Write(context.Background(), w.store, empty, pick(w, setups))
	w.unreliability = pick(w, []float64{0, 0.02, 0.15})
	for i := range 2 {
		w.controllers = append(w.controllers, newController(w, fmt.Sprint("c", i)))
	}
	for i := range 3 {
		w.servers = append(w.servers, newServer(w, fmt.Sprint("s", i)))
	}
	return w, err
}

// run plays the schedule, and returns what went wrong.
func (w *world) run() error {
	for _, n := range w.nodes() {
		n.start()
	}
	for id := range partitions {
		w.produce(id, w.now.Add(storm))
	}
	for range 1 + w.random.IntN(8) {
		w.after(w.upTo(storm), w.strike)
	}
	w.after(storm, func() { w.unreliability = 0 })

	calm, deadline := w.now.Add(storm+longestFault), w.now.Add(storm+longestFault+recovery)
	for w.runUntil(calm); w.broken == nil; w.runUntil(w.now.Add(time.Second)) {
		lack := w.checkWhole()
		if lack == nil {
			return nil
		}
		if w.now.After(deadline) {
			return fmt.Errorf("not whole %v after the last fault: %w", recovery, lack)
		}
	}
	return w.broken
}

func (w *world) nodes() (all []*node) {
	for _, c := range w.controllers {
		all = append(all, &c.node)
	}
	for _, s := range w.servers {
		all = append(all, &s.node)
	}
	return all
}

func (w *world) table() *meta.Table { return w.truth.TableByID(tableID) }

// publish makes a view the truth. Each node hears of it after a delay of its own.
func (w *world) publish(v *meta.View) {
	w.truth = v
	for _, n := range w.nodes() {
		n.notify()
	}
}

func (w *world) produce(partition int, until time.Time) {
	for range 1 + w.random.IntN(3) {
		w.log[partition] = append(w.log[partition], w.logEnd(partition)+pick(w, []int{0, 0, 0, 3}))
	}
	for _, s := range w.servers {
		s.after(w.delay(), s.read)
	}
	if w.now.Before(until) {
		w.after(w.upTo(4*time.Second), func() { w.produce(partition, until) })
	}
}

func (w *world) logEnd(partition int) int {
	if log := w.log[partition]; len(log) > 0 {
		return log[len(log)-1] + 1
	}
	return 0
}

// messages returns the offsets from start up to end that hold a message.
func (w *world) messages(partition, start, end int) (offsets []int) {
	for _, offset := range w.log[partition] {
		if start <= offset && offset < end {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

// send delivers a message to a node's present run: usually once and soon, but perhaps late, twice or never.
func (w *world) send(to *node, deliver func()) {
	if !w.unlucky() {
		to.after(w.delay(), deliver)
	}
	if w.unlucky() {
		to.after(w.upTo(20*time.Second), deliver)
	}
}

func (w *world) delay() time.Duration {
	if w.unlucky() {
		return w.upTo(3 * time.Second)
	}
	return w.upTo(5 * time.Millisecond)
}

func (w *world) unlucky() bool { return w.unreliability > 0 && w.random.Float64() < w.unreliability }

func (w *world) upTo(limit time.Duration) time.Duration {
	return 1 + time.Duration(w.random.Int64N(int64(limit)))
}

func pick[T any](w *world, choices []T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		w.trace(w.now.UTC().Format("04:05.000 ") + fmt.Sprintf(format, args...))
	}
}

func (w *world) failf(format string, args ...any) {
	if w.broken == nil {
		w.broken = fmt.Errorf(format, args...)
	}
}

func (w *world) after(wait time.Duration, do func()) {
	w.queue.pushed++
	heap.Push(&w.queue, &event{w.now.Add(wait).UnixNano(), w.queue.pushed, do})
}

func (w *world) runUntil(end time.Time) {
	for w.broken == nil && w.queue.Len() > 0 && w.queue.events[0].at <= end.UnixNano() {
		next := heap.Pop(&w.queue).(*event)
		w.now = time.Unix(0, next.at)
		next.do()
	}
	w.now = end
}

type event struct {
	at    int64
	order int
	do    func()
}

// queue is a heap of events, by time and then in the order that they came.
type queue struct {
	events []*event
	pushed int
}

func (q *queue) Len() int      { return len(q.events) }
func (q *queue) Swap(i, j int) { q.events[i], q.events[j] = q.events[j], q.events[i] }
func (q *queue) Push(e any)    { q.events = append(q.events, e.(*event)) }

func (q *queue) Less(i, j int) bool {
	a, b := q.events[i], q.events[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (q *queue) Pop() any {
	last := q.events[len(q.events)-1]
	q.events = q.events[:len(q.events)-1]
	return last
}
