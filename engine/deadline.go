package engine

import (
	"context"
	"errors"
	"sync"
	"time"
)

// deadline is the context of a query. Unlike that of [context.WithDeadline], its time can be moved and stopped.
type deadline struct {
	context.Context
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	timer   *time.Timer
	timeout time.Duration
	since   time.Time // from when the timeout counts
	pauses  int       // that are under way
	paused  time.Time
}

// Err implements [context.Context].
func (d *deadline) Err() error {
	err := d.Context.Err()
	if err != nil && errors.Is(context.Cause(d.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}

// Deadline implements [context.Context]. It gives the time as it stands now.
func (d *deadline) Deadline() (time.Time, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	at := d.since.Add(d.timeout)
	if d.pauses > 0 {
		at = at.Add(time.Since(d.paused))
	}
	outer, limited := d.Context.Deadline()
	if limited && outer.Before(at) {
		return outer, true
	}
	return at, true
}

func (d *deadline) expire() { d.cancel(context.DeadlineExceeded) }

// arm sets the timer. The caller holds the mutex.
func (d *deadline) arm() {
	switch left := d.timeout - time.Since(d.since); {
	case d.pauses > 0:
		d.timer.Stop()
	case left <= 0:
		d.expire()
	case d.timer == nil:
		d.timer = time.AfterFunc(left, d.expire)
	default:
		d.timer.Reset(left)
	}
}

func (d *deadline) set(timeout time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.timeout = timeout
	d.arm()
}

// renew has the timeout count from now.
func (d *deadline) renew() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pauses == 0 {
		d.since = time.Now()
		d.arm()
	}
}

// pause stops the time until resume. Pauses may overlap.
func (d *deadline) pause() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pauses++
	if d.pauses == 1 {
		d.paused = time.Now()
		d.arm()
	}
}

func (d *deadline) resume() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pauses--
	if d.pauses == 0 {
		d.since = d.since.Add(time.Since(d.paused))
		d.arm()
	}
}

// stop ends the context, once nothing else uses it.
func (d *deadline) stop() {
	if d.timer != nil {
		d.timer.Stop()
	}
	d.cancel(nil)
}

// openEnded hides a deadline that may yet move, from work on other nodes. That work ends when it is cancelled.
type openEnded struct{ context.Context }

// Deadline implements [context.Context].
func (openEnded) Deadline() (time.Time, bool) { return time.Time{}, false }
