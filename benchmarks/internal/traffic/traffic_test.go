package traffic

import (
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"
)

func TestPercentile(t *testing.T) {
	var times Times
	if !math.IsNaN(times.Percentile(50)) {
		t.Error("an empty sample has a median")
	}
	for i := range 1000 {
		times = append(times, time.Duration(1000-i)*time.Millisecond)
	}
	for percent, want := range map[float64]float64{0: 1, 50: 500, 50.01: 501, 99: 990, 99.9: 999, 100: 1000} {
		if got := times.Percentile(percent); got != want {
			t.Errorf("p%v is %v, want %v", percent, got, want)
		}
	}
}

func TestOnlyAnOpenLoopShowsAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stallOnce := func(request Request) error {
			time.Sleep(time.Millisecond)
			if request.Number == 0 {
				time.Sleep(999 * time.Millisecond)
			}
			return nil
		}
		closed := Plan{Workers: 1, Duration: 10 * time.Second}.Run(t.Context(), stallOnce)
		if len(closed.Times) != 9001 || closed.Times.Percentile(99) != 1 {
			t.Errorf("closed loop: %d requests, p99 %v ms", len(closed.Times), closed.Times.Percentile(99))
		}
		// Request n is due at 10n ms, and is answered at 1000+n ms until the backlog is gone.
		open := Plan{Workers: 1, Duration: 10 * time.Second, Rate: 100}.Run(t.Context(), stallOnce)
		if open.PerSecond() != 100 || open.Times.Percentile(50) != 1 || open.Times.Percentile(99) != 910 {
			t.Errorf("open loop: %v a second, p50 %v ms, p99 %v ms", open.PerSecond(), open.Times.Percentile(50), open.Times.Percentile(99))
		}
	})
}

func TestRunThatIsOverBeforeItsWorkersStartHasOneRequest(t *testing.T) {
	if result := (Plan{Workers: 4}).Run(t.Context(), func(Request) error { return nil }); len(result.Times) != 1 {
		t.Errorf("%d requests", len(result.Times))
	}
}

func TestRateThatCannotBeMetEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		result := Plan{Workers: 2, Duration: time.Second, Rate: 1000}.Run(t.Context(), func(Request) error {
			time.Sleep(time.Second)
			return nil
		})
		if len(result.Times) != 1000 || result.Errors != 978 || !errors.Is(result.FirstError, errTooLate) || result.Elapsed > 12*time.Second {
			t.Errorf("%d requests in %v, of which %d fail: %v", len(result.Times), result.Elapsed, result.Errors, result.FirstError)
		}
	})
}
