package index

import (
	"fmt"
	"io/fs"
	"iter"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// Rows yields each row in turn, with the named columns or else with all. It ends after the first error.
//
// The values are the caller's to keep: int64, float64, bool, time.Time in UTC, string (also for a decimal)
// or []byte; []any in a multi-value column; nil for a null.
func (s *Segment) Rows(columns ...string) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		if !s.AcquireOpen() {
			yield(nil, fs.ErrClosed)
			return
		}
		defer s.Release()
		fields, err := s.fields(columns)
		for block := 0; err == nil && block < segment.Blocks(s.rows.Len()); block++ {
			var rows [][]any
			if rows, err = s.readBlock(block, fields); err != nil {
				break
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (s *Segment) fields(columns []string) (fields []format.Field, err error) {
	if len(columns) == 0 {
		return s.Schema().Fields, nil
	}
	for _, name := range columns {
		i := s.Schema().Index(name)
		if i < 0 {
			return nil, fmt.Errorf("the segment has no column %q", name)
		}
		fields = append(fields, s.Schema().Fields[i])
	}
	return fields, nil
}

func (s *Segment) readBlock(block int, fields []format.Field) (rows [][]any, err error) {
	chosen := segment.WholeBlock(block, s.rows.Len())
	for range chosen.N {
		rows = append(rows, make([]any, len(fields)))
	}
	damage := s.rows.Guard(func() {
		var values vector.Vector
		var nulls segment.Mask
		for i, field := range fields {
			column := s.rows.Column(field.Name)
			column.Read(chosen, &values)
			column.Nulls(block, &nulls)
			for row := 0; row < chosen.N && err == nil; row++ {
				if !nulls.Has(uint32(row)) {
					rows[row][i], err = goCell(&values, row)
				}
			}
		}
	})
	if damage != nil {
		return nil, damage
	}
	return rows, err
}

func goCell(v *vector.Vector, row int) (cell any, err error) {
	if !v.Multi {
		return goValue(v.Value(row))
	}
	from, to := v.Span(row)
	list := make([]any, to-from)
	for i := 0; i < len(list) && err == nil; i++ {
		list[i], err = goValue(v.Value(from + i))
	}
	return list, err
}

func goValue(v format.Value) (any, error) {
	if v.Null {
		return nil, nil
	}
	if v.Type.IsDecimal() {
		return string(format.AppendScaled(nil, v.Int, v.Type.Scale())), nil
	}
	switch v.Type {
	case format.Int, format.Long:
		return v.Int, nil
	case format.Float, format.Double:
		return v.Float, nil
	case format.Boolean:
		return v.Int != 0, nil
	case format.Timestamp, format.TimestampMicros, format.Date:
		return v.Time(), nil
	case format.Bytes:
		return []byte(v.Text), nil
	case format.BigDecimal:
		return format.DecodeDecimal(v.Text)
	default:
		return strings.Clone(v.Text), nil
	}
}
