package server

import (
	"errors"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTimeLimitKeepsTheRestOfAFetchedBatch(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.add("a")
	r.create(layout{rows: 1 << 30, stream: `"realtime.segment.flush.threshold.time": "1",`})
	r.produce(0, 20_000)
	r.awaitDone(2)
	r.awaitAll()
}

func TestIdlePartitionIsSealedButAnEmptySegmentIsNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.add("a")
	r.create(layout{stream: `"realtime.segment.flush.threshold.idle.time": "20", "realtime.segment.flush.threshold.time": "1h",`})
	r.produce(0, 7)
	r.awaitDone(1)
	time.Sleep(100 * time.Millisecond)
	r.wantRanges("0-7:7")
}

func TestConsumptionGoesOnDuringABuildAsThePolicySays(t *testing.T) {
	t.Parallel()
	for policy, want := range map[string]int{
		"ALLOW_ALWAYS": 150, "ALLOW_DURING_BUILD_ONLY": 150, "ALLOW_DURING_DOWNLOAD_ONLY": 100, "DISALLOW_ALWAYS": 100,
	} {
		t.Run(policy, func(t *testing.T) {
			r := newRig(t, 1)
			a := r.add("a")
			started, release := a.holdBuilds()
			r.create(layout{protocol: pauseless + `"parallelSegmentConsumptionPolicy": "` + policy + `",`})
			r.produce(0, 150)
			<-started
			time.Sleep(30 * time.Millisecond) // for a consumer that should wait to show that it does not
			a.awaitIDs(r.ids[:want])
			release()
			r.awaitAll()
		})
	}
}

func TestConsumptionGoesOnDuringADownloadAsThePolicySays(t *testing.T) {
	t.Parallel()
	for policy, want := range map[string]int{
		"ALLOW_ALWAYS": 30, "ALLOW_DURING_BUILD_ONLY": 10, "ALLOW_DURING_DOWNLOAD_ONLY": 30, "DISALLOW_ALWAYS": 10,
	} {
		t.Run(policy, func(t *testing.T) {
			r := newRig(t, 1)
			winner, ahead := r.add("a"), r.add("b")
			winner.visible.Store(10)
			ahead.neverWin()
			started, release := ahead.holdBuilds() // which holds downloads too
			r.create(layout{replicas: 2, protocol: pauseless + `"parallelSegmentConsumptionPolicy": "` + policy + `",`})
			r.produce(0, 30)
			winner.awaitIDs(r.ids[:10])
			ahead.awaitIDs(r.ids)
			r.forceCommit()
			<-started
			time.Sleep(30 * time.Millisecond)
			ahead.awaitIDs(r.ids[:want])
			release()
			ahead.awaitIDs(r.ids)
		})
	}
}

func TestStuckConsumerShowsItsCauseRetriesAndObeysAForcedCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	a := r.add("a")
	a.cutOff.Store(true)
	r.create(layout{})
	r.produce(0, 10)
	a.awaitProblem("no such host")
	r.forceCommit()
	r.awaitDone(1)
	a.cutOff.Store(false)
	r.awaitAll()
	r.until("the problem is gone", func() bool { return a.problem() == "" })
	r.wantRanges("0-0:0")
}

func TestRestartedServerFlagsItsAnswersUntilItHasCaughtUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	a := r.add("a")
	r.create(layout{})
	r.produce(0, 50)
	r.awaitAll()
	a.stop()
	a.visible.Store(20)
	a.start()
	if _, err := a.count(routeOf(r.table())); !errors.Is(err, errIncomplete) || a.Ready() == nil {
		t.Fatalf("with 20 of 50 rows read again, the count gave %v and readiness %v", err, a.Ready())
	}
	a.visible.Store(50)
	r.eventually(a.Ready)
	if n := must(a.count(routeOf(r.table())))(t); n != 50 {
		t.Errorf("a ready server counts %d rows, want 50", n)
	}
}

func TestBadMessagesAreListedAndSkipped(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	a := r.add("a")
	r.create(layout{})
	r.produce(0, 2)
	r.stream.Produce(0, slices.Repeat([]string{`{"id": "x` + strings.Repeat("y", 2000)}, 150)...)
	r.produce(0, 2)
	r.awaitAll()
	rejected := a.Rejected(r.table().ID)
	last := rejected[len(rejected)-1]
	if len(rejected) != 100 || last.Offset != "151" || last.Reason == "" || len(last.Message) != 1024 {
		t.Errorf("%d messages are listed, the last as %+v", len(rejected), last)
	}
	if n := a.metric("invalidRealtimeRowsDropped"); n != 150 {
		t.Errorf("%v messages are counted, want 150", n)
	}
}

func TestBadMessageStopsItsPartitionOnRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	a := r.add("a")
	r.create(layout{stream: `"stopOnDecodeError": "true",`})
	r.produce(0, 2)
	r.stream.Produce(0, `{"id": "x`)
	r.produce(0, 2)
	a.awaitProblem("stopOnDecodeError: message at offset 2 of partition 0")
	a.awaitIDs(r.ids[:2])
	if n := a.metric("invalidRealtimeRowsDropped"); n != 0 {
		t.Errorf("%v messages were dropped", n)
	}
}

func TestCountNeverFallsOrOvershootsThroughHundredsOfSeals(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		const partitions, rounds, batch = 2, 400, 7
		r := newRig(t, partitions)
		a := r.add("a")
		r.create(layout{rows: 10, protocol: mode})
		route, last := routeOf(r.table()), 0
		for round := 0; last < rounds*batch; round++ {
			if round < rounds {
				r.produce(round%partitions, batch)
			}
			if round%5 == 0 { // the broker lags
				route = routeOf(r.table())
			}
			n := must(a.count(route))(t)
			if n < last || n > len(r.ids) {
				t.Fatalf("the count went from %d to %d, of %d produced", last, n, len(r.ids))
			}
			last = n
			time.Sleep(100 * time.Microsecond)
		}
		r.awaitDone(rounds * batch / 10)
		r.awaitAll()
	})
}

// It is not parallel, since only the process's stacks show that a wait has begun.
func TestConsumerWaitsForEarlierSegmentsOnlyIfOrderIsEnforced(t *testing.T) {
	for enforced, want := range map[string]float64{"false": 30, "true": 0} {
		t.Run(enforced, func(t *testing.T) {
			r := newRig(t, 1)
			a, _ := r.add("a"), r.add("b")
			r.create(layout{replicas: 2, protocol: `"enforceConsumptionInOrder": ` + enforced + `,`})
			r.produce(0, 130)
			r.awaitDone(1)
			a.stop()
			r.ok(os.RemoveAll(a.dir()))
			started, release := a.holdBuilds() // which holds downloads too
			a.start()
			<-started
			if want == 0 {
				r.until("the consumer waits", func() bool {
					var stacks strings.Builder
					r.ok(pprof.Lookup("goroutine").WriteTo(&stacks, 1))
					return strings.Contains(stacks.String(), "awaitEarlier")
				})
			}
			time.Sleep(30 * time.Millisecond)
			r.until("the consumer has got as far as it may", func() bool { return a.metric("realtimeRowsConsumed") == want })
			release()
			r.awaitAll()
			if waited := a.metric("prevSegmentWaitTimeMs"); want == 0 && waited == 0 {
				t.Error("the wait is not in the metrics")
			}
		})
	}
}

func TestExpiredMessagesAreRecordedWithoutWaitingForAThreshold(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	a := r.add("a")
	r.create(layout{})
	a.stop()
	r.produce(0, 30)
	r.stream.Expire(0, 12)
	a.start()
	a.awaitIDs(r.ids[12:])
	r.until("the loss is recorded", func() bool { return len(r.table().Partition(0).Losses) > 0 })
	if losses := r.table().Partition(0).Losses; len(losses) != 1 || losses[0].From != "0" || losses[0].To != "12" {
		t.Errorf("the record says %+v, want [0, 12)", losses)
	}
}

func TestRowsThatExpiredForOneReplicaAreKeptFromAnother(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		r := newRig(t, 1)
		a, b := r.add("a"), r.add("b")
		r.create(layout{replicas: 2, protocol: mode})
		r.produce(0, 30)
		b.awaitIDs(r.ids)
		r.until("b is seen to consume", func() bool { return r.table().Replica(r.segments()[0].Name, "b").Serving() })
		r.stream.Expire(0, 12)
		a.restart()
		a.awaitProblem("[0, 12) are missing: expired")
		r.forceCommit()
		r.awaitDone(1)
		r.awaitAll()
		r.wantRanges("0-30:30")
	})
}
