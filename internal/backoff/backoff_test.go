package backoff

import (
	"testing"
	"time"
)

func TestDelayDoublesUpToItsLimit(t *testing.T) {
	b := Exponential{Max: time.Second}
	for failures, want := range map[int]time.Duration{0: 50, 1: 100, 4: 800, 5: 1000, 1 << 20: 1000} {
		got := b.Delay(failures)
		if got != want*time.Millisecond {
			t.Errorf("after %d failures the delay is %v, want %d ms", failures, got, want)
		}
	}
}
