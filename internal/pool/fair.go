package pool

import (
	"slices"
	"time"
)

// levelLimits sort queries into levels by the time they have used. The last level has no limit.
var levelLimits = [...]time.Duration{2 * time.Millisecond, 200 * time.Millisecond, 2 * time.Second}

func (a *Account) level() int {
	level, _ := slices.BinarySearch(levelLimits[:], a.Used())
	return level
}

// fairQueue orders waiting lanes. Tables get equal time; within a table, so do levels, which keeps cheap and
// expensive queries from starving each other; within a level the oldest query goes first, which keeps few of
// them holding memory.
type fairQueue struct {
	tables []*tableQueue
	clock  time.Duration // what the table that was served last had used
}

type tableQueue struct {
	name    string
	used    time.Duration
	waiting int
	levels  [len(levelLimits) + 1]levelQueue
	clock   time.Duration // what the level that was served last had used
}

type levelQueue struct {
	used  time.Duration
	lanes []lane
}

func (q *fairQueue) table(name string) *tableQueue {
	for _, t := range q.tables {
		if t.name == name {
			return t
		}
	}
	// A table that has nothing waiting and owes no time is the same as a new one.
	q.tables = slices.DeleteFunc(q.tables, func(t *tableQueue) bool { return t.waiting == 0 && t.used <= q.clock })
	q.tables = append(q.tables, &tableQueue{name: name, used: q.clock})
	return q.tables[len(q.tables)-1]
}

func (q *fairQueue) push(l lane) {
	account := l.job.account
	t := q.table(account.table)
	level := &t.levels[account.level()]
	// Time spent idle earns no credit.
	t.used, level.used = max(t.used, q.clock), max(level.used, t.clock)
	at := len(level.lanes)
	for at > 0 && level.lanes[at-1].job.account.arrival > account.arrival {
		at--
	}
	level.lanes = slices.Insert(level.lanes, at, l)
	t.waiting++
}

func (q *fairQueue) pop() (lane, bool) {
	var t *tableQueue
	for _, other := range q.tables {
		if other.waiting > 0 && (t == nil || other.used < t.used) {
			t = other
		}
	}
	if t == nil {
		return lane{}, false
	}
	var level *levelQueue
	for i := range t.levels {
		if other := &t.levels[i]; len(other.lanes) > 0 && (level == nil || other.used < level.used) {
			level = other
		}
	}
	q.clock, t.clock = t.used, level.used
	l := level.lanes[0]
	level.lanes = slices.Delete(level.lanes, 0, 1)
	t.waiting--
	return l, true
}

// charge records a slice. Time that nobody else was waiting for is free.
func (q *fairQueue) charge(account *Account, spent time.Duration) {
	if slices.ContainsFunc(q.tables, func(t *tableQueue) bool { return t.waiting > 0 }) {
		t := q.table(account.table)
		t.used += spent
		t.levels[account.level()].used += spent
	}
}
