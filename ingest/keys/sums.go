package keys

import (
	"fmt"
	"math"
	"slices"

	"github.com/shopspring/decimal"
	"github.com/zeebo/xxh3"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
)

// Refusal is a row of a batch that cannot be stored.
type Refusal struct {
	Row int
	Err error
}

// sums works out a batch's INCREMENTs ahead of its merge, so that a row which overflows one leaves its key untouched.
type sums struct {
	columns []sumColumn
	stored  oldValues // for each row of the batch, the row that its key had before the batch
	before  []location
	first   location // of the batch's first row
}

type sumColumn struct {
	field  *format.Field
	fresh  *vector.Vector
	stored vector.Vector
	totals []format.Value // for each row that is kept
}

// prepareSums reads the stored values that the rows of the picked columns may add to.
func (x *Index) prepareSums(rules *Rules, batch vector.Batch, first location) error {
	s := &x.sums
	s.columns, s.first = s.columns[:0], first
	if rules.Upsert == nil || !rules.Upsert.Partial {
		return nil
	}
	for i := range rules.Schema.Fields {
		field := &rules.Schema.Fields[i]
		if !field.Multi && rules.strategy(field.Name) == config.Increment {
			s.columns = slices.Grow(s.columns, 1)[:len(s.columns)+1] // which keeps the buffers of the last batch
			c := &s.columns[len(s.columns)-1]
			c.field, c.fresh, c.totals = field, batch[i], c.totals[:0]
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
func (s *sums) keep(row int, updated location) error {
	for i := range s.columns {
		c := &s.columns[i]
		total, old := valueAt(c.fresh, row), format.Value{Null: true}
		switch {
		case updated == nowhere:
		case updated >= s.first:
			old = c.totals[updated-s.first]
		default:
			old = valueAt(&c.stored, s.stored.row[row])
		}
		fits := true
		switch {
		case old.Null:
		case total.Null:
			total = old
		default:
			total, fits = add(old, total)
		}
		if !fits {
			for j := range i {
				s.columns[j].totals = s.columns[j].totals[:len(c.totals)]
			}
			return fmt.Errorf("column %s: adding to the key's value overflows %v", c.field.Name, c.field.Type)
		}
		c.totals = append(c.totals, total)
	}
	return nil
}

func valueAt(v *vector.Vector, row int) format.Value {
	value := v.Value(row)
	value.Null = v.IsNull(row)
	return value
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

// Refusals returns the rows that Admit would refuse, and changes nothing.
func (x *Index) Refusals(rules *Rules, batch vector.Batch) (refused []Refusal, err error) {
	const first = nowhere - math.MaxUint32 // after every stored row
	x.columns.pick(rules, rules.Schema, batch)
	if err := x.prepareSums(rules, batch, first); err != nil || len(x.sums.columns) == 0 {
		return nil, err
	}
	// The batch's winners so far, by key, stand in for the changes that Admit would make to the entries.
	winners, keptRows := map[xxh3.Uint128][]int{}, map[int]location{}
	for row, hash := range x.columns.hashes {
		updated, e, earlier := nowhere, x.table.lookup(hash), winners[hash]
		if e != nil && !x.beats(row, e) || slices.ContainsFunc(earlier, func(other int) bool { return x.columns.older(row, other) }) {
			continue
		}
		switch {
		case len(earlier) > 0 && !x.columns.isDelete(row) && !x.columns.isDelete(earlier[len(earlier)-1]):
			updated = keptRows[earlier[len(earlier)-1]]
		case len(earlier) == 0 && e != nil:
			updated = x.updates(row, e)
		}
		if err := x.sums.keep(row, updated); err != nil {
			refused = append(refused, Refusal{row, err})
			continue
		}
		keptRows[row] = first + location(len(keptRows))
		if len(x.isText) == 1 { // with one comparison column, the last winner outranks the others
			earlier = earlier[:0]
		}
		winners[hash] = append(earlier, row)
	}
	return refused, nil
}
