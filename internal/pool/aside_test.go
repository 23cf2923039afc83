package pool

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestAStepThatStandsAsideLendsItsSlotAndIsNotCharged(t *testing.T) {
	p, account := New(1), NewAccount("t")
	const waiters = 3
	waiting, release := make(chan struct{}), make(chan struct{})
	var callers sync.WaitGroup
	var waited atomic.Int64
	start := time.Now()
	for range waiters {
		callers.Go(func() {
			err := p.Run(t.Context(), account, 1, func(int) error {
				p.StandAside(account, func() {
					defer func(start time.Time) { waited.Add(int64(time.Since(start))) }(time.Now())
					waiting <- struct{}{}
					<-release
				})
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	for range waiters {
		<-waiting
	}
	// With all three waiting, the only slot still serves others.
	err := p.Run(t.Context(), NewAccount("u"), 20, func(int) error {
		time.Sleep(time.Millisecond)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	close(release)
	callers.Wait()
	if outside := waiters*time.Since(start) - time.Duration(waited.Load()); account.Used() > outside {
		t.Errorf("steps that ran for at most %v are charged %v", outside, account.Used())
	}
	if free := p.free.Load(); free != 1 {
		t.Errorf("%d slots are free, of 1", free)
	}
}

func TestALongStepYieldsOnlyToOtherQueries(t *testing.T) {
	p, long := New(1), NewAccount("t")
	var other sync.WaitGroup
	var ran atomic.Bool
	err := p.Run(t.Context(), long, 1, func(int) error {
		p.Yield(long)
		if long.aside.Load() != 0 {
			t.Error("the step stood aside for nobody")
		}
		other.Go(func() {
			_ = p.Run(t.Context(), NewAccount("t"), 1, func(int) error {
				ran.Store(true)
				return nil
			})
		})
		for !ran.Load() {
			p.Yield(long)
		}
		return nil
	})
	other.Wait()
	if err != nil || p.free.Load() != 1 {
		t.Errorf("%d slots are free, of 1: %v", p.free.Load(), err)
	}
}
