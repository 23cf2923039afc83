// Package pool shares the cores between queries and builds.
//
// Go has no goroutine priorities, so work comes as short steps and the pool decides whose step runs next.
// Queries hold one of a fixed number of slots for a time slice. Builds hold none, and pause between their
// steps while queries want every core.
package pool

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// slice is how long a lane runs before it offers its slot. It bounds the wait of a point query.
	slice = 500 * time.Microsecond
	// soloTime is how long a job runs before it asks for more lanes: about what it costs to wake a thread and to
	// fill another core's cache.
	soloTime = 150 * time.Microsecond
)

// Pool schedules steps.
type Pool struct {
	cores int

	mu      sync.Mutex
	free    atomic.Int32 // slots; written under mu
	waiting fairQueue

	// handed carries lanes that hold a slot to the workers, which stay: a new goroutine's stack would have to grow
	// three times over before it could scan.
	handed       chan lane
	startWorkers sync.Once

	// spare counts the processors beyond the slots that no query is starting on.
	spare atomic.Int32

	helpers atomic.Int32 // goroutines that background jobs have borrowed
}

// Default is the process's pool.
var Default = New(runtime.GOMAXPROCS(0))

// New returns a pool that keeps at most this many cores busy with queries. Its workers, once started, never end.
func New(cores int) *Pool {
	p := &Pool{cores: cores, handed: make(chan lane, cores)}
	p.free.Store(int32(cores))
	return p
}

// Cores returns the most lanes that a job can have.
func (p *Pool) Cores() int { return p.cores }

// LeaveRoomForNetwork gives the Go runtime more processors than the pool fills. With none idle, the
// runtime polls the network only every 10 ms.
func (p *Pool) LeaveRoomForNetwork() {
	runtime.GOMAXPROCS(max(2*p.cores, runtime.GOMAXPROCS(0)))
	p.spare.Store(int32(p.cores))
}

// Account is the processor time of one query, which decides its priority.
type Account struct {
	user    string
	table   string
	arrival uint64
	used    atomic.Int64
	aside   atomic.Int64 // the time for which its steps have stood aside
	inJobs  atomic.Int64 // the time for which callers have waited in Spread
}

var arrivals atomic.Uint64

// NewAccount opens an account for a query on a table. Tables share the cores equally.
func NewAccount(table string) *Account { return NewUserAccount("", table) }

// NewUserAccount is NewAccount for a user's query. Users share the cores equally, and their tables share what each gets.
func NewUserAccount(user, table string) *Account {
	return &Account{user: user, table: table, arrival: arrivals.Add(1)}
}

// Used returns the time that the account's steps have run for.
func (a *Account) Used() time.Duration { return time.Duration(a.used.Load()) }

// Work returns a clock for timing a query's parts between two readings outside the pool. It counts the time of every lane,
// and not the time for which jobs waited for a slot.
func (a *Account) Work() time.Duration {
	return time.Since(epoch) + time.Duration(a.used.Load()-a.inJobs.Load())
}

var epoch = time.Now()

// Background is the account of builds and loads. Its tasks may block, and may call Run themselves.
var Background = new(Account)

// Run calls run for each task number below tasks, in parallel, starting them in order. It returns when all that
// started have ended, with the first error.
func (p *Pool) Run(ctx context.Context, account *Account, tasks int, run func(task int) error) error {
	var next atomic.Int64
	return p.Spread(ctx, account, tasks, func(int) (bool, error) {
		task := int(next.Add(1) - 1)
		if task >= tasks {
			return false, nil
		}
		return task+1 < tasks, run(task)
	})
}

// Step does a short piece of a job, and reports whether any is left to start. A lane runs one step at a time,
// so state kept per lane needs no lock.
type Step func(lane int) (more bool, err error)

// Spread calls step on up to this many lanes until it reports the end or an error, or ctx is done. It returns when
// no step is running. A step that panics fails the job, not the process.
func (p *Pool) Spread(ctx context.Context, account *Account, lanes int, step Step) error {
	j := &job{ctx: ctx, account: account, step: step, lanes: max(1, min(lanes, p.cores))}
	switch {
	case account != Background:
		p.runQuery(j)
	case isDeferrable(ctx):
		p.runDeferrable(j)
	default:
		p.runInBackground(j)
	}
	return j.err
}

type job struct {
	ctx     context.Context
	account *Account
	step    Step
	lanes   int
	widened bool // the other lanes have been asked for; only lane 0 touches it

	closed  atomic.Bool
	errOnce sync.Once
	err     error

	// These are guarded by the pool's mutex.
	running int
	done    chan struct{} // made only if the caller has to wait
}

// advance runs one step and reports whether another may follow.
func (j *job) advance(lane int) bool {
	if j.closed.Load() {
		return false
	}
	more, err := j.try(lane)
	if !more || err != nil {
		j.close(err)
	}
	return more && err == nil
}

func (j *job) try(lane int) (more bool, err error) {
	defer Recover(&err)
	if err := j.ctx.Err(); err != nil {
		return false, err
	}
	return j.step(lane)
}

func (j *job) close(err error) {
	if err != nil {
		j.errOnce.Do(func() { j.err = err })
	}
	j.closed.Store(true)
}
