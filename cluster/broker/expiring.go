package broker

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// expiringSet holds each of its keys for a time. While it is empty, reading it costs one atomic load.
type expiringSet[K comparable] struct {
	mu    sync.Mutex // held to add
	until atomic.Pointer[map[K]time.Time]
}

func (s *expiringSet[K]) add(key K, keep time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, next := time.Now(), map[K]time.Time{}
	if old := s.until.Load(); old != nil {
		maps.Copy(next, *old)
	}
	maps.DeleteFunc(next, func(_ K, until time.Time) bool { return until.Before(now) })
	next[key] = now.Add(keep)
	s.until.Store(&next)
}

func (s *expiringSet[K]) has(key K) bool {
	all := s.until.Load()
	if all == nil {
		return false
	}
	until, ok := (*all)[key]
	return ok && time.Now().Before(until)
}

func (s *expiringSet[K]) empty() bool {
	all := s.until.Load()
	if all == nil {
		return true
	}
	now := time.Now()
	for _, until := range *all {
		if now.Before(until) {
			return false
		}
	}
	s.until.CompareAndSwap(all, nil)
	return true
}
