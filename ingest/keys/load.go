package keys

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// Load applies the stored rows of the last segment that the index has not seen.
// Under dedup a row that was stored counts, whatever the index makes of its key now.
func (x *Index) Load() error {
	p := x.last()
	p.changed = true
	return x.applyRows(p, span(p.len, p.rows.Source().Len()), func(row int, at uint32) {
		e, known := x.entry(row)
		if !known || x.rules.Dedup != nil || x.beats(row, e) {
			x.claim(row, e, known, p, at)
			x.raiseWatermark(row, e)
		}
		p.digest += x.columns.digest(row, at)
		p.len++
	})
}

// applyRows calls apply for each listed row of p, with its number in the picked columns and in the order of arrival.
func (x *Index) applyRows(p *part, list lister, apply func(row int, at uint32)) error {
	return x.scan(p.rows.Source(), p.position.Words, list, func(rows []uint32) error {
		if err := x.reserve(); err != nil {
			return err
		}
		for row, at := range rows {
			apply(row, at)
		}
		return nil
	})
}

// Matches reports whether s begins with rows that do to the keys what the applied rows of its namesake did.
// It changes nothing that Valid reads. A restored segment matches nothing.
func (x *Index) Matches(s Segment) (bool, error) {
	p, source := x.part(s.Sequence), s.Rows.Source()
	if source.Len() < p.len {
		return false, nil
	}
	position, err := x.invert(s.Order)
	if err != nil {
		return false, err
	}
	defer position.free(x.memory)
	var digest uint64
	err = x.scan(source, position.Words, span(0, p.len), func(rows []uint32) error {
		for i, row := range rows {
			digest += x.columns.digest(i, row)
		}
		return nil
	})
	return digest == p.digest, err
}

// Rebind has a segment read from other storage, which begins with the same rows.
func (x *Index) Rebind(s Segment) error {
	position, err := x.invert(s.Order)
	if err != nil {
		return err
	}
	p := x.part(s.Sequence)
	old := *p
	defer old.position.free(x.memory)
	p.rows, p.position = s.Rows, position
	if old.position.Words == nil && position.Words == nil {
		return nil
	}
	p.visible, p.tracked, p.changed = bitset.BitSet{}, bitset.BitSet{}, true
	for row := range uint32(p.len) {
		if old.visible.Test(old.place(row)) {
			p.visible.Set(p.place(row))
		}
		if old.tracked.Test(old.place(row)) {
			p.tracked.Set(p.place(row))
		}
	}
	return nil
}

// A lister fills buffer with the next rows to read, by order of arrival. It returns none at the end.
type lister func(buffer []uint32) []uint32

func span(from, to int) lister {
	return func(buffer []uint32) []uint32 {
		buffer = buffer[:min(len(buffer), to-from)]
		for i := range buffer {
			buffer[i] = uint32(from + i)
		}
		from += len(buffer)
		return buffer
	}
}

// scan picks the deciding columns of the listed rows, a block at a time, and calls visit for each block.
func (x *Index) scan(source segment.Source, position []uint32, list lister, visit func(rows []uint32) error) error {
	schema := &format.Schema{}
	for _, name := range slices.Concat(x.rules.Key, x.rules.compared(), []string{x.rules.deleteColumn()}) {
		if name != "" {
			schema.Fields = append(schema.Fields, x.rules.Schema.Fields[x.rules.Schema.Index(name)])
		}
	}
	batch := vector.NewBatch(schema)
	buffer, places := make([]uint32, segment.BlockRows), make([]uint32, segment.BlockRows)
	var failure error
	damage := source.Guard(func() {
		for rows := list(buffer); len(rows) > 0 && failure == nil; rows = list(buffer) {
			chosen := choose(rows, position, places, source.Len())
			for i := range schema.Fields {
				read(source, &schema.Fields[i], chosen, batch[i])
			}
			x.columns.pick(&x.rules, schema, batch)
			failure = visit(rows)
		}
	})
	return cmp.Or(damage, failure)
}

// choose says where the ascending rows lie. places is scratch space.
func choose(rows, position, places []uint32, total int) segment.Rows {
	if position != nil {
		for i, row := range rows {
			places[i] = position[row]
		}
		return segment.Listed(places[:len(rows)])
	}
	first, last := int(rows[0]), int(rows[len(rows)-1])
	whole := segment.WholeBlock(first/segment.BlockRows, total)
	if first%segment.BlockRows == 0 && last-first+1 == len(rows) && whole.N == len(rows) {
		return whole
	}
	return segment.Listed(rows)
}

// read fills dst with a field's values, and returns their column. A segment from before the field has only nulls.
func read(source segment.Source, field *format.Field, rows segment.Rows, dst *vector.Vector) segment.Column {
	column := segment.ColumnOf(source, field)
	switch {
	case column == nil || column.Field().Multi != field.Multi:
	case column.Field().Type == field.Type || column.Field().Type == format.Long && field.Type == format.Int && !field.Multi:
		// The rules of an index outlast the widening of a key, and so meet values that no INT holds.
		column.Read(rows, dst)
		return column
	case field.Type.WidensTo(column.Field().Type):
		readNarrowed(column, field, rows, dst)
		return column
	}
	dst.Reset(field.Type, field.Multi)
	for row := range rows.N {
		dst.Append(field.NullDefault())
		if field.Multi {
			dst.EndRow(true)
		}
		dst.SetNull(row)
	}
	return nil
}

// readNarrowed serves rules from before a column was widened, which a replica that lags still consumes with. It may
// hold earlier segments that have been rebuilt since.
func readNarrowed(column segment.Column, field *format.Field, rows segment.Rows, dst *vector.Vector) {
	var wide vector.Vector
	column.Read(rows, &wide)
	dst.Reset(field.Type, field.Multi)
	for i := range wide.Elements() {
		value := wide.Value(i)
		narrow, err := expr.Convert(value, field.Type)
		if err != nil || value.Null { // what stands in for a null need not fit
			narrow = field.NullDefault()
		}
		narrow.Null = value.Null
		dst.Append(narrow)
	}
	dst.Ends = append(dst.Ends, wide.Ends...)
}
