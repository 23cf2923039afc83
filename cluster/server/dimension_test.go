package server

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine"
)

var dimensionLayout = layout{offline: true, top: `"isDimTable": true,`}

// planner stands for a broker that knows the table as it was at one moment, and asks one server.
type planner struct {
	table *meta.Table
	asks  *node
}

func (p planner) Table(string) (engine.Table, error) { return p, nil }
func (p planner) TableNames() []string               { return nil }

func (p planner) Rows() int64 { return 0 }

func (p planner) Info() engine.TableInfo {
	return engine.TableInfo{Name: "t", Schema: p.table.Config.Columns(p.table.Schema),
		Dimension: &engine.Dimension{ID: p.table.ID, Version: p.table.Version(), Key: []string{"id"}}}
}

func (p planner) Scan(ctx context.Context, scan *engine.Scan) (engine.Gathered, error) {
	partial, _, err := p.asks.Scan(ctx, scan, ScanRequest{TableID: p.table.ID, Segments: []SegmentRef{{Name: "first", Rows: 1}}})
	return engine.Gathered{Partials: []*engine.Partial{partial}}, err
}

func (p planner) expect(timeoutMs int, column string, id int, want string) {
	p.asks.rig.Helper()
	sql := fmt.Sprintf("SET timeoutMs=%d; SET enableNullHandling=true; SELECT lookUp('t', '%s', 'id', %d) FROM t", timeoutMs, column, id)
	result := p.asks.config.Engine.Run(background, engine.Request{SQL: sql}, p)
	defer result.Release()
	if got := fmt.Sprint(slices.Collect(result.Rows()), result.Err()); !strings.Contains(got, want) {
		p.asks.rig.Errorf("%s on %s gives %s, want %s", sql, p.asks.id, got, want)
	}
}

// heldStore gives no file while it is locked.
type heldStore struct {
	deepstore.Store
	sync.Mutex
}

func (h *heldStore) Get(ctx context.Context, key string) (io.ReadCloser, int64, error) {
	h.Lock()
	defer h.Unlock()
	return h.Store.Get(ctx, key)
}

// Timeouts of queries, in milliseconds. A server gives up after half, and needs the other half to say so.
const (
	brief   = 5_000
	patient = 60_000
)

func TestAServerThatLacksPartOfADimensionTableWaitsOrSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	a := r.add("a")
	r.create(dimensionLayout)
	r.load("first", 0, 1)
	r.load("rest", 1, 5)
	held := &heldStore{Store: r.deep}
	held.Lock()
	late := r.add("late", func(c *Config) { c.DeepStore = held })
	r.until("the newcomer is assigned both", func() bool {
		return r.table().Segment("first").AssignedTo("late") && r.table().Segment("rest").AssignedTo("late")
	})
	planner{r.table(), late}.expect(brief, "id", 4, "[] ServerSegmentMissing: lookUp cannot be answered: segment first of dimension table t_OFFLINE")
	go held.Unlock()
	planner{r.table(), late}.expect(patient, "id", 4, "[[4]]")

	// While a segment is overwritten, the old file must not answer for the new version, nor the new file for the old.
	var loading sync.WaitGroup
	old := r.table()
	held.Lock()
	loading.Go(func() { r.load("rest", 5, 9) })
	r.until("the version changes", func() bool { return r.table().Version() != old.Version() })
	planner{r.table(), late}.expect(brief, "id", 4, "segment rest of dimension table t_OFFLINE is not loaded")
	planner{r.table(), a}.expect(patient, "id", 4, "[[<nil>]]")
	planner{old, a}.expect(patient, "id", 4, "different versions")
	held.Unlock()
	loading.Wait()
	planner{r.table(), late}.expect(patient, "id", 8, "[[8]]")
}

func TestADimensionTableIsReadAgainAfterAReloadAndFreedWhenItIsDropped(t *testing.T) {
	r := newRig(t, 1)
	a := r.add("a")
	r.create(dimensionLayout)
	r.load("first", 3, 4)
	wider := dimensionLayout
	wider.fields = `{"name": "twice", "dataType": "LONG", "transformFunction": "id * 2", "defaultNullValue": -1},`
	r.update(wider)
	planner{r.table(), a}.expect(patient, "twice", 3, "[[-1]]")
	must(r.ctl.Segments.Reload(background, "t", "", false))(t)
	r.until("it is reloaded", func() bool { return r.table().Replica("first", "a").Reload > 0 })
	(planner{r.table(), a}).expect(patient, "twice", 3, "[[6]]")
	if a.metric("dimensionTableBytes") == 0 {
		t.Error("no memory is counted")
	}
	must(r.ctl.Tables.Delete(background, "t", nil))(t)
	r.until("its memory is freed", func() bool { return a.metric("dimensionTableBytes") == 0 })
}
