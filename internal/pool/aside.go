package pool

import (
	"slices"
	"time"
)

// StandAside lets others use the slot of a step while it waits, as for a client to read. The step then goes on at once,
// and the next slot to come free pays for it. Its account is not charged for the wait.
func (p *Pool) StandAside(account *Account, wait func()) {
	start, back := time.Now(), make(chan struct{})
	go p.work(back) // in the place of the worker that this may be
	p.mu.Lock()
	next, ok := p.reassign()
	p.mu.Unlock()
	if ok {
		p.hand(next)
	}
	defer func() {
		close(back)
		account.aside.Add(int64(time.Since(start)))
		p.mu.Lock()
		defer p.mu.Unlock()
		p.free.Add(-1)
	}()
	wait()
}

// Yield is for a step that cannot be short. If other queries are waiting, it stands aside for a slice.
func (p *Pool) Yield(account *Account) {
	if p.free.Load() > 0 {
		return
	}
	p.mu.Lock()
	wanted := p.waiting.all.holdsOtherThan(account)
	p.mu.Unlock()
	if wanted {
		p.StandAside(account, func() { time.Sleep(slice) })
	}
}

func (s *share) holdsOtherThan(account *Account) bool {
	return slices.ContainsFunc(s.lanes, func(l lane) bool { return l.job.account != account }) ||
		slices.ContainsFunc(s.parts, func(part *share) bool { return part.waiting > 0 && part.holdsOtherThan(account) })
}
