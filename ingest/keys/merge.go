package keys

import (
	"cmp"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
)

// merger holds the buffers of partial upsert.
type merger struct {
	replaced []location // for each row of the batch, the row that it updates
	wanted   []wanted   // those of them that earlier batches stored, by segment and place
	oldRow   []int      // for each row of the batch, its row in old
	places   []uint32

	old, block vector.Vector // one column of the wanted rows, and of one read
	elements   []format.Value
	schema     *format.Schema
	out        vector.Batch
}

type wanted struct {
	part  *part
	place uint32
	by    int
}

// merge returns the rows of batch, the first of which is to be stored at first, merged with those that they update.
func (x *Index) merge(rules *Rules, batch vector.Batch, first location) (vector.Batch, error) {
	m := &x.merger
	if m.schema != rules.Schema {
		m.schema, m.out = rules.Schema, vector.NewBatch(rules.Schema)
	}
	m.out.Reset()
	x.planReads(first)
	for i := range rules.Schema.Fields {
		field, out := &rules.Schema.Fields[i], m.out[i]
		strategy := rules.strategy(field.Name)
		if strategy != config.ForceOverwrite {
			if err := m.readOld(field, batch[i], strategy); err != nil {
				return nil, err
			}
		}
		for row, replaced := range m.replaced {
			switch {
			case replaced == nowhere || strategy == config.ForceOverwrite:
				out.AppendRow(batch[i], row)
			case replaced >= first:
				m.mergeRow(out, strategy, out, int(replaced-first), batch[i], row)
			case m.oldRow[row] < 0:
				out.AppendRow(batch[i], row)
			default:
				m.mergeRow(out, strategy, &m.old, m.oldRow[row], batch[i], row)
			}
		}
	}
	return m.out, nil
}

func (r *Rules) strategy(column string) config.Strategy {
	switch {
	case slices.Contains(r.Key, column) || column == r.Upsert.DeleteColumn || column == r.Upsert.OutOfOrderColumn:
		return config.ForceOverwrite
	case slices.Contains(r.Upsert.Comparison, column):
		return config.Overwrite
	}
	return r.Upsert.Strategy(column)
}

func (x *Index) planReads(first location) {
	m := &x.merger
	m.wanted, m.oldRow = m.wanted[:0], vector.Sized(m.oldRow, len(m.replaced))
	for row, replaced := range m.replaced {
		if replaced < first {
			p := x.part(replaced.sequence())
			m.wanted = append(m.wanted, wanted{p, uint32(p.place(replaced.row())), row})
		}
	}
	slices.SortFunc(m.wanted, func(a, b wanted) int {
		return cmp.Or(a.part.sequence-b.part.sequence, cmp.Compare(a.place, b.place))
	})
}

// readOld fills old and oldRow with the stored values that the new ones do not simply overwrite.
func (m *merger) readOld(field *format.Field, fresh *vector.Vector, strategy config.Strategy) error {
	m.old.Reset(field.Type, field.Multi)
	for rest := m.wanted; len(rest) > 0; {
		p := rest[0].part
		m.places = m.places[:0]
		for ; len(rest) > 0 && rest[0].part == p && len(m.places) < segment.BlockRows; rest = rest[1:] {
			m.oldRow[rest[0].by] = -1
			if strategy != config.Overwrite || fresh.IsNull(rest[0].by) {
				m.oldRow[rest[0].by] = m.old.Len() + len(m.places)
				m.places = append(m.places, rest[0].place)
			}
		}
		if len(m.places) > 0 {
			source := p.rows.Source()
			if err := source.Guard(func() { m.appendOld(source, field) }); err != nil {
				return &ReadError{p.sequence, err}
			}
		}
	}
	return nil
}

func (m *merger) appendOld(source segment.Source, field *format.Field) {
	if column := read(source, field, segment.Listed(m.places), &m.block); column != nil && column.Stats().HasNulls {
		var nulls segment.Mask
		block, any := -1, false
		for i, place := range m.places {
			if b := int(place / segment.BlockRows); b != block {
				block, any = b, column.Nulls(b, &nulls)
			}
			if any && nulls.Has(place) {
				m.block.SetNull(i)
			}
		}
	}
	for i := range m.places {
		m.old.AppendRow(&m.block, i)
	}
}

// ReadError says that a stored row could not be read, because its segment is damaged.
type ReadError struct {
	Sequence int
	Err      error
}

func (e *ReadError) Error() string { return e.Err.Error() }
func (e *ReadError) Unwrap() error { return e.Err }

// mergeRow appends to out what a strategy makes of an old row and a fresh one. old may be out itself.
func (m *merger) mergeRow(out *vector.Vector, strategy config.Strategy, old *vector.Vector, oldRow int, fresh *vector.Vector, row int) {
	switch {
	case old.IsNull(oldRow) || strategy == config.Overwrite && !fresh.IsNull(row):
		out.AppendRow(fresh, row)
	case fresh.IsNull(row) || strategy == config.Ignore:
		out.AppendRow(old, oldRow)
	case !out.Multi:
		out.Append(combine(strategy, old.Value(oldRow), fresh.Value(row)))
	default:
		m.elements = appendElements(appendElements(m.elements[:0], old, oldRow), fresh, row)
		if strategy == config.Union {
			slices.SortFunc(m.elements, format.Value.Compare)
			m.elements = slices.CompactFunc(m.elements, func(a, b format.Value) bool { return a.Compare(b) == 0 })
		}
		for _, element := range m.elements {
			out.Append(element)
		}
		out.EndRow(false)
	}
}

func appendElements(dst []format.Value, v *vector.Vector, row int) []format.Value {
	for i, to := v.Span(row); i < to; i++ {
		dst = append(dst, v.Value(i))
	}
	return dst
}

func combine(strategy config.Strategy, old, fresh format.Value) format.Value {
	switch {
	case strategy == config.Increment:
		return add(old, fresh)
	case strategy == config.Max && old.Compare(fresh) > 0, strategy == config.Min && old.Compare(fresh) < 0:
		return old
	}
	return fresh
}

// add sums in the column's own type, so an INT wraps around as it does in Pinot.
func add(a, b format.Value) format.Value {
	switch b.Type {
	case format.Int:
		b.Int = int64(int32(a.Int + b.Int))
	case format.Float:
		b.Float = float64(float32(a.Float + b.Float))
	case format.Double:
		b.Float += a.Float
	case format.BigDecimal:
		b.Text = addDecimals(a.Text, b.Text)
	default:
		b.Int += a.Int
	}
	return b
}

// addDecimals returns b if the sum is beyond what a BIG_DECIMAL holds.
func addDecimals(a, b string) string {
	var sum decimal.Decimal
	for _, encoded := range []string{a, b} {
		text, _ := format.DecodeDecimal(encoded)
		term, _ := decimal.NewFromString(text) // both were checked on their way into a row
		sum = sum.Add(term)
	}
	encoded, err := format.EncodeDecimal(sum.String())
	if err != nil {
		return b
	}
	return encoded
}
