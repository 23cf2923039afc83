package keys

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// warmRows is how many rows are looked up together: enough to overlap their cache misses, too few to evict each other.
const warmRows = 64

// Outcome counts what became of a batch's rows.
type Outcome struct {
	Duplicates  int // dropped by dedup
	OutOfOrder  int // older than their key's newest row
	Implausible int // too far ahead to move a TTL
}

// Admit applies new rows to the keys and returns what to append to the last segment: the same rows, or fewer, or
// merged ones. They last until the next call. rules are the segment's own, which must have the index's Shape.
// After an error, or if the rows cannot be appended, the index is of no further use.
func (x *Index) Admit(rules *Rules, batch vector.Batch) (vector.Batch, Outcome, error) {
	var outcome Outcome
	upsert, p := rules.Upsert, x.last()
	first := p.len
	x.kept, x.merger.replaced = x.kept[:0], x.merger.replaced[:0]
	x.columns.pick(rules, rules.Schema, batch)
	var flags *vector.Vector
	if upsert != nil && upsert.OutOfOrderColumn != "" {
		flags = batch[rules.Schema.Index(upsert.OutOfOrderColumn)]
		flags.Resize(format.Boolean, batch.Len())
		clear(flags.Ints)
	}
	for row := range x.columns.hashes {
		replaced, won := x.apply(row, p, uint32(p.len), &outcome)
		switch {
		case won:
		case upsert == nil:
			outcome.Duplicates++
			continue
		case upsert.DropOutOfOrder:
			outcome.OutOfOrder++
			continue
		default:
			outcome.OutOfOrder++
			if flags != nil {
				flags.Ints[row] = 1
			}
		}
		p.len++
		x.kept, x.merger.replaced = append(x.kept, uint32(row)), append(x.merger.replaced, replaced)
	}
	stored, err := x.stored(rules, batch, first)
	return stored, outcome, err
}

// stored returns what the kept rows become, the first of which has the arrival number first.
func (x *Index) stored(rules *Rules, batch vector.Batch, first int) (_ vector.Batch, err error) {
	p := x.last()
	dropped, partial := len(x.kept) < batch.Len(), rules.Upsert != nil && rules.Upsert.Partial
	if dropped {
		batch = x.take(batch)
	}
	if partial {
		if batch, err = x.merge(rules, batch, locate(p.sequence, uint32(first))); err != nil {
			return nil, err
		}
	}
	if dropped || partial {
		x.columns.pick(rules, rules.Schema, batch)
	}
	for row := range x.kept {
		p.digest += x.columns.digest(row, uint32(first+row))
	}
	p.changed = true
	return batch, nil
}

func (x *Index) take(batch vector.Batch) vector.Batch {
	for len(x.out) < len(batch) {
		x.out = append(x.out, new(vector.Vector))
	}
	for i, v := range batch {
		x.out[i].Take(v, x.kept)
	}
	return x.out[:len(batch)]
}

// apply makes a row of the picked columns, stored in p as arrival number at, its key's newest unless it loses to the
// present one. replaced is the row that it is an update of, if any.
func (x *Index) apply(row int, p *part, at uint32, outcome *Outcome) (replaced location, won bool) {
	c := &x.columns
	if row%warmRows == 0 {
		x.warmth += x.table.warm(c.hashes[row:min(row+warmRows, len(c.hashes))])
	}
	e, known := x.table.find(c.hashes[row])
	replaced = nowhere
	if !known {
		for i := range c.compared {
			e[wordValues+i] = lowest
		}
	} else if !x.beats(row, e) {
		return nowhere, false
	} else if x.retire(e.location()) && !c.isDelete(row) {
		replaced = e.location()
	}
	e[wordLocation] = uint64(locate(p.sequence, at))
	x.store(row, e)
	if c.isDelete(row) {
		p.tombstones.Set(p.place(at))
	} else {
		p.visible.Set(p.place(at))
	}
	if x.expires {
		x.raiseWatermark(row, e, outcome)
	}
	return replaced, true
}

// beats reports whether a row takes its key from e. Ties go to the later row.
func (x *Index) beats(row int, e entry) bool {
	if x.rules.Dedup != nil {
		return x.expires && x.watermark-x.number(e[wordValues]) > x.ttl
	}
	for i, v := range x.columns.compared {
		word := e[wordValues+i]
		switch {
		case !x.columns.sets(i, row):
		case len(v.Texts) > 0:
			if v.Texts[row] < string(x.texts.get(word)) {
				return false
			}
		case code(v, row) < int64(word):
			return false
		}
	}
	return true
}

// retire unmarks a key's newest row, and reports whether it was visible.
func (x *Index) retire(at location) bool {
	p := x.part(at.sequence())
	place := p.place(at.row())
	visible := p.visible.Test(place)
	p.visible.Clear(place)
	p.tombstones.Clear(place)
	p.changed = true
	return visible
}

func (x *Index) store(row int, e entry) {
	for i, v := range x.columns.compared {
		switch word := &e[wordValues+i]; {
		case !x.columns.sets(i, row):
		case len(v.Texts) > 0:
			*word = x.texts.put(*word, v.Texts[row])
		default:
			*word = uint64(code(v, row))
		}
	}
}

func (x *Index) raiseWatermark(row int, e entry, outcome *Outcome) {
	value := x.number(e[wordValues])
	switch {
	case !(value > x.watermark):
	case x.rules.Plausible == nil || x.rules.Plausible(x.columns.compared[0].Value(row)):
		x.watermark = value
	default:
		outcome.Implausible++
	}
}
