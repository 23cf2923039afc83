package pool

import (
	"slices"
	"time"
)

// levelLimits sort queries into levels by the time they have used. The last level has no limit.
var (
	levelLimits = [...]time.Duration{2 * time.Millisecond, 200 * time.Millisecond, 2 * time.Second}
	levelNames  = [len(levelLimits) + 1]string{"point", "short", "long", "longest"}
)

func (a *Account) level() string {
	level, _ := slices.BinarySearch(levelLimits[:], a.Used())
	return levelNames[level]
}

// path names the shares that an account draws on, the widest first.
func (a *Account) path() [3]string { return [...]string{a.user, a.table, a.level()} }

// fairQueue orders waiting lanes. Users get equal time; within a user, so do tables; within a table, so do levels,
// which keeps cheap and expensive queries from starving each other; within a level the oldest query goes first, which
// keeps few of them holding memory.
type fairQueue struct{ all share }

// share is the time of a user, a table or a level.
type share struct {
	name    string
	used    time.Duration
	waiting int

	parts []*share
	clock time.Duration // what the part that was served last had used
	lanes []lane        // of a level
}

// maxParts bounds the search for a part. Past it, those that have nothing waiting are forgiven the time that they owe.
const maxParts = 256

func (s *share) part(name string) *share {
	for _, part := range s.parts {
		if part.name == name {
			return part
		}
	}
	// A part that has nothing waiting and owes no time is the same as a new one.
	crowded := len(s.parts) >= maxParts
	s.parts = slices.DeleteFunc(s.parts, func(part *share) bool { return part.waiting == 0 && (crowded || part.used <= s.clock) })
	s.parts = append(s.parts, &share{name: name, used: s.clock})
	return s.parts[len(s.parts)-1]
}

// neediest returns the waiting part that has had the least time.
func (s *share) neediest() (found *share) {
	for _, part := range s.parts {
		if part.waiting > 0 && (found == nil || part.used < found.used) {
			found = part
		}
	}
	return found
}

func (q *fairQueue) push(l lane) {
	account, s := l.job.account, &q.all
	s.waiting++
	for _, name := range account.path() {
		part := s.part(name)
		part.used = max(part.used, s.clock) // time spent idle earns no credit
		part.waiting++
		s = part
	}
	at := len(s.lanes)
	for at > 0 && s.lanes[at-1].job.account.arrival > account.arrival {
		at--
	}
	s.lanes = slices.Insert(s.lanes, at, l)
}

func (q *fairQueue) pop() (lane, bool) {
	s := &q.all
	if s.waiting == 0 {
		return lane{}, false
	}
	s.waiting--
	for len(s.lanes) == 0 {
		part := s.neediest()
		part.waiting--
		s.clock = part.used
		s = part
	}
	l := s.lanes[0]
	s.lanes = slices.Delete(s.lanes, 0, 1)
	return l, true
}

// charge records a slice. Time that nobody else was waiting for is free.
func (q *fairQueue) charge(account *Account, spent time.Duration) {
	s := &q.all
	if s.waiting == 0 {
		return
	}
	for _, name := range account.path() {
		s = s.part(name)
		s.used += spent
	}
}
