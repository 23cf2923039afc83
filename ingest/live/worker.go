package live

import "context"

// worker is the goroutine that runs a replica's jobs, one at a time. Table.mu guards running and cancel.
type worker struct {
	wake    wakeup // says that the record changed
	running bool
	cancel  context.CancelFunc // ends the present job
}

// changed sets the worker going after news from outside. The caller holds Table.mu.
func (r *replica) changed() {
	r.publish()
	if !r.segment.Repair {
		r.note(repairEnded)
	}
	switch {
	case r.worker.running:
		r.worker.wake.send()
	case r.nextJob() == nil:
		r.stopWorker()
	case r.table.ctx.Err() == nil:
		r.worker.running = true
		r.table.running.Go(r.work)
	}
}

func (w *worker) cancelJob() {
	if w.cancel != nil {
		w.cancel()
	}
}

// A job brings a replica one step closer to its record.
type job func(context.Context) error

// nextJob returns nil if there is nothing to do. The caller holds Table.mu.
func (r *replica) nextJob() job {
	switch s, tiering := &r.segment, r.coldJob(); {
	case r.quarantined != nil:
		return r.moveDamagedFile
	case tiering != nil:
		return tiering
	case !s.Assigned && (r.content != nil || len(r.found) > 0):
		return r.drop
	case !s.Assigned || s.Cold:
		return nil
	case !s.Done:
		return r.complete
	case r.state.repair == replaying:
		return r.replay
	case r.content == nil || r.content.Hash != s.Hash:
		return r.load
	case s.Repair && !s.Stored && r.state.repair != uploaded:
		return r.store
	case r.reloaded < s.Reload, r.content.Unordered && s.Stored:
		return r.reload
	}
	return nil
}

func (r *replica) work() {
	for failures := 0; ; {
		ctx, next := r.beginJob()
		if next == nil {
			return
		}
		switch err := next(ctx); {
		case ctx.Err() != nil:
		case err != nil:
			r.setProblem(err)
			retries.Wait(ctx, failures, r.worker.wake)
			failures++
		default:
			r.setProblem(nil)
			failures = 0
		}
	}
}

func (r *replica) beginJob() (ctx context.Context, next job) {
	t := r.table
	t.mu.Lock()
	defer t.mu.Unlock()
	r.worker.cancelJob()
	next = r.nextJob()
	if next == nil && r.problem != nil { // the job that failed is no longer needed, as when a peer has stored the file
		r.problem = nil
		r.publish()
	}
	if next == nil || t.ctx.Err() != nil {
		r.stopWorker()
		return nil, nil
	}
	ctx, r.worker.cancel = context.WithCancel(t.ctx)
	return ctx, next
}

// stopWorker notes that no worker runs. The caller holds Table.mu.
func (r *replica) stopWorker() {
	r.worker.running, r.worker.cancel = false, nil
	if !r.listed() {
		delete(r.table.replicas, r.name)
	}
}
