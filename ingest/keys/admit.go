package keys

import (
	"errors"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// Outcome counts what became of a batch's rows.
type Outcome struct {
	Duplicates  int // dropped by dedup
	OutOfOrder  int // older than their key's newest row
	Implausible int // too far ahead to move a TTL
	Refused     []Refusal
}

// Admit applies new rows to the keys and returns what to append to the last segment: the same rows, or fewer, or
// merged ones. They last until the next call. rules are the segment's own, which must have the index's Shape.
// After a [ReadError], or if the rows cannot be appended, the index is of no further use. Other errors change nothing.
func (x *Index) Admit(rules *Rules, batch vector.Batch) (vector.Batch, Outcome, error) {
	var outcome Outcome
	upsert, p := rules.Upsert, x.last()
	first := p.len
	x.kept, x.merger.replaced = x.kept[:0], x.merger.replaced[:0]
	x.columns.pick(rules, rules.Schema, batch)
	if err := errors.Join(x.reserve(), x.prepareSums(rules, batch, locate(p.sequence, uint32(first)))); err != nil {
		return nil, outcome, err
	}
	var flags *vector.Vector
	if upsert != nil && upsert.OutOfOrderColumn != "" {
		flags = batch[rules.Schema.Index(upsert.OutOfOrderColumn)]
		flags.Resize(format.Boolean, batch.Len())
		clear(flags.Ints)
	}
	for row := range x.columns.hashes {
		e, known := x.entry(row)
		won, updated := !known || x.beats(row, e), nowhere
		switch {
		case !known:
		case won:
			updated = x.updates(row, e)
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
		refusal := x.sums.keep(row, updated)
		if refusal != nil {
			outcome.Refused = append(outcome.Refused, *refusal)
			continue
		}
		if won {
			x.claim(row, e, known, p, uint32(p.len))
			if !x.raiseWatermark(row, e) {
				outcome.Implausible++
			}
		}
		p.len++
		x.kept, x.merger.replaced = append(x.kept, uint32(row)), append(x.merger.replaced, updated)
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
