package pool

import (
	"sync"
	"time"
)

// runInBackground always works on the caller's goroutine, so jobs within jobs cannot deadlock, and
// borrows helpers while cores are to spare.
func (p *Pool) runInBackground(j *job) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	for started := 1; ; {
		for ; started < j.lanes && p.borrowHelper(); started++ {
			number := started
			helpers.Go(func() {
				defer p.helpers.Add(-1)
				for p.stepPolitely(j, number) {
				}
			})
		}
		if !p.stepPolitely(j, 0) {
			return
		}
	}
}

func (p *Pool) borrowHelper() bool {
	if int(p.helpers.Add(1)) < p.cores {
		return true
	}
	p.helpers.Add(-1)
	return false
}

// Idle runs wait, which blocks a step of a background job. Meanwhile another such job may borrow the step's core.
func (p *Pool) Idle(wait func()) {
	p.helpers.Add(-1)
	defer p.helpers.Add(1)
	wait()
}

// stepPolitely runs a step, then pauses while queries fill every slot. The pause is at most twice the step,
// so builds keep a third of their speed under any load.
func (p *Pool) stepPolitely(j *job, lane int) bool {
	start := time.Now()
	if !j.advance(lane) {
		return false
	}
	for limit := 3 * time.Since(start); p.free.Load() == 0 && time.Since(start)+slice < limit && !j.closed.Load(); {
		time.Sleep(slice)
	}
	return true
}
