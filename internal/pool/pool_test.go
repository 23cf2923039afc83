package pool

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestEveryTaskRunsOnceWithinTheSlots(t *testing.T) {
	p := New(3)
	var running atomic.Int32
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			runs := make([]int, 50)
			err := p.Run(t.Context(), NewAccount("t"), len(runs), func(task int) error {
				defer running.Add(-1)
				if running.Add(1) > 3 {
					return errors.New("more tasks run than there are slots")
				}
				runs[task]++
				time.Sleep(50 * time.Microsecond)
				return nil
			})
			for task, n := range runs {
				if n != 1 || err != nil {
					t.Errorf("task %d ran %d times: %v", task, n, err)
				}
			}
		})
	}
	callers.Wait()
}

func TestBackgroundJobsNest(t *testing.T) {
	p := New(2)
	var leaves atomic.Int32
	err := p.Run(t.Context(), Background, 8, func(int) error {
		return p.Run(t.Context(), Background, 8, func(int) error {
			leaves.Add(1)
			return nil
		})
	})
	if err != nil || leaves.Load() != 64 {
		t.Errorf("%d tasks ran: %v", leaves.Load(), err)
	}
}

func TestAPanicFailsOnlyItsJob(t *testing.T) {
	p := New(1)
	err := p.Run(t.Context(), NewAccount("t"), 3, func(int) error { panic("bug") })
	if _, ok := errors.AsType[*PanicError](err); !ok {
		t.Errorf("got %v", err)
	}
	if err := p.Run(t.Context(), NewAccount("t"), 1, func(int) error { return nil }); err != nil {
		t.Error(err)
	}
}

func TestAWaitingJobCanBeCancelled(t *testing.T) {
	p := New(1)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	err := p.Run(t.Context(), NewAccount("t"), 1, func(int) error {
		return p.Run(ctx, NewAccount("t"), 1, func(int) error { return errors.New("ran without a slot") })
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

// TestSharesAreFair plays the queue with made-up times: on one table a scan against a flood of point queries,
// and on another a single scan.
func TestSharesAreFair(t *testing.T) {
	var q fairQueue
	enqueue := func(table string, used time.Duration) {
		account := NewAccount(table)
		account.used.Store(int64(used))
		q.push(lane{job: &job{account: account}})
	}
	enqueue("busy", time.Hour)
	enqueue("quiet", time.Hour)
	for range 100 {
		enqueue("busy", 0)
	}
	type kind struct {
		table string
		scan  bool
	}
	shares, total := map[kind]time.Duration{}, time.Duration(0)
	for total < time.Second {
		l, _ := q.pop()
		account, spent := l.job.account, 30*time.Microsecond
		if account.Used() > 0 {
			spent = slice
		}
		q.charge(account, spent)
		shares[kind{account.table, account.Used() > 0}] += spent
		total += spent
		enqueue(account.table, account.Used())
	}
	for k, want := range map[kind]time.Duration{{"quiet", true}: total / 2, {"busy", true}: total / 4, {"busy", false}: total / 4} {
		if (shares[k] - want).Abs() > total/50 {
			t.Errorf("%v got %v of %v, want %v", k, shares[k], total, want)
		}
	}
}

// TestUsersShareTheCoresEqually plays one user's scans of many tables against another's single scan.
func TestUsersShareTheCoresEqually(t *testing.T) {
	var q fairQueue
	for i := range 200 {
		q.push(lane{job: &job{account: NewUserAccount("flood", strconv.Itoa(i%20))}})
	}
	q.push(lane{job: &job{account: NewUserAccount("modest", "0")}})
	slices := map[string]int{}
	for range 1000 {
		l, _ := q.pop()
		q.charge(l.job.account, slice)
		slices[l.job.account.user]++
		q.push(l)
	}
	if slices["modest"] != 500 {
		t.Errorf("the users got %v slices", slices)
	}
}

func TestUsersWhoHaveLeftAreForgotten(t *testing.T) {
	var q fairQueue
	q.push(lane{job: &job{account: NewAccount("t")}})
	for i := range 10 * maxParts {
		q.charge(NewUserAccount(strconv.Itoa(i), "t"), slice)
	}
	if len(q.all.parts) > maxParts || q.all.waiting != 1 || q.all.neediest() == nil {
		t.Errorf("the queue holds %d users, and %d lanes", len(q.all.parts), q.all.waiting)
	}
}
