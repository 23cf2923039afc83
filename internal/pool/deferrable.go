package pool

import (
	"context"
	"time"
)

type deferrableKey struct{}

// Deferrable marks the background jobs that are run with the context as work which no new row waits for, such as a merge.
// They take one core, and only half of it while queries arrive.
func Deferrable(ctx context.Context) context.Context {
	return context.WithValue(ctx, deferrableKey{}, true)
}

func isDeferrable(ctx context.Context) bool { return ctx.Value(deferrableKey{}) != nil }

// runDeferrable rests after a step that met a query, for as long as the step took.
func (p *Pool) runDeferrable(j *job) {
	for more := true; more; {
		start, queries := time.Now(), arrivals.Load()
		more = j.advance(0)
		if arrivals.Load() == queries && int(p.free.Load()) == p.cores {
			continue
		}
		select {
		case <-time.After(time.Since(start)):
		case <-j.ctx.Done():
		}
	}
}
