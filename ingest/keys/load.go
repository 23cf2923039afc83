package keys

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// Load applies the stored rows of the last segment that the index has not seen.
func (x *Index) Load() error {
	p := x.last()
	source := p.rows.Source()
	return x.scan(source, p.position, span(p.len, source.Len()), func(rows []uint32) {
		var ignored Outcome
		for i, row := range rows {
			x.apply(i, p, row, &ignored)
			p.digest += x.columns.digest(i, row)
		}
		p.len, p.changed = p.len+len(rows), true
	})
}

// Matches reports whether source begins with rows that do to the keys what a segment's applied rows did.
// It changes nothing that Valid reads. A restored segment matches nothing.
func (x *Index) Matches(sequence int, source segment.Source, order []uint32) (bool, error) {
	p := x.part(sequence)
	if source.Len() < p.len {
		return false, nil
	}
	var digest uint64
	err := x.scan(source, invert(order), span(0, p.len), func(rows []uint32) {
		for i, row := range rows {
			digest += x.columns.digest(i, row)
		}
	})
	return digest == p.digest, err
}

// Rebind has a segment read from other storage, which begins with the same rows. order is its ArrivalOrder.
func (x *Index) Rebind(sequence int, rows Rows, order []uint32) {
	p := x.part(sequence)
	old := *p
	p.rows, p.position = rows, invert(order)
	if old.position == nil && order == nil {
		return
	}
	p.visible, p.tombstones, p.changed = bitset.BitSet{}, bitset.BitSet{}, true
	for row := range uint32(p.len) {
		if old.visible.Test(old.place(row)) {
			p.visible.Set(p.place(row))
		} else if old.tombstones.Test(old.place(row)) {
			p.tombstones.Set(p.place(row))
		}
	}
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
func (x *Index) scan(source segment.Source, position []uint32, list lister, visit func(rows []uint32)) error {
	schema := &format.Schema{}
	for _, name := range slices.Concat(x.rules.Key, x.rules.compared(), []string{x.rules.deleteColumn()}) {
		if name != "" {
			schema.Fields = append(schema.Fields, x.rules.Schema.Fields[x.rules.Schema.Index(name)])
		}
	}
	batch := vector.NewBatch(schema)
	buffer, places := make([]uint32, segment.BlockRows), make([]uint32, segment.BlockRows)
	return source.Guard(func() {
		for rows := list(buffer); len(rows) > 0; rows = list(buffer) {
			chosen := choose(rows, position, places, source.Len())
			for i := range schema.Fields {
				read(source, &schema.Fields[i], chosen, batch[i])
			}
			x.columns.pick(&x.rules, schema, batch)
			visit(rows)
		}
	})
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
	if column := source.Column(field.Name); column != nil {
		if stored := column.Field(); stored.Type.Kind() == field.Type.Kind() && stored.Multi == field.Multi {
			column.Read(rows, dst)
			return column
		}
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
