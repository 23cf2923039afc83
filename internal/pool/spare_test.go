package pool

import "testing"

func TestANewQueryStartsOnASpareProcessor(t *testing.T) {
	p := New(1)
	p.spare.Store(1)
	holding, letGo, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		ended <- p.Run(t.Context(), NewAccount("t"), 1, func(int) error {
			close(holding)
			<-letGo
			return nil
		})
	}()
	<-holding
	for range 3 { // each would wait for ever for the slot
		ran := false
		err := p.Run(t.Context(), NewAccount("t"), 1, func(int) error {
			ran = true
			return nil
		})
		if err != nil || !ran {
			t.Errorf("ran = %v, with %v", ran, err)
		}
	}
	close(letGo)
	if err := <-ended; err != nil || p.free.Load() != 1 || p.spare.Load() != 1 {
		t.Errorf("%d slots and %d spare processors are left, with %v", p.free.Load(), p.spare.Load(), err)
	}
}

func TestOnlyAUserWithWaitingLanesHasABacklog(t *testing.T) {
	p, flood := New(1), NewUserAccount("flood", "t")
	p.waiting.push(lane{job: &job{account: flood}})
	if !p.hasBacklog(NewUserAccount("flood", "other")) || p.hasBacklog(NewUserAccount("modest", "t")) {
		t.Error("the backlog is not the flooding user's alone")
	}
	p.waiting.pop()
	if p.hasBacklog(flood) {
		t.Error("an empty queue has a backlog")
	}
}
