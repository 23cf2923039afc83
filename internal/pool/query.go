package pool

import (
	"slices"
	"time"
)

// lane is one line of a job's work. While it waits for a slot it is only an entry in the queue, not a goroutine.
type lane struct {
	job    *job
	number int
}

// runQuery starts on the caller's goroutine, so a short query on an idle server never changes threads.
func (p *Pool) runQuery(j *job) {
	start := time.Now()
	first := lane{job: j}
	if p.free.Load() <= 0 && j.account.Used() < slice && !p.hasBacklog(j.account) {
		p.runWithoutSlot(j, start)
	}
	if p.claim(first) {
		if next, ok := p.runSlices(first); ok {
			p.hand(next)
		}
	}
	p.wait(j)
	j.account.inJobs.Add(int64(time.Since(start)))
}

// hasBacklog reports whether lanes of the account's user are waiting. A flood must not fill the spare processors too.
func (p *Pool) hasBacklog(account *Account) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.waiting.all.parts, func(user *share) bool { return user.waiting > 0 && user.name == account.user })
}

// runWithoutSlot gives a new query its first slice on a spare processor, if there is one. Most end within it. To queue
// would cost them two changes of thread, and the wait for a step of another query, which may be long.
func (p *Pool) runWithoutSlot(j *job, start time.Time) {
	defer p.spare.Add(1)
	if p.spare.Add(-1) < 0 {
		return
	}
	for j.advance(0) && time.Since(start) < slice {
	}
	spent := time.Since(start)
	j.account.used.Add(int64(spent))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting.charge(j.account, spent)
}

// claim takes a free slot for l, or queues it.
func (p *Pool) claim(l lane) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.free.Load() <= 0 || l.job.closed.Load() {
		if !l.job.closed.Load() {
			p.waiting.push(l)
		}
		return false
	}
	p.free.Add(-1)
	l.job.running++
	return true
}

// hand has a worker run l, which holds a slot. There is a worker for each slot, so it never waits.
func (p *Pool) hand(l lane) {
	p.startWorkers.Do(func() {
		for range p.cores {
			go p.work(nil)
		}
	})
	select {
	case p.handed <- l:
	default: // steps that stood aside have made more lanes run than there are slots
		go func() { p.handed <- l }()
	}
}

// work uses each slot that it is handed until nobody wants it.
func (p *Pool) work(stop <-chan struct{}) {
	for {
		select {
		case l := <-p.handed:
			for ok := true; ok; {
				l, ok = p.runSlices(l)
			}
		case <-stop:
			return
		}
	}
}

// runSlices runs l until its slot is free or passes to another lane, which it returns.
func (p *Pool) runSlices(l lane) (lane, bool) {
	for {
		next, ok := p.pass(l, p.runSlice(l))
		if !ok || next != l {
			return next, ok
		}
	}
}

func (p *Pool) runSlice(l lane) time.Duration {
	j, start, aside := l.job, time.Now(), l.job.account.aside.Load()
	for j.advance(l.number) {
		elapsed := time.Since(start)
		// On a busy server more lanes would only add to a short job's cost.
		if l.number == 0 && !j.widened && elapsed > soloTime && (p.free.Load() > 0 || elapsed > slice) {
			p.widen(j)
		}
		if elapsed > slice {
			break
		}
	}
	return max(0, time.Since(start)-time.Duration(j.account.aside.Load()-aside))
}

func (p *Pool) widen(j *job) {
	j.widened = true
	for number := 1; number < j.lanes; number++ {
		if l := (lane{j, number}); p.claim(l) {
			p.hand(l)
		}
	}
}

// pass charges l for its slice and gives its slot to the most deserving lane, which may be l again.
func (p *Pool) pass(l lane, spent time.Duration) (lane, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	j := l.job
	p.waiting.charge(j.account, spent)
	j.account.used.Add(int64(spent))
	j.running--
	if !j.closed.Load() {
		p.waiting.push(l)
	} else if j.running == 0 && j.done != nil {
		close(j.done)
	}
	return p.reassign()
}

// reassign gives a slot to the most deserving lane, or else frees it.
func (p *Pool) reassign() (lane, bool) {
	if p.free.Load() < 0 { // a step that stood aside has gone on without a slot
		p.free.Add(1)
		return lane{}, false
	}
	for {
		next, ok := p.waiting.pop()
		if !ok {
			p.free.Add(1)
			return lane{}, false
		}
		if !next.job.closed.Load() {
			next.job.running++
			return next, true
		}
	}
}

// wait returns once j is closed and no lane runs it.
func (p *Pool) wait(j *job) {
	p.mu.Lock()
	if j.closed.Load() && j.running == 0 {
		p.mu.Unlock()
		return
	}
	j.done = make(chan struct{})
	p.mu.Unlock()
	select {
	case <-j.done:
	case <-j.ctx.Done():
		p.mu.Lock()
		if !j.closed.Load() {
			j.close(j.ctx.Err())
		}
		idle := j.running == 0
		p.mu.Unlock()
		if !idle {
			<-j.done
		}
	}
}
