package server

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/refusal"
)

const addedColumn = `{"name": "added", "dataType": "INT"},`

// updateAtOnce changes the table, without waiting for its servers to consume with the change.
func (r *rig) updateAtOnce(l layout) {
	schema, table := r.parse(l)
	before := r.table().CurrentSpec
	ctx, cancel := context.WithCancel(background)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = r.ctl.Tables.UpdateWithSchema(ctx, schema, table) // it is cancelled
	}()
	r.until("the change is stored", func() bool { return r.table().CurrentSpec > before })
	cancel()
	<-done
}

func TestPushWaitsForTheSegmentOfAnOldSchemaToEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, 0)
	a := r.add("a")
	r.create(layout{push: true})
	must(a.Push(background, "t", "", []byte(lines(0, 5))))(t)
	a.refuse(completion.Consumed)
	r.updateAtOnce(layout{push: true, fields: addedColumn})
	r.ok(a.config.Cache.Sync(background))
	impatient, cancel := context.WithCancel(background)
	cancel()
	_, err := a.Push(impatient, "t", "", []byte(lines(5, 10)))
	if refusal.KindOf(err) != refusal.Unavailable || !strings.Contains(err.Error(), "yet to commit") {
		t.Fatalf("with the old segment open, a push gave %v", err)
	}
	a.intercept(nil)
	must(a.Push(background, "t", "", []byte(lines(5, 10))))(t)
	a.awaitIDs(sequence(0, 10))
	if first := r.segments()[0]; first.Rows != 5 {
		t.Errorf("the old schema's segment has %d rows", first.Rows)
	}
}

func TestRestartedServerReadsNoMessageWithASchemaThatChangedMeanwhile(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		r := newRig(t, 1)
		a := r.add("a")
		r.create(layout{protocol: mode})
		r.produce(0, 10)
		r.awaitAll()
		a.stop()
		r.updateAtOnce(layout{protocol: mode, fields: addedColumn})
		r.produce(0, 10)
		a.visible.Store(4)
		a.start()
		r.awaitDone(1)
		// Until the server hears of the next segment, a scan is flagged by its watermark, which count does not look at.
		r.ok(a.config.Cache.Sync(background))
		r.ok(a.catchUp())
		if n, err := a.count(routeOf(r.table())); !errors.Is(err, errIncomplete) {
			t.Errorf("with 4 of 10 rows read again, the count gave %d and %v", n, err)
		}
		a.visible.Store(20)
		r.awaitAll()
		if first := r.segments()[0]; first.Rows != 0 {
			t.Errorf("the old schema's segment has %d rows", first.Rows)
		}
	})
}

func TestPushTableOfARemovedServerMovesAndReportsItsLog(t *testing.T) {
	t.Parallel()
	r := newRig(t, 0)
	a := r.add("a")
	r.create(layout{push: true, rows: 10})
	b := r.add("b")
	must(a.Push(background, "t", "", []byte(lines(0, 15))))(t)
	r.awaitDone(1)
	a.stop()
	r.eventually(func() error { return r.ctl.Servers.Remove(background, "a") })
	r.until("the loss is recorded", func() bool { return len(r.table().Partition(0).Losses) > 0 })
	if loss := r.table().Partition(0).Losses[0]; !strings.HasSuffix(loss.From, ":10") || !strings.Contains(loss.Cause, "push log") {
		t.Errorf("the record says %+v", loss)
	}
	must(b.Push(background, "t", "", []byte(lines(10, 12))))(t)
	b.awaitIDs(sequence(0, 12))
}
