package keys

import (
	"fmt"
	"math"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
)

// Refusal is a row of a batch that cannot be stored.
type Refusal struct {
	Row    int
	Column string
	Err    error
}

// sums works out a batch's INCREMENTs ahead of its merge, so that a row which overflows one leaves its key untouched.
type sums struct {
	columns []sumColumn
	stored  oldValues // for each row of the batch, the row that its key had before the batch
	before  []location
	first   location       // of the batch's first row
	totals  []format.Value // of each column, for each row that is kept
	old     []format.Value
}

type sumColumn struct {
	field  *format.Field
	fresh  *vector.Vector
	stored vector.Vector
}

// Increments reports whether any column is summed, so that rows can be refused.
func (r *Rules) Increments() bool {
	return r.Upsert != nil && r.Upsert.Partial && slices.ContainsFunc(r.Schema.Fields, r.increments)
}

func (r *Rules) increments(field format.Field) bool {
	return !field.Multi && r.strategy(field.Name) == config.Increment
}

// prepareSums reads the stored values that the rows of the picked columns may add to.
func (x *Index) prepareSums(rules *Rules, batch vector.Batch, first location) error {
	s := &x.sums
	s.columns, s.totals, s.first = s.columns[:0], s.totals[:0], first
	if rules.Upsert == nil || !rules.Upsert.Partial {
		return nil
	}
	for i := range rules.Schema.Fields {
		field := &rules.Schema.Fields[i]
		if rules.increments(*field) {
			s.columns = slices.Grow(s.columns, 1)[:len(s.columns)+1] // which keeps the buffers of the last batch
			c := &s.columns[len(s.columns)-1]
			c.field, c.fresh = field, batch[i]
		}
	}
	if len(s.columns) == 0 {
		return nil
	}
	s.before = vector.Sized(s.before, batch.Len())
	for row, hash := range x.columns.hashes {
		x.warm(row)
		s.before[row] = nowhere
		if e := x.table.lookup(hash); e != nil {
			s.before[row] = e.location()
		}
	}
	s.stored.plan(x, s.before, first)
	for i := range s.columns {
		c := &s.columns[i]
		if err := s.stored.read(&c.stored, c.field, c.fresh, config.Increment); err != nil {
			return err
		}
	}
	return nil
}

// keep notes the totals of the next row to be kept, which updates the row at updated. If one overflows, it notes none.
func (s *sums) keep(row int, updated location) *Refusal {
	if len(s.columns) == 0 {
		return nil
	}
	totals, refusal := s.add(s.totals, s.valuesAt(updated, row), row)
	if refusal == nil {
		s.totals = totals
	}
	return refusal
}

// valuesAt returns the values of the row that a row of the batch updates, if there is one. They last until the next call.
func (s *sums) valuesAt(updated location, row int) []format.Value {
	switch {
	case updated == nowhere:
		return nil
	case updated >= s.first:
		return s.totals[int(updated-s.first)*len(s.columns):][:len(s.columns)]
	}
	s.old = s.old[:0]
	for i := range s.columns {
		s.old = append(s.old, s.columns[i].stored.Value(s.stored.row[row]))
	}
	return s.old
}

// add appends to dst the totals of a row and of old, which may be empty.
func (s *sums) add(dst, old []format.Value, row int) ([]format.Value, *Refusal) {
	for i := range s.columns {
		c := &s.columns[i]
		total, fits := c.fresh.Value(row), true
		switch {
		case len(old) == 0 || old[i].Null:
		case total.Null:
			total = old[i]
		default:
			total, fits = add(old[i], total)
		}
		if !fits {
			return nil, &Refusal{row, c.field.Name, fmt.Errorf("adding it to the key's value overflows %v", c.field.Type)}
		}
		dst = append(dst, total)
	}
	return dst, nil
}

// add sums in the column's own type, and reports whether the sum fits it.
func add(a, b format.Value) (sum format.Value, fits bool) {
	sum = b
	switch {
	case b.Type == format.BigDecimal:
		text, err := addDecimals(a.Text, b.Text)
		sum.Text = text
		return sum, err == nil
	case b.Type.Kind() == format.KindFloat:
		sum.Float += a.Float
		if b.Type == format.Float {
			sum.Float = float64(float32(sum.Float))
		}
		return sum, !math.IsInf(sum.Float, 0) || math.IsInf(a.Float, 0) || math.IsInf(b.Float, 0)
	}
	sum.Int += a.Int
	switch {
	case b.Type == format.Int:
		return sum, sum.Int == int64(int32(sum.Int))
	case b.Type.IsDecimal():
		return sum, max(sum.Int, -sum.Int) < int64(math.Pow10(b.Type.Precision()))
	}
	return sum, (sum.Int < b.Int) == (a.Int < 0)
}

func addDecimals(a, b string) (string, error) {
	var sum decimal.Decimal
	for _, encoded := range []string{a, b} {
		text, _ := format.DecodeDecimal(encoded)
		term, _ := decimal.NewFromString(text) // both were checked on their way into a row
		sum = sum.Add(term)
	}
	return format.EncodeDecimal(sum.String())
}
