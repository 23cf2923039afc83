package live

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
)

// The model is a log whose messages are stamped as they arrive, some of them markers that a reader never returns.
func TestAWatermarkNeverPassesAnUnstoredMessageAndKeepsUpWithABusyPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		var b backlog
		var waiting []time.Time
		var latest time.Time
		wait := func() {
			time.Sleep(time.Duration(1+random.IntN(20)) * time.Millisecond)
			waiting = append(waiting, time.Now(), time.Now())
			time.Sleep(time.Millisecond)
		}
		for range 2000 {
			began := b.reading()
			wait()
			taken := waiting[:len(waiting)-1-random.IntN(min(len(waiting), 5))] // so the lag is never 0
			waiting = waiting[len(taken):]
			markers := random.IntN(min(len(taken), 1) + 1)
			batch := stream.Batch{Messages: make([]stream.Message, len(taken)-markers), Lag: int64(len(waiting))}
			wait()
			b.fetched(batch, began)
			reached := b.advance(len(batch.Messages))
			if !reached.Before(waiting[0]) {
				t.Fatalf("the watermark is %v, but a message of %v waits", reached, waiting[0])
			}
			if !reached.IsZero() {
				latest = reached
			}
			if !latest.IsZero() && time.Since(latest) > time.Second {
				t.Fatalf("the watermark is %v old, and the oldest waiting message %v", time.Since(latest), time.Since(waiting[0]))
			}
		}
		if latest.IsZero() {
			t.Error("the watermark never moved")
		}
	})
}

func TestABatchThatWasHeldUpIsDatedFromItsRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b backlog
		asked := b.reading()
		time.Sleep(time.Minute) // that read is interrupted, and its request stays on the wire
		b.fetched(stream.Batch{}, b.reading())
		if reached := b.advance(0); !reached.Equal(asked) {
			t.Errorf("the watermark is %v, want %v", reached, asked)
		}
	})
}
