package main

import "testing"

func TestABurstEndsOnceWhenAllocationStops(t *testing.T) {
	var work bursts
	for _, check := range []struct {
		megabytes uint64
		ended     bool
	}{{10, false}, {10, false}, {500, false}, {900, false}, {900, true}, {900, false}, {950, false}, {950, false}, {1100, false}, {1100, true}} {
		if got := work.ended(check.megabytes << 20); got != check.ended {
			t.Errorf("at %d MB: got %v", check.megabytes, got)
		}
	}
}
