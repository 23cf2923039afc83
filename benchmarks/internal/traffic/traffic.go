// Package traffic sends requests from many workers at once, and sums up how long they took.
package traffic

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Plan says how much to send.
type Plan struct {
	Workers  int
	Duration time.Duration
	// Rate is requests a second. Each is then due at a fixed time, and is timed from then, so a stall counts against
	// every request that it holds up (an open loop). With no rate, a worker sends as soon as it has its last reply.
	Rate float64
}

// Request is one that a worker is to send. Numbers count from 0, across all workers.
type Request struct {
	Worker int
	Number int64
	Due    time.Time
}

// Result is what came of a plan.
type Result struct {
	// Times has an entry for every request, whether it failed or not.
	Times      Times
	Errors     int
	FirstError error
	Elapsed    time.Duration
}

// PerSecond returns the rate of the requests that succeeded.
func (r Result) PerSecond() float64 { return float64(len(r.Times)-r.Errors) / r.Elapsed.Seconds() }

// timeout is how late a request may be before it is given up. It bounds a run at a rate that cannot be met.
const timeout = 10 * time.Second

var errTooLate = errors.New("given up, after waiting " + timeout.String() + " for its turn")

// Run calls send for each request of the plan.
func (p Plan) Run(ctx context.Context, send func(Request) error) Result {
	var (
		result  Result
		mutex   sync.Mutex
		next    atomic.Int64
		workers sync.WaitGroup
	)
	began := time.Now()
	for worker := range p.Workers {
		workers.Go(func() {
			for ctx.Err() == nil {
				request := Request{Worker: worker, Number: next.Add(1) - 1, Due: time.Now()}
				if p.Rate > 0 {
					request.Due = began.Add(time.Duration(float64(request.Number) * float64(time.Second) / p.Rate))
				}
				// The first is sent however late the workers start, or a short run would have no figures.
				if request.Number > 0 && request.Due.Sub(began) >= p.Duration {
					return
				}
				err := errTooLate
				if early := time.Until(request.Due); early > -timeout {
					time.Sleep(early)
					err = send(request)
				}
				took := time.Since(request.Due)
				mutex.Lock()
				result.Times = append(result.Times, took)
				if err != nil {
					result.Errors++
					result.FirstError = cmp.Or(result.FirstError, err)
				}
				mutex.Unlock()
			}
		})
	}
	workers.Wait()
	result.Elapsed = max(time.Since(began), p.Duration)
	return result
}

// Times is a sample of durations.
type Times []time.Duration

// Percentile returns, in milliseconds, the least time that the given percent of the sample do not exceed.
// It is NaN for an empty sample.
func (t Times) Percentile(percent float64) float64 {
	if len(t) == 0 {
		return math.NaN()
	}
	const slack = 1e-9 // 99.9% of 1,000 is a little over 999 in floating point
	rank := int(math.Ceil(percent*float64(len(t))/100 - slack))
	return float64(slices.Sorted(slices.Values(t))[max(rank, 1)-1]) / float64(time.Millisecond)
}
