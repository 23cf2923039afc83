// Package sourcetest is the contract that every stream source must pass, and helpers for a source's own tests.
package sourcetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
)

// A Fixture is a new, empty stream of one partition, whose fetch timeout is well under a second.
type Fixture struct {
	Source stream.Source

	// Produce appends the values in one batch, stamped with the present time, and returns once they are stored.
	Produce func(values ...string)

	// Expire deletes all that was produced, which ends at the offset given, as retention would.
	// It is nil if the test server cannot.
	Expire func(end stream.Offset)

	// Recreate deletes the stream and makes an empty one of the same name. It is nil if the source
	// has no fingerprints.
	Recreate func()
}

// Run checks a source against the promises of package stream.
func Run(t *testing.T, newFixture func(*testing.T) Fixture) {
	for _, check := range []struct {
		name string
		run  func(*testing.T, Fixture)
	}{
		{"ReadsEveryMessageOnceInOrder", readsEveryMessageOnceInOrder},
		{"ResumesAtAnyMessage", resumesAtAnyMessage},
		{"StopsAtAnExactOffset", stopsAtAnExactOffset},
		{"StartsWhereAsked", startsWhereAsked},
		{"FollowsAQuietPartition", followsAQuietPartition},
		{"ReadsOnAfterCancellation", readsOnAfterCancellation},
		{"CarriesLargeMessages", carriesLargeMessages},
		{"RefusesAnUnknownPartition", refusesAnUnknownPartition},
		{"ReportsWhatExpired", reportsWhatExpired},
		{"NoticesRecreation", noticesRecreation},
	} {
		t.Run(check.name, func(t *testing.T) {
			fixture := newFixture(t)
			t.Cleanup(func() { fixture.Source.Close() })
			check.run(t, fixture)
		})
	}
}

func (f Fixture) play(t *testing.T, start stream.Start) *Tape {
	t.Helper()
	return Play(t, f.Source, 0, Locate(t, f.Source, 0, start))
}

func readsEveryMessageOnceInOrder(t *testing.T, f Fixture) {
	before := time.Now().Add(-time.Second).UnixMilli()
	for n := 0; n < 3000; n += 500 {
		f.Produce(Numbers(n, n+500)...)
	}
	tape := f.play(t, stream.Smallest())
	for len(tape.Values) < 3000 {
		batch := tape.Step()
		if left := 3000 - len(tape.Values); left > 0 && batch.Lag == 0 {
			t.Fatalf("the lag is 0 with %d messages left", left)
		}
		for _, m := range batch.Messages {
			if m.Timestamp < before || m.Timestamp > time.Now().UnixMilli() {
				t.Fatalf("message %s has timestamp %d; the test began at %d", m.Value, m.Timestamp, before)
			}
		}
	}
	tape.Expect()
	if !slices.Equal(tape.Values, Numbers(0, 3000)) || tape.Lost != nil || tape.Last.Ended {
		t.Fatalf("read %d values, lost %v, ended %v", len(tape.Values), tape.Lost, tape.Last.Ended)
	}
}

func resumesAtAnyMessage(t *testing.T, f Fixture) {
	f.Produce(Numbers(0, 3)...)
	f.Produce("3")
	f.Produce(Numbers(4, 6)...)
	spans := f.play(t, stream.Smallest()).Expect(Numbers(0, 6)...).Spans
	for i, span := range spans {
		at := Play(t, f.Source, 0, span.From).Expect(Numbers(i, 6)...)
		after := Play(t, f.Source, 0, span.To).Expect(Numbers(i+1, 6)...)
		if !slices.Equal(at.Spans, spans[i:]) || !slices.Equal(after.Spans, spans[i+1:]) || at.Lost != nil || after.Lost != nil {
			t.Fatalf("from message %d the offsets are %v and %v, lost %v %v; want those of %v", i, at.Spans, after.Spans, at.Lost,
				after.Lost, spans)
		}
	}
}

func stopsAtAnExactOffset(t *testing.T, f Fixture) {
	f.Produce(Numbers(0, 10)...)
	end := f.play(t, stream.Smallest()).Expect(Numbers(0, 10)...).Spans[6].To
	replica, count := f.play(t, stream.Smallest()), 0
	for head := (stream.Batch{}); head.Next != end; count += len(head.Messages) {
		head, _ = replica.Step().Cut(end)
	}
	if count != 7 {
		t.Fatalf("%d messages lie before %v, want 7", count, end)
	}
}

func startsWhereAsked(t *testing.T, f Fixture) {
	whenEmpty := []*Tape{f.play(t, stream.Smallest()), f.play(t, stream.Largest()), f.play(t, stream.At(time.Now()))}
	f.Produce("a", "b")
	time.Sleep(20 * time.Millisecond)
	between := time.Now()
	time.Sleep(20 * time.Millisecond)
	f.Produce("c", "d")
	largest, future := f.play(t, stream.Largest()), f.play(t, stream.At(time.Now().Add(time.Hour)))
	f.Produce("e")
	largest.Expect("e")
	future.Expect("e")
	f.play(t, stream.At(between)).Expect("c", "d", "e")
	for _, tape := range append(whenEmpty, f.play(t, stream.At(between.Add(-time.Hour)))) {
		tape.Expect("a", "b", "c", "d", "e")
		if tape.Lost != nil {
			t.Fatalf("lost %v", tape.Lost)
		}
	}
}

func followsAQuietPartition(t *testing.T, f Fixture) {
	tape := f.play(t, stream.Smallest()).Expect().Expect()
	for _, value := range Numbers(0, 3) {
		f.Produce(value)
		tape.Expect(value)
	}
	tape.Expect()
	if tape.Last.Next != tape.Spans[2].To {
		t.Fatalf("with nothing to pass, the position moved from %v to %v", tape.Spans[2].To, tape.Last.Next)
	}
}

func readsOnAfterCancellation(t *testing.T, f Fixture) {
	f.Produce("a")
	tape := f.play(t, stream.Smallest()).Expect("a")
	for _, timeout := range []time.Duration{0, time.Millisecond, 10 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		var err error
		for err == nil {
			_, err = tape.Read(ctx)
		}
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want the context's error", err)
		}
		f.Produce(timeout.String())
		tape.Expect(timeout.String())
	}
}

func carriesLargeMessages(t *testing.T, f Fixture) {
	large := strings.Repeat("é0123456789", 70_000)
	for _, value := range []string{"a", large, large + "!", "b"} {
		f.Produce(value)
	}
	f.play(t, stream.Smallest()).Expect("a", large, large+"!", "b")
}

func refusesAnUnknownPartition(t *testing.T, f Fixture) {
	partitions, err := f.Source.Partitions(Context(t))
	if err != nil || len(partitions) != 1 || partitions[0].ID != 0 {
		t.Fatalf("got partitions %v, %v", partitions, err)
	}
	if offset, err := f.Source.Locate(Context(t), 7, stream.Smallest()); err == nil {
		t.Fatalf("partition 7 starts at %v", offset)
	}
}

func reportsWhatExpired(t *testing.T, f Fixture) {
	if f.Expire == nil {
		t.Skip("the test server cannot expire messages")
	}
	f.Produce(Numbers(0, 5)...)
	f.Produce(Numbers(5, 10)...)
	tape := f.play(t, stream.Smallest()).Expect(Numbers(0, 10)...)
	tape.Close()
	f.Expire(tape.Last.Next)
	f.Produce("new")
	late := Play(t, f.Source, 0, tape.Spans[3].To).Expect("new")
	if len(late.Lost) != 1 || late.Lost[0].To.Before(tape.Last.Next) {
		t.Fatalf("lost %v, want one range from %v to %v", late.Lost, tape.Spans[3].To, tape.Last.Next)
	}
	if fresh := f.play(t, stream.Smallest()).Expect("new"); fresh.Lost != nil {
		t.Fatalf("a reader from the smallest offset lost %v", fresh.Lost)
	}
}

func noticesRecreation(t *testing.T, f Fixture) {
	if f.Recreate == nil {
		t.Skip("the source has no fingerprints")
	}
	ctx := Context(t)
	partitions, err := f.Source.Partitions(ctx)
	if err != nil {
		t.Fatal(err)
	}
	f.Produce("a", "b")
	running := f.play(t, stream.Smallest()).Expect("a", "b")
	f.Recreate()
	f.Produce(Numbers(0, 10)...) // the new log has passed the old offset
	if batch, err := running.Read(ctx); !errors.Is(err, stream.ErrReplaced) {
		t.Fatalf("a running reader got %d messages and %v", len(batch.Messages), err)
	}
	restarted, err := f.Source.Open(ctx, 0, running.Last.Next, partitions[0].Fingerprint)
	if err == nil {
		defer restarted.Close()
		_, err = restarted.Read(ctx)
	}
	if !errors.Is(err, stream.ErrReplaced) {
		t.Fatalf("a restarted reader got %v", err)
	}
	f.play(t, stream.Smallest()).Expect(Numbers(0, 10)...)
}
