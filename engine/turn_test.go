package engine

import (
	"context"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/pool"
)

func TestAFloodLeavesACoreToOtherUsers(t *testing.T) {
	e, cores := New(Options{MaxQueries: 1 << 20}), pool.Default.Cores()
	admit := func(user string) *turn {
		q := &query{engine: e, user: &User{Name: user}, info: QueryInfo{Started: time.Now()}}
		if err := e.admit(q); err != nil {
			t.Fatal(err)
		}
		return &q.turn
	}
	for range floodPerCore * cores {
		if alone := admit("flood"); alone.starting.places != nil || alone.underWay.places != nil {
			t.Fatal("a user who is alone is held back")
		}
	}
	modest, flood := admit("modest"), admit("flood")
	if cap(modest.starting.places) != cores || cap(flood.starting.places) != max(1, cores-1) {
		t.Errorf("%d and %d queries may start on %d cores", cap(modest.starting.places), cap(flood.starting.places), cores)
	}
}

func TestALeaseEndsOnceAndAtTheLatestWithItsTerm(t *testing.T) {
	places := make(chan struct{}, 1)
	expiring, next, late := lease{places: places}, lease{places: places}, lease{places: places}
	if expiring.take(t.Context(), time.Microsecond) != nil || next.take(t.Context(), time.Hour) != nil {
		t.Fatal("a free place is refused")
	}
	expiring.end()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if late.take(cancelled, time.Hour) == nil {
		t.Error("a place is given twice")
	}
	late.end()
	next.end()
	if len(places) > 0 {
		t.Error("a place is lost")
	}
}
