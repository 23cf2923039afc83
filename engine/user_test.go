package engine

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/pool"
)

// stalledTable is a catalog of one table, whose scans wait until they are let go.
type stalledTable struct {
	began chan struct{}
	letGo chan struct{}
	local bool
}

func (t stalledTable) Table(string) (Table, error) { return t, nil }
func (t stalledTable) TableNames() []string        { return nil }
func (t stalledTable) Rows() int64                 { return 0 }
func (t stalledTable) Info() TableInfo {
	return TableInfo{Name: "t", Schema: new(format.Schema), Local: t.local}
}

func (t stalledTable) Scan(ctx context.Context, _ *Scan) (Gathered, error) {
	t.began <- struct{}{}
	select {
	case <-t.letGo:
		return Gathered{}, nil
	case <-ctx.Done():
		return Gathered{}, ctx.Err()
	}
}

// stalling runs users' queries, some of which stay until the test ends.
type stalling struct {
	*testing.T
	engine  *Engine
	table   stalledTable
	running sync.WaitGroup
}

func newStalling(t *testing.T, options Options) *stalling {
	options.Timeout, options.SlowQuery = time.Minute, time.Minute
	s := &stalling{T: t, engine: New(options), table: stalledTable{began: make(chan struct{}, 1000), letGo: make(chan struct{})}}
	t.Cleanup(s.running.Wait)
	return s
}

func (s *stalling) run(user *User, sql string) error {
	_, err := s.engine.Run(s.Context(), Request{SQL: sql, User: user}, s.table).Collect(context.Background())
	return err
}

// hold starts a query that stays, or returns the reason why it is refused.
func (s *stalling) hold(user *User) error {
	ended := make(chan error, 1)
	s.running.Go(func() { ended <- s.run(user, "SELECT COUNT(*) FROM t") })
	select {
	case <-s.table.began:
		return nil
	case err := <-ended:
		return err
	}
}

func (s *stalling) expect(err error, want string) {
	s.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		s.Errorf("got the error %v, want %q", err, want)
	}
}

func TestAUserWhoFloodsLeavesPlacesForOthers(t *testing.T) {
	s := newStalling(t, Options{MaxQueries: 40})
	flood, held := &User{Name: "flood"}, 0
	for s.hold(flood) == nil {
		held++
	}
	if held != 24 { // four fifths of the table's 30
		t.Errorf("one user holds %d places", held)
	}
	s.expect(s.hold(flood), "kept for other users")
	s.expect(s.hold(&User{Name: "modest"}), "")
}

func TestQuotas(t *testing.T) {
	s := newStalling(t, Options{})
	rated := &User{Name: "rated", Quota: Quota{QueriesPerSecond: 0.001}}
	s.expect(s.run(rated, "SELECT 1"), "")
	s.expect(s.run(rated, "SELECT 1"), "over the quota")
	s.expect(s.run(&User{Name: "another", Quota: rated.Quota}, "SELECT 1"), "")

	s.expect(s.run(&User{Name: "brief", Quota: Quota{Timeout: time.Millisecond}}, "SET timeoutMs=600000; SELECT COUNT(*) FROM t"), "ran out of time")
	for len(s.table.began) > 0 {
		<-s.table.began
	}

	single := &User{Name: "single", Quota: Quota{ConcurrentQueries: 1}}
	s.expect(s.hold(single), "")
	s.expect(s.run(single, "SET timeoutMs=20; SELECT 1"), "waited behind the 1 that user single may run")
	s.running.Go(func() { close(s.table.letGo) })
	s.expect(s.run(single, "SELECT 1"), "")
}

func TestQueriesThatStallDoNotKeepTheirUsersOthersFromStarting(t *testing.T) {
	s := newStalling(t, Options{})
	s.table.local = true
	s.expect(s.run(&User{Name: "other"}, "SELECT 1"), "")
	busy := &User{Name: "busy"}
	for range 3 * pool.Default.Cores() {
		s.expect(s.hold(busy), "")
	}
	s.expect(s.run(busy, "SELECT 1"), "")
	if now := time.Now(); !s.engine.contention.note("busy", now) || s.engine.contention.note("busy", now.Add(contentionTime)) {
		t.Error("the starts are not limited for just as long as another user is active")
	}
}

func TestUsersTakeTurnsAtMemory(t *testing.T) {
	s := newStalling(t, Options{Memory: 1 << 20, QueryMemory: 1 << 20})
	all, err := s.engine.memory.Reserve(t.Context())
	s.expect(err, "")
	served := make(chan string, 11)
	wait := func(name string) {
		q := &query{engine: s.engine, user: &User{Name: name}}
		s.expect(s.engine.admit(q), "")
		s.running.Go(func() {
			if memory, err := q.reserveMemory(t.Context()); err == nil {
				served <- name
				memory.Close()
			}
		})
	}
	awaitQueue := func(length int) {
		for s.engine.Budget().Waiting() < length {
			runtime.Gosched()
		}
	}
	for range 10 {
		wait("flood")
	}
	awaitQueue(1)
	wait("modest")
	awaitQueue(2)
	all.Close()
	if first, second := <-served, <-served; second != "modest" {
		t.Errorf("%s and %s are served first", first, second)
	}
}
