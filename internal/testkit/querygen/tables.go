package querygen

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// Table is one that the queries read.
type Table struct {
	Name   string
	Schema *format.Schema
	Rows   vector.Batch
}

// Tables all have columns of the same names, but not of the same types, so that joins and unions have to convert.
var Tables = []Table{
	newTable("vacant", 0, format.Int, format.Decimal(9, 2), format.Double, format.TimestampMicros),
	newTable("few", 6, format.Long, format.Decimal(6, 1), format.Double, format.Timestamp),
	newTable("several", 19, format.Int, format.Decimal(12, 3), format.Float, format.TimestampMicros),
	newTable("dozens", 48, format.Long, format.Decimal(9, 2), format.Double, format.TimestampMicros),
	newTable("many", 4500, format.Int, format.Decimal(9, 2), format.Double, format.TimestampMicros),
}

// storedColumn is a column of every table, and how its values are drawn.
type storedColumn struct {
	name     string
	kind     kind
	dataType format.Type
	nullable bool
	draw     func(r *rand.Rand, row int) format.Value
}

var (
	cities = []string{"Oslo", "oslo", "Zürich", "東京", "", "it's", "100%", "a_b", "null", " Oslo "}
	colors = []string{"red", "green", "blue", "Red", "Oslo"}
	// The days surround a leap day, a new year, 1970, and the changes of New York's clocks.
	days        = []string{"2024-02-28", "2024-02-29", "2024-03-10", "2024-03-11", "2024-11-03", "2023-12-31", "2024-01-31", "1969-12-31", "1970-01-01"}
	timesOfDay  = []time.Duration{0, 0, 5*time.Hour + 30*time.Minute, 7*time.Hour - time.Microsecond, 7 * time.Hour, 12*time.Hour + 125*time.Microsecond, 24*time.Hour - time.Millisecond}
	extremeLong = []int64{math.MinInt64, math.MinInt64 + 1, math.MaxInt64, math.MaxInt64 - 1, 1 << 53, 1<<53 + 1, math.MinInt32, 1 << 31, 0, 1, 2}
)

func among[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func drawDay(r *rand.Rand) time.Time {
	day, _ := time.Parse(time.DateOnly, among(r, days...)) // they are all valid
	return day
}

func drawTime(r *rand.Rand) time.Time { return drawDay(r).Add(among(r, timesOfDay...)) }

// storedColumns keeps floats to multiples of an eighth, so that their sums are exact in any order.
func storedColumns(key, price, ratio, seen format.Type) []storedColumn {
	whole := func(draw func(r *rand.Rand, row int) int) func(*rand.Rand, int) format.Value {
		return func(r *rand.Rand, row int) format.Value { return format.Value{Int: int64(draw(r, row))} }
	}
	oneOf := func(texts []string) func(*rand.Rand, int) format.Value {
		return func(r *rand.Rand, _ int) format.Value { return format.Value{Text: among(r, texts...)} }
	}
	unit := int(math.Pow10(price.Scale()))
	return []storedColumn{
		{"id", wholeKind, format.Int, false, whole(func(_ *rand.Rand, row int) int { return row })},
		{"k", wholeKind, key, true, whole(func(r *rand.Rand, _ int) int { return r.IntN(1 << r.IntN(6)) })}, // most are small
		{"n", wholeKind, format.Long, true, whole(func(r *rand.Rand, _ int) int { return r.IntN(16) - 5 })},
		{"grade", wholeKind, format.Int, false, whole(func(r *rand.Rand, _ int) int { return r.IntN(4) })},
		{"big", hugeKind, format.Long, true, func(r *rand.Rand, _ int) format.Value { return format.Value{Int: among(r, extremeLong...)} }},
		{"total", hugeKind, format.Decimal(18, 4), true, func(r *rand.Rand, _ int) format.Value {
			return format.Value{Int: among[int64](r, 1e18-1, 1-1e18, 1e18-2, 1, 0, 1e4, 2e4, 1<<31*1e4)}
		}},
		{"price", decimalKind, price, true, whole(func(r *rand.Rand, _ int) int {
			return among(r, (r.IntN(12)-3)*unit/2, r.IntN(20*unit)-5*unit)
		})},
		{"ratio", floatKind, ratio, true, func(r *rand.Rand, _ int) format.Value {
			return format.Value{Float: float64(r.IntN(24)-6) / among(r, 1.0, 2, 8)}
		}},
		{"city", textKind, format.String, true, oneOf(cities)},
		{"color", textKind, format.String, false, oneOf(colors)},
		{"url", textKind, format.String, true, func(r *rand.Rand, row int) format.Value {
			return format.Value{Text: fmt.Sprintf("v%d/Item/%d", r.IntN(2), r.IntN(row+1))}
		}},
		{"ok", boolKind, format.Boolean, true, whole(func(r *rand.Rand, _ int) int { return min(r.IntN(3), 1) })},
		{"due", dateKind, format.Date, true, whole(func(r *rand.Rand, _ int) int { return int(drawDay(r).Unix() / 86400) })},
		{"seen", timeKind, seen, true, func(r *rand.Rand, _ int) format.Value {
			if seen == format.Timestamp {
				return format.Value{Int: drawTime(r).UnixMilli()}
			}
			return format.Value{Int: drawTime(r).UnixMicro()}
		}},
		{"tags", textsKind, format.String, true, oneOf(colors)},
		{"codes", wholesKind, format.Int, true, whole(func(r *rand.Rand, _ int) int { return r.IntN(8) })},
	}
}

func newTable(name string, size int, key, price, ratio, seen format.Type) Table {
	t, columns := Table{Name: name, Schema: new(format.Schema)}, storedColumns(key, price, ratio, seen)
	for _, c := range columns {
		t.Schema.Fields = append(t.Schema.Fields, format.Field{Name: c.name, Type: c.dataType, Multi: c.kind.isList()})
	}
	t.Rows = vector.NewBatch(t.Schema)
	r := rand.New(rand.NewPCG(uint64(size), 1))
	for i, c := range columns {
		null := t.Schema.Fields[i].NullDefault()
		null.Null = true
		for row := range size {
			// Some stretches have no nulls, as that opens other paths.
			isNull := func() bool { return c.nullable && (row < 100 || (row+i*900)%4000 < 2500) && r.IntN(6) == 0 }
			draw := func() format.Value {
				if isNull() {
					return null
				}
				return c.draw(r, row)
			}
			switch {
			case !c.kind.isList():
				t.Rows[i].Append(draw())
			case isNull():
				t.Rows[i].Append(t.Schema.Fields[i].NullDefault())
				t.Rows[i].EndRow(true)
			default:
				for range r.IntN(4) {
					t.Rows[i].Append(draw())
				}
				t.Rows[i].EndRow(false)
			}
		}
	}
	return t
}
