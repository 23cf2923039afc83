package live

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestPermitPassesInOrderAndUnbuiltSegmentsAreCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c consumerCoordinator
		acquired := make(chan int, 4)
		for sequence := range 4 {
			c.set(sequence, holding)
		}
		for sequence := 3; sequence >= 0; sequence-- {
			go func() {
				if c.acquire(t.Context(), sequence) == nil {
					acquired <- sequence
				}
			}()
		}
		expect := func(want ...int) {
			t.Helper()
			synctest.Wait()
			if len(acquired) != len(want) || len(want) > 0 && <-acquired != want[0] {
				t.Fatalf("the permit did not go to exactly %v", want)
			}
		}
		expect(0)
		c.set(0, unbuilt)
		expect(1)
		c.set(1, unbuilt)
		expect()
		c.set(0, settled)
		expect(2)
		c.set(2, settled)
		expect(3)
	})
}

func TestLongWaitForAnEarlierSegmentRefreshesTheAssignments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c consumerCoordinator
		c.set(4, absent)
		c.set(6, absent)
		began, refreshes := time.Now(), 0
		err := c.awaitEarlier(t.Context(), 5, func(context.Context) {
			refreshes++
			if refreshes == 2 {
				c.set(4, settled) // it turns out to have been deleted
			}
		})
		if waited := time.Since(began); err != nil || waited != 2*refreshEvery {
			t.Errorf("waited %v: %v", waited, err)
		}
	})
}
