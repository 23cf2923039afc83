package budget

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/gamaydb/gamay/internal/refusal"
)

// ask starts a reservation, and returns where it appears once it is granted.
func ask(ctx context.Context, p *Pool, use Use, bytes int64) **Reservation {
	var granted *Reservation
	go func() { granted, _ = p.Reserve(ctx, use, bytes) }()
	synctest.Wait()
	return &granted
}

func release(r **Reservation) {
	(*r).Release()
	synctest.Wait()
}

func TestAFullShareHoldsUpOnlyItsOwnUseAndKeepsTheOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx := NewPool(100), t.Context()
		first, large, small := ask(ctx, p, Builds, 15), ask(ctx, p, Builds, 1000), ask(ctx, p, Builds, 1)
		other := ask(ctx, p, Requests, 10)
		if *first == nil || *large != nil || *small != nil || *other == nil {
			t.Fatalf("granted: %v %v %v %v", *first, *large, *small, *other)
		}
		release(first)
		if *large == nil || *small != nil || p.Used(Builds) != p.Share(Builds) {
			t.Fatalf("the large one should run alone, but builds hold %d", p.Used(Builds))
		}
		release(large)
		release(large)
		if *small == nil || p.Used(Builds) != 1 {
			t.Fatalf("builds hold %d", p.Used(Builds))
		}
	})
}

func TestAFullPoolLetsBriefWorkThroughOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx := NewPool(100), t.Context()
		p.Add(Rows, 25)
		load := ask(ctx, p, Loads, 20)
		if !p.TryAdd(Keys, 15) || p.TryAdd(Keys, 1) || p.TryAdd(Buffers, 1) {
			t.Fatal("exactly 15 bytes were free")
		}
		build, push := ask(ctx, p, Builds, 20), ask(ctx, p, Requests, 10)
		if *load == nil || *build == nil || *push != nil {
			t.Fatalf("granted: %v %v %v", *load, *build, *push)
		}
		p.Add(Rows, -25)
		p.Add(Keys, -5)
		synctest.Wait()
		if *push == nil {
			t.Fatal("memory that was given back woke nobody")
		}
	})
}

func TestGivingUpIsAnOverloadAndFreesTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(100)
		ask(t.Context(), p, Builds, 10)
		impatient, cancel := context.WithCancel(t.Context())
		ask(impatient, p, Builds, 20)
		behind := ask(t.Context(), p, Builds, 5)
		cancel()
		synctest.Wait()
		_, err := p.Reserve(impatient, Builds, 20)
		if *behind == nil || refusal.KindOf(err) != refusal.Overloaded || p.Waiting() != 0 || p.Used(Builds) != 15 {
			t.Errorf("got %v, with %d waiting and %d bytes held", err, p.Waiting(), p.Used(Builds))
		}
	})
}

func TestAQueryWithAReservationCannotBeCrowdedOut(t *testing.T) {
	s := &Server{Pool: NewPool(100 << 20), PerQuery: 20 << 20}
	s.Pool.Add(Rows, 50<<20)
	plain := s.Open()
	if err := plain.Add(10<<20, "rows"); err != nil {
		t.Fatal("a quarter of their share is always the queries': ", err)
	}
	if plain.Add(1<<20, "rows") == nil || !plain.Crowded() {
		t.Fatal("a query grew in a full pool")
	}
	plain.Close()
	reserved, err := s.Reserve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if reserved.Held() != 20<<20 {
		t.Errorf("it holds %d bytes before it uses any", reserved.Held())
	}
	if reserved.Add(20<<20, "rows") != nil || reserved.Add(1, "rows") == nil || reserved.Crowded() || s.Used() != 20<<20 {
		t.Errorf("it should have exactly its own limit, and queries hold %d", s.Used())
	}
	reserved.Close()
	if s.Used() != 0 {
		t.Errorf("%d bytes are still held", s.Used())
	}
}
