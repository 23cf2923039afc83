package pool

import (
	"sync"
	"testing"
)

func TestABackgroundJobBorrowsTheCoresOfOneThatIsIdle(t *testing.T) {
	p, release := New(2), make(chan struct{})
	var idle, waiter, together sync.WaitGroup
	idle.Add(2)
	waiter.Go(func() {
		_ = p.Run(t.Context(), Background, 2, func(int) error {
			p.Idle(func() { idle.Done(); <-release })
			return nil
		})
	})
	idle.Wait()
	together.Add(2)
	err := p.Run(t.Context(), Background, 2, func(int) error {
		together.Done()
		together.Wait() // for ever, unless both tasks have a core
		return nil
	})
	close(release)
	waiter.Wait()
	if err != nil || p.helpers.Load() != 0 {
		t.Errorf("%v, with %d helpers still borrowed", err, p.helpers.Load())
	}
}
