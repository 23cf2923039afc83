package chaos

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"sync"
	"testing"
	"time"
)

// message is a row of the topic that every modelled table reads.
type message struct {
	Part    int   `json:"part"`
	Seq     int   `json:"seq"`    // its offset
	ID      int   `json:"id"`     // the key for upsert
	Ticket  int   `json:"ticket"` // the key for dedup
	Version int   `json:"version"`
	Amount  int   `json:"amount"`
	Gone    bool  `json:"gone"`
	Time    int64 `json:"ts"`
}

// digest sums up some rows. Sums can be added to and taken from, so a change of the model costs the same at any size.
type digest struct{ rows, seqs, amounts int }

func (d digest) plus(e digest) digest {
	return digest{d.rows + e.rows, d.seqs + e.seqs, d.amounts + e.amounts}
}

func (d digest) negated() digest { return digest{-d.rows, -d.seqs, -d.amounts} }

// The modelled tables.
const (
	fullUpsert    = "latest"
	partialUpsert = "totals"
	dedup         = "firsts"
	hybrid        = "orders"
)

var (
	keyedTables    = []string{fullUpsert, partialUpsert, dedup}
	modelledTables = []string{fullUpsert, partialUpsert, dedup, hybrid}
)

// history is all that one partition of one table has been.
type history struct {
	table    string
	shown    []digest // by offset: what each message counts for now
	prefixes []digest // by the number of messages read: the partition without any edit
	winners  map[int]message
	edits    []*edit
}

// edit is a change that an operator makes. It takes effect at some moment while it is under way.
type edit struct {
	change digest
	done   time.Time // zero until it has been acknowledged
}

// apply follows the manual's rules for upsert and dedup.
func (h *history) apply(m message) {
	total, stored := h.prefixes[len(h.prefixes)-1], true
	switch h.table {
	case dedup:
		_, seen := h.winners[m.Ticket]
		h.winners[m.Ticket], stored = m, !seen
	case fullUpsert, partialUpsert:
		old, seen := h.winners[m.ID]
		if seen && m.Version < old.Version {
			stored = false
			break
		}
		if seen {
			total, h.shown[old.Seq] = total.plus(h.shown[old.Seq].negated()), digest{}
		}
		if seen && h.table == partialUpsert && !old.Gone {
			m.Amount += old.Amount
		}
		h.winners[m.ID], stored = m, !m.Gone
	}
	var row digest
	if stored {
		row = digest{1, m.Seq, m.Amount}
	}
	h.shown, h.prefixes = append(h.shown, row), append(h.prefixes, total.plus(row))
}

// explains reports whether got is the partition after at least so many messages, and every edit that was done by a time.
func (h *history) explains(got digest, messages int, since time.Time) bool {
	var certain digest
	possible := []digest{{}}
	for _, e := range h.edits {
		if !e.done.IsZero() && e.done.Before(since) {
			certain = certain.plus(e.change)
			continue
		}
		for _, without := range possible {
			possible = append(possible, without.plus(e.change))
		}
	}
	return slices.ContainsFunc(possible, func(edits digest) bool {
		return slices.Contains(h.prefixes[messages:], got.plus(certain.plus(edits).negated()))
	})
}

// model knows what each table holds, and has held. Partitions are read independently, so each is judged on its own.
type model struct {
	mu           sync.Mutex
	histories    map[string]map[int]*history // by table and partition
	acknowledged map[int][]time.Time         // by partition and offset
}

func newModel() *model {
	m := &model{histories: map[string]map[int]*history{}, acknowledged: map[int][]time.Time{}}
	for _, table := range modelledTables {
		m.histories[table] = map[int]*history{}
	}
	return m
}

func (m *model) history(table string, partition int) *history {
	if m.histories[table][partition] == nil {
		m.histories[table][partition] = &history{table: table, prefixes: []digest{{}}, winners: map[int]message{}}
	}
	return m.histories[table][partition]
}

// send lets answers hold some messages. Once the returned function is called, later answers must.
func (m *model) send(messages ...message) (acknowledge func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, message := range messages {
		for _, table := range modelledTables {
			m.history(table, message.Part).apply(message)
		}
	}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, message := range messages {
			m.acknowledged[message.Part] = append(m.acknowledged[message.Part], time.Now())
		}
	}
}

// edit is send for changes to the rows of a table, by partition.
func (m *model) edit(table string, changes map[int]digest) (acknowledge func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var edits []*edit
	for partition, change := range changes {
		h, e := m.history(table, partition), &edit{change: change}
		h.edits, edits = append(h.edits, e), append(edits, e)
	}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, e := range edits {
			e.done = time.Now()
		}
	}
}

// rowsIn returns the rows that count among the messages from one offset up to another.
func (m *model) rowsIn(table string, partition, from, to int) (rows digest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, row := range m.history(table, partition).shown[from:to] {
		rows = rows.plus(row)
	}
	return rows
}

// check returns nil if each partition of an answer is as it has been at some moment since the given one.
func (m *model) check(table string, answer map[int]digest, since time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for partition := range answer {
		m.history(table, partition)
	}
	for _, partition := range slices.Sorted(maps.Keys(m.histories[table])) {
		h, times := m.history(table, partition), m.acknowledged[partition]
		least := sort.Search(len(times), func(i int) bool { return !times[i].Before(since) })
		if h.explains(answer[partition], least, since) {
			continue
		}
		var edits digest
		for _, e := range h.edits {
			edits = edits.plus(e.change)
		}
		last := len(h.prefixes) - 1
		return fmt.Errorf("partition %d of %s has %+v, but went from %+v after %d messages to %+v after %d (an older state: %v)",
			partition, table, answer[partition], h.prefixes[least].plus(edits), least, h.prefixes[last].plus(edits), last,
			h.explains(answer[partition], 0, since))
	}
	return nil
}

func TestTheModelRefusesAnswersThatAreWrongOrTooOld(t *testing.T) {
	m := newModel()
	after := func(acknowledge func()) time.Time {
		acknowledge()
		time.Sleep(time.Millisecond)
		return time.Now()
	}
	first := after(m.send(message{Seq: 0, ID: 1, Version: 5, Amount: 100}))
	second := after(m.send(message{Seq: 1, ID: 1, Version: 6, Amount: 1}, message{Seq: 2, ID: 1, Version: 4, Amount: 7}))
	deleted := after(m.edit(fullUpsert, map[int]digest{0: m.rowsIn(fullUpsert, 0, 1, 3).negated()}))
	for _, c := range []struct {
		table string
		got   digest
		since time.Time
		right bool
	}{
		{partialUpsert, digest{1, 1, 101}, second, true},
		{partialUpsert, digest{1, 1, 1}, second, false},
		{partialUpsert, digest{1, 0, 100}, first, true},
		{partialUpsert, digest{1, 0, 100}, second, false},
		{dedup, digest{1, 0, 100}, second, true},
		{hybrid, digest{3, 3, 108}, second, true},
		{hybrid, digest{}, first, false},
		{fullUpsert, digest{1, 1, 1}, second, true},
		{fullUpsert, digest{1, 1, 1}, deleted, false},
		{fullUpsert, digest{1, 0, 100}, deleted, false},
		{fullUpsert, digest{}, deleted, true},
	} {
		if err := m.check(c.table, map[int]digest{0: c.got}, c.since); (err == nil) != c.right {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
