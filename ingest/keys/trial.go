package keys

import (
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// maxTrialKeys bounds the memory of a Trial.
const maxTrialKeys = 1 << 15

// Trial works out which rows Admit would refuse, and changes nothing in the index. It remembers the rows that it has
// let through as if they were stored, until they have too many keys: from then on it refuses nothing.
type Trial struct {
	Rules   *Rules
	winners map[xxh3.Uint128]*winner
}

// winner is what the rows of a Trial have made of a key.
type winner struct {
	compared []format.Value // null where they have set none
	totals   []format.Value // empty if the key is deleted
}

// Try returns the first row of a batch that would be refused, or nil.
func (t *Trial) Try(x *Index, batch vector.Batch) (*Refusal, error) {
	if t.winners == nil {
		t.winners = map[xxh3.Uint128]*winner{}
	}
	if len(t.winners) >= maxTrialKeys {
		return nil, nil
	}
	x.columns.pick(t.Rules, t.Rules.Schema, batch)
	if err := x.prepareSums(t.Rules, batch, nowhere); err != nil {
		return nil, err
	}
	for row, hash := range x.columns.hashes {
		e, w := x.table.lookup(hash), t.winners[hash]
		if e != nil && !x.beats(row, e) || w != nil && w.outranks(&x.columns, row) {
			continue
		}
		var old []format.Value
		switch {
		case x.columns.isDelete(row):
		case w != nil:
			old = w.totals
		case e != nil:
			old = x.sums.valuesAt(x.updates(row, e), row)
		}
		totals, refusal := x.sums.add(nil, old, row)
		if refusal != nil {
			return refusal, nil
		}
		t.winners[hash] = w.after(&x.columns, row, totals)
	}
	return nil, nil
}

func (w *winner) outranks(c *columns, row int) bool {
	for i, held := range w.compared {
		if !held.Null && c.sets(i, row) && comparisonValue(c, i, row).Compare(held) < 0 {
			return true
		}
	}
	return false
}

// comparisonValue returns a row's value as the index compares it, which takes a null for the column's default.
func comparisonValue(c *columns, i, row int) format.Value {
	value := c.compared[i].Value(row)
	value.Null = false
	return value
}

// after returns what becomes of w, which may be nil, when a row wins.
func (w *winner) after(c *columns, row int, totals []format.Value) *winner {
	if w == nil {
		w = &winner{}
		for range c.compared {
			w.compared = append(w.compared, format.Value{Null: true})
		}
	}
	for i := range w.compared {
		if c.sets(i, row) {
			w.compared[i] = comparisonValue(c, i, row)
			w.compared[i].Text = strings.Clone(w.compared[i].Text)
		}
	}
	for i := range totals {
		totals[i].Text = strings.Clone(totals[i].Text)
	}
	w.totals = totals
	if c.isDelete(row) {
		w.totals = nil
	}
	return w
}
