package detach

import (
	"sync"
	"testing"
)

type taskFunc func(detach func())

func (f taskFunc) Run(detach func()) { f(detach) }

func TestAShortTaskAllocatesNothing(t *testing.T) {
	runs := 0
	var task Task = taskFunc(func(func()) { runs++ })
	allocations := testing.AllocsPerRun(100, func() {
		if !Run(task) {
			t.Error("the task did not finish")
		}
	})
	if allocations > 0 || runs != 101 {
		t.Errorf("%d runs made %v allocations each", runs, allocations)
	}
}

func TestATaskGoesOnAfterAnyOfItsGoroutinesDetaches(t *testing.T) {
	var callers sync.WaitGroup
	for i := range 2 * maxIdle {
		callers.Go(func() {
			returned, done := make(chan struct{}), make(chan struct{})
			finished := Run(taskFunc(func(detach func()) {
				var helper sync.WaitGroup
				if i%2 == 0 {
					detach()
				} else {
					helper.Go(detach)
				}
				helper.Wait()
				<-returned
				close(done)
			}))
			if finished {
				t.Error("a task that detached is said to have finished")
			}
			close(returned)
			<-done
		})
	}
	callers.Wait()
}
