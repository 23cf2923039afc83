package pool

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestDeferrableWorkTakesOneLaneAndRestsWhileQueriesArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts []time.Duration
		began := time.Now()
		err := New(4).Run(Deferrable(t.Context()), Background, 3, func(task int) error {
			starts = append(starts, time.Since(began))
			time.Sleep(time.Second)
			if task == 1 {
				NewAccount("t")
			}
			return nil
		})
		if want := []time.Duration{0, time.Second, 5 * time.Second}; err != nil || !slices.Equal(starts, want) {
			t.Errorf("the steps start at %v, want %v: %v", starts, want, err)
		}
	})
}
