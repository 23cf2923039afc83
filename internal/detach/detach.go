// Package detach lets a call that turns out to be long go on in the background.
//
// A task runs as a coroutine of its caller. Switching to one wakes no thread, so a short task costs about what a plain
// call would.
package detach

import (
	"iter"
	"sync"
)

// Task is work that may outlast the call that starts it.
type Task interface {
	// Run may call detach once, from any goroutine that it waits for. A panic after that ends the process.
	Run(detach func())
}

// Run returns true once the task has finished, or false as soon as it detaches.
func Run(task Task) (finished bool) {
	w := takeWorker()
	w.task = task
	finished, _ = w.resume()
	if finished {
		w.release()
		return true
	}
	go func() {
		w.resume()
		w.release()
	}()
	return false
}

// worker is a coroutine. It is kept for the next task, which then need not grow a stack.
type worker struct {
	task   Task
	resume func() (finished, alive bool)
	stop   func()
}

const maxIdle = 256

var (
	mu   sync.Mutex
	idle []*worker
)

func takeWorker() *worker {
	mu.Lock()
	defer mu.Unlock()
	if last := len(idle) - 1; last >= 0 {
		w := idle[last]
		idle = idle[:last]
		return w
	}
	w := new(worker)
	w.resume, w.stop = iter.Pull(w.serve)
	return w
}

func (w *worker) serve(yield func(finished bool) bool) {
	detach := func() { yield(false) }
	for more := true; more; more = yield(true) {
		w.task.Run(detach)
	}
}

func (w *worker) release() {
	w.task = nil
	mu.Lock()
	defer mu.Unlock()
	if len(idle) < maxIdle {
		idle = append(idle, w)
	} else {
		w.stop()
	}
}
