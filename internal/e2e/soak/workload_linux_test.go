package soak

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

type source int

const (
	push source = iota
	kafka
	upload
)

const (
	batchRows   = 70
	segmentRows = 330
	// A brief table is dropped after this many batches, and gains a column half way.
	briefBatches = 12
)

// A workload is one table after another of the same kind.
type workload struct {
	name   string
	source source
	keys   keying
	brief  bool
}

// A table is one life of a workload's table. Each of its partitions gets the ids from 0 on.
type table struct {
	workload
	apitest.Client
	*run
	topic    *kafkatest.Topic
	producer *kgo.Client

	sent    []time.Time // of each batch
	widened bool
}

func (w workload) repeat(t *testing.T, r *run) {
	first := table{workload: w, Client: r.client, run: r}
	first.T = t
	if w.source == kafka {
		first.topic = kafkatest.NewTopic(t, r.broker, w.partitions())
		first.producer = first.topic.Producer()
	}
	for life := 0; r.ctx.Err() == nil; life++ {
		next := first
		next.name += fmt.Sprint(life / 2) // a name comes back once, and then never again
		next.live()
	}
}

func (w workload) partitions() int {
	if w.source == kafka {
		return 2
	}
	return 1
}

func (t *table) live() {
	t.CreateTable(t.schema(), t.config(0))
	var acknowledged atomic.Int64
	acknowledged.Store(time.Now().UnixMilli())
	stopTending := apitest.Meanwhile(t.T, t.tender(&acknowledged))
	defer stopTending()
	for next := time.Now(); (!t.brief || len(t.sent) < briefBatches) && t.sleep(time.Until(next)); {
		next = time.Now().Add(t.pause)
		t.send()
		acknowledged.Store(t.sent[len(t.sent)-1].UnixMilli())
		t.awaitAcknowledged()
		if t.brief && len(t.sent) == briefBatches/2 {
			t.widened = true
			t.Expect(http.StatusOK, http.MethodPut, "/schemas/"+t.name+"?reload=true", t.schema())
			t.done.add("schema changes", 1)
		}
	}
	stopTending()
	t.AwaitBody("/tables/"+t.name+"/health", `"healthy":true`)
	t.done.add("segments sealed or uploaded", t.segmentsMade())
	t.Delete("/tables/" + t.name + "?retention=0d")
	t.Delete("/schemas/" + t.name)
	t.done.add("tables dropped", 1)
}

// segmentsMade counts deleted segments too: the consuming ones are numbered by how many came before.
func (t *table) segmentsMade() (n int) {
	if t.source == upload {
		return len(t.sent)
	}
	latest := map[string]int{}
	for name := range apitest.Decode[map[string]any](t.T, t.Get("/segments/"+t.name+"/metadata")) {
		parts := strings.Split(name, "__")
		sequence, _ := strconv.Atoi(parts[2])
		latest[parts[1]] = max(latest[parts[1]], sequence)
	}
	for _, sequence := range latest {
		n += sequence
	}
	return n
}

func (t *table) send() {
	now, from := time.Now(), len(t.sent)*batchRows
	t.sent = append(t.sent, now)
	for partition := range t.partitions() {
		var lines []string
		for id := from; id < from+batchRows; id++ {
			lines = append(lines, fmt.Sprintf(`{"id":%d,"part":%d,"name":"k%d","ts":%d}`, id, partition, keyOf(id), now.UnixMilli()))
		}
		switch body := strings.Join(lines, "\n"); {
		case t.source == upload:
			t.Upload(t.name, body)
		case t.source == kafka:
			if err := t.producer.ProduceSync(t.T.Context(), kafkatest.Records(partition, lines...)...).FirstErr(); err != nil {
				t.T.Fatal(err)
			}
		case t.brief: // idempotency keys are kept for an hour, so a lasting table would rightly grow for that long
			t.With("Idempotency-Key", fmt.Sprint(from)).Post("/ingest/"+t.name, body)
		default:
			t.Post("/ingest/"+t.name, body)
		}
		t.done.add("rows", batchRows)
	}
}

// tender returns a task that does the next of an operator's chores, while rows arrive and queries run.
// It deletes no rows from the time of the last acknowledged batch on, since that would fail an upload under way.
func (t *table) tender(acknowledged *atomic.Int64) func() error {
	turn, last := 0, time.Now()
	return func() error {
		time.Sleep(t.pause / 4)
		if time.Since(last) < t.tending {
			return nil
		}
		turn, last = turn+1, time.Now()
		switch expiry := min(last.Add(-t.retention).UnixMilli(), acknowledged.Load()); {
		case turn%4 == 1:
			if err := t.chore("config changes", http.MethodPut, "/tables/"+t.name, t.config(turn/4+1)); err != nil {
				return err
			}
			return t.chore("reloads", http.MethodPost, "/segments/"+t.name+"/reload", "")
		case turn%4 == 2:
			return t.chore("retention runs", http.MethodGet, "/periodictask/run?taskname=RetentionManager", "")
		case turn%4 == 3 && t.source != upload:
			return t.chore("forced commits", http.MethodPost, "/tables/"+t.name+"/forceCommit", "")
		default:
			return t.chore("deletes by time", http.MethodDelete,
				fmt.Sprintf("/segments/%s/choose?startTimestamp=1&endTimestamp=%d&excludeOverlapping=true", t.name, expiry), "")
		}
	}
}

func (t *table) chore(name, method, path, body string) error {
	response, err := t.Send(method, path, body)
	if err == nil && response.Status != http.StatusOK {
		err = fmt.Errorf("%s %s: status %d: %s", method, path, response.Status, response.Body)
	}
	t.done.add(name, 1)
	return err
}

// A tally counts what a run has done.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name] += n
}

func (t *tally) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		parts = append(parts, fmt.Sprint(t.counts[name], " ", name))
	}
	return strings.Join(parts, ", ")
}
