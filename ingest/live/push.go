package live

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gamaydb/gamay/ingest/pushcheck"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/refusal"
)

// pushWait bounds how long a push waits for the table to be ready for its rows.
const pushWait = 30 * time.Second

// PushRequest is some rows to push.
type PushRequest struct {
	// Key is the idempotency key, if there is one.
	Key string
	// Body is only read, and not after Push has returned.
	Body []byte
	// MaxErrors is how many bad rows are left out before the request is refused. Below zero, there is no limit.
	MaxErrors int64
}

// Pushed says what Push did.
type Pushed struct {
	Rows int `json:"rows"`
	// Duplicate says that an earlier request with the same key stored them.
	Duplicate bool `json:"duplicate,omitempty"`
	// Rejected lists the first of the RejectedRows that were left out.
	RejectedRows int                `json:"rejectedRows,omitempty"`
	Rejected     []pushcheck.BadRow `json:"rejected,omitempty"`
}

// Push checks rows, appends them to the table's log, and returns once they are on disk.
func (t *Table) Push(ctx context.Context, request PushRequest) (Pushed, error) {
	spec, err := t.awaitPushable(ctx)
	if err != nil {
		return Pushed{}, err
	}
	if !spec.Config.Pushed() {
		return Pushed{}, refusal.Invalid.Errorf("table %s takes no pushed rows: its streamType is not push", t.name)
	}
	checked, err := t.checkRows(ctx, spec, request.Body, pushcheck.Options{MaxErrors: request.MaxErrors})
	if err != nil {
		return Pushed{}, err
	}
	log, err := t.streams.pushLog()
	if err != nil {
		return Pushed{}, err
	}
	receipt, err := log.Append(ctx, request.Key, checked.Lines)
	if errors.Is(err, stream.ErrLogFull) {
		err = refusal.Overloaded.Wrap(err)
	}
	if err == nil && !receipt.Duplicate {
		t.counters.rejected.Add(float64(checked.BadRows))
	}
	return Pushed{receipt.Rows, receipt.Duplicate, checked.BadRows, checked.Bad}, err
}

// awaitPushable returns the spec with which new rows will be stored. After a change, that is not certain until the
// end of the open segment is fixed: it would read them with its own spec, and drop the values of new columns.
func (t *Table) awaitPushable(ctx context.Context) (spec Spec, err error) {
	ready := func() bool {
		t.mu.RLock()
		defer t.mu.RUnlock()
		spec = t.spec
		if t.partitions[0] == nil {
			return true
		}
		open := t.partitions[0].consuming()
		return open == nil || open.segment.Spec.Number == spec.Number || !open.segment.Spec.Config.Pushed()
	}
	if ready() {
		return spec, nil
	}
	ctx, cancel := context.WithTimeout(ctx, pushWait)
	defer cancel()
	if t.changed.until(ctx, ready) != nil {
		return spec, refusal.Unavailable.Errorf(
			"nothing was stored, since table %s has yet to commit the rows from before its schema or config changed", t.name)
	}
	return spec, nil
}

// checkerPool keeps checkers between requests, since making one compiles the table's transforms.
type checkerPool struct {
	spec int
	sync.Pool
}

func (t *Table) checkRows(ctx context.Context, spec Spec, body []byte, options pushcheck.Options) (pushcheck.Checked, error) {
	pool := t.checkers.Load()
	if pool == nil || pool.spec != spec.Number {
		pool = &checkerPool{spec: spec.Number}
		t.checkers.Store(pool)
	}
	checker, _ := pool.Get().(*pushcheck.Checker)
	if checker == nil {
		table, err := spec.Config.Expand(t.host.options.Lookup)
		if err == nil {
			checker, err = pushcheck.New(spec.Schema, table)
		}
		if err != nil {
			return pushcheck.Checked{}, err
		}
	}
	defer pool.Put(checker)
	return checker.Check(ctx, body, options)
}

// SpecNumber returns the number of the latest spec that the table has been given.
func (t *Table) SpecNumber() int { return t.currentSpec().Number }
