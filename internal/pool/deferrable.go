package pool

import (
	"context"
	"time"
)

type deferrableKey struct{}

// Deferrable marks the background jobs that are run with the context as work which no new row waits for, such as a merge.
// They take one core, and only a quarter of it while queries arrive.
func Deferrable(ctx context.Context) context.Context {
	return context.WithValue(ctx, deferrableKey{}, true)
}

func isDeferrable(ctx context.Context) bool { return ctx.Value(deferrableKey{}) != nil }

// restPerStep leaves three queries in four with every core. One that overlaps a step can take twice as long on two cores.
const restPerStep = 3

// runDeferrable rests after a step that met a query, in proportion to the time that the step took.
func (p *Pool) runDeferrable(j *job) {
	for more := true; more; {
		start, queries := time.Now(), arrivals.Load()
		more = j.advance(0)
		if arrivals.Load() == queries && int(p.free.Load()) == p.cores {
			continue
		}
		select {
		case <-time.After(restPerStep * time.Since(start)):
		case <-j.ctx.Done():
		}
	}
}
