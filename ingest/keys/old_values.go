package keys

import (
	"cmp"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
)

// oldValues reads, a column at a time, the stored rows that the rows of a batch update.
type oldValues struct {
	wanted []wanted // by segment and place
	row    []int    // for each row of the batch, where the last read put its old value, or -1

	places []uint32
	block  vector.Vector
}

type wanted struct {
	part  *part
	place uint32
	by    int
}

// plan takes, for each row of a batch, the row that it updates. Those from first on are not stored yet.
func (o *oldValues) plan(x *Index, updated []location, first location) {
	o.wanted, o.row = o.wanted[:0], vector.Sized(o.row, len(updated))
	for row, at := range updated {
		if at < first {
			p, place := x.resolve(at)
			o.wanted = append(o.wanted, wanted{p, uint32(place), row})
		}
	}
	slices.SortFunc(o.wanted, func(a, b wanted) int {
		return cmp.Or(a.part.sequence-b.part.sequence, cmp.Compare(a.place, b.place))
	})
}

// read fills dst with the stored values that the fresh ones do not simply overwrite.
func (o *oldValues) read(dst *vector.Vector, field *format.Field, fresh *vector.Vector, strategy config.Strategy) error {
	dst.Reset(field.Type, field.Multi)
	for rest := o.wanted; len(rest) > 0; {
		p := rest[0].part
		o.places = o.places[:0]
		for ; len(rest) > 0 && rest[0].part == p && len(o.places) < segment.BlockRows; rest = rest[1:] {
			o.row[rest[0].by] = -1
			if strategy == config.Overwrite && !fresh.IsNull(rest[0].by) {
				continue
			}
			if len(o.places) == 0 || o.places[len(o.places)-1] != rest[0].place {
				o.places = append(o.places, rest[0].place)
			}
			o.row[rest[0].by] = dst.Len() + len(o.places) - 1
		}
		if len(o.places) > 0 {
			source := p.rows.Source()
			if err := source.Guard(func() { o.appendPlaces(dst, source, field) }); err != nil {
				return &ReadError{p.sequence, err}
			}
		}
	}
	return nil
}

func (o *oldValues) appendPlaces(dst *vector.Vector, source segment.Source, field *format.Field) {
	column := read(source, field, segment.Listed(o.places), &o.block)
	if column != nil && column.Stats().HasNulls {
		var nulls segment.Mask
		block, hasNulls := -1, false
		for i, place := range o.places {
			if int(place/segment.BlockRows) != block {
				block = int(place / segment.BlockRows)
				hasNulls = column.Nulls(block, &nulls)
			}
			if hasNulls && nulls.Has(place) {
				o.block.SetNull(i)
			}
		}
	}
	for i := range o.places {
		dst.AppendRow(&o.block, i)
	}
}

// ReadError says that a stored row could not be read, because its segment is damaged.
type ReadError struct {
	Sequence int
	Err      error
}

func (e *ReadError) Error() string { return e.Err.Error() }
func (e *ReadError) Unwrap() error { return e.Err }
