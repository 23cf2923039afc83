package engine

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
)

// none is null in a reading.
const none = math.MinInt64

// reading is a row of the table that windows are tried on. The table also has x as a DOUBLE f and as a text s.
type reading struct{ id, part, key, x int64 }

func readings(t *testing.T, r *rand.Rand, n, parts, keys int, options Options) (*testCatalog, []reading) {
	t.Helper()
	schema := parseSchema(t, "id LONG, part INT, k LONG, x LONG, f DOUBLE, s STRING")
	batch, rows := vector.NewBatch(schema), make([]reading, n)
	draw := func(values, nullOneIn int) int64 {
		if r.IntN(nullOneIn) == 0 {
			return none
		}
		return int64(r.IntN(values))
	}
	for i := range rows {
		row := reading{int64(i), draw(parts, 30), draw(keys, 15), draw(60, 4)}
		if row.x != none {
			row.x -= 20
		}
		rows[i] = row
		for column, n := range []int64{row.id, row.part, row.key, row.x, row.x, row.x} {
			batch[column].Append(format.Value{Int: n, Float: float64(n), Text: textOf(n), Null: n == none})
		}
	}
	options.Dialect, options.SpillFolder = "standard", t.TempDir()
	c := newTestCatalog(options)
	c.add("t", schema, sealed(t, schema, batch, index.Options{}))
	return c, rows
}

func textOf(n int64) string { return "t" + strconv.FormatInt(n+500, 10) }

// naiveWindow computes a window row by row, straight from the definitions.
type naiveWindow struct {
	partitioned, descending, nullsFirst bool
	unique                              bool // whether id follows the key in ORDER BY
	exclude                             string
	unit                                string
	start, end                          int64 // none is unbounded, and a negative number is PRECEDING
}

func randomWindow(r *rand.Rand, reach int64) naiveWindow {
	w := naiveWindow{partitioned: r.IntN(3) > 0, descending: r.IntN(2) == 0, nullsFirst: r.IntN(2) == 0}
	w.unit = []string{"ROWS", "RANGE", "GROUPS"}[r.IntN(3)]
	w.exclude = []string{"NO OTHERS", "NO OTHERS", "NO OTHERS", "CURRENT ROW", "GROUP", "TIES"}[r.IntN(6)]
	w.unique = w.unit == "ROWS"
	offset := func() int64 { return []int64{0, r.Int64N(7) - 3, r.Int64N(2*reach) - reach}[r.IntN(3)] }
	w.start, w.end = offset(), offset()
	if cmp.Compare(w.start, 0) > cmp.Compare(w.end, 0) {
		w.start, w.end = w.end, w.start
	}
	if r.IntN(4) == 0 {
		w.start = none
	}
	if r.IntN(4) == 0 {
		w.end = none
	}
	return w
}

func (w naiveWindow) String() string {
	when := func(condition bool, yes, no string) string { return map[bool]string{true: yes, false: no}[condition] }
	bound := func(n int64, side string) string {
		switch n {
		case none:
			return "UNBOUNDED " + side
		case 0:
			return "CURRENT ROW"
		}
		return fmt.Sprint(max(n, -n), when(n < 0, " PRECEDING", " FOLLOWING"))
	}
	return fmt.Sprintf("%s ORDER BY k %s NULLS %s%s %s BETWEEN %s AND %s EXCLUDE %s", when(w.partitioned, "PARTITION BY part", ""),
		when(w.descending, "DESC", "ASC"), when(w.nullsFirst, "FIRST", "LAST"), when(w.unique, ", id", ""),
		w.unit, bound(w.start, "PRECEDING"), bound(w.end, "FOLLOWING"), w.exclude)
}

// position is where a row's key lies in the window's direction. Nulls lie beyond the reach of any offset.
func (w naiveWindow) position(row reading) int64 {
	switch {
	case row.key == none && w.nullsFirst:
		return -1 << 40
	case row.key == none:
		return 1 << 40
	case w.descending:
		return -row.key
	}
	return row.key
}

// seen is what a function may read for one row.
type seen struct {
	partition, frame  []reading
	at                int
	firstPeer, beyond int
	group             int
	values            []int64 // the x of the frame, without nulls
}

func (w naiveWindow) each(rows []reading, visit func(seen)) {
	partitions := map[int64][]reading{}
	for _, row := range rows {
		if !w.partitioned {
			row.part = 0
		}
		partitions[row.part] = append(partitions[row.part], row)
	}
	for _, partition := range partitions {
		slices.SortStableFunc(partition, func(a, b reading) int { return cmp.Compare(w.position(a), w.position(b)) })
		groups, measures := make([]int, len(partition)), make([]int64, len(partition))
		for i, row := range partition {
			if i > 0 {
				groups[i] = groups[i-1]
			}
			if i > 0 && (w.unique || row.key != partition[i-1].key) {
				groups[i]++
			}
			measures[i] = int64(groups[i])
			if w.unit == "RANGE" {
				measures[i] = w.position(row)
			}
		}
		for i, row := range partition {
			if len(rows) > 1000 && row.id%97 != 0 {
				continue
			}
			s := seen{partition: partition, at: i, group: groups[i], firstPeer: slices.Index(groups, groups[i])}
			for j, other := range partition {
				distance := measures[j] - measures[i]
				start, end := w.start, w.end
				if w.unit == "RANGE" && row.key == none {
					start, end = 0, 0
				}
				tied := groups[j] == groups[i]
				excluded := w.exclude == "CURRENT ROW" && j == i || w.exclude == "GROUP" && tied || w.exclude == "TIES" && tied && j != i
				if !excluded && (w.start == none || distance >= start) && (w.end == none || distance <= end) {
					s.frame = append(s.frame, other)
				}
				if tied {
					s.beyond = j + 1
				}
			}
			s.values = valuesOf(s.frame, true)
			visit(s)
		}
	}
}

func valuesOf(rows []reading, skipNulls bool) (values []int64) {
	for _, row := range rows {
		if row.x != none || !skipNulls {
			values = append(values, row.x)
		}
	}
	return values
}

func nthOf(values []int64, i int) any {
	if i < 0 || i >= len(values) || values[i] == none {
		return nil
	}
	return values[i]
}

func sumOf(values []int64) (sum int64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

func sortedOf(values []int64) []int64   { return slices.Sorted(slices.Values(values)) }
func distinctOf(values []int64) []int64 { return slices.Compact(sortedOf(values)) }

// orNull gives null for a frame without values.
func orNull(f func(values []int64) any) func(seen) any {
	return func(s seen) any {
		if len(s.values) == 0 {
			return nil
		}
		return f(s.values)
	}
}

func modeOf(values []int64) any {
	counts := map[int64]int{}
	for _, v := range values {
		counts[v]++
	}
	return slices.MaxFunc(distinctOf(values), func(a, b int64) int { return counts[a] - counts[b] })
}

type naiveCall struct {
	sql    string
	answer func(seen) any
}

// tieBlindCalls have one answer however the rows that tie are ordered.
var tieBlindCalls = []naiveCall{
	{"RANK()", func(s seen) any { return s.firstPeer + 1 }},
	{"DENSE_RANK()", func(s seen) any { return s.group + 1 }},
	{"PERCENT_RANK()", func(s seen) any { return float64(s.firstPeer) / float64(max(len(s.partition)-1, 1)) }},
	{"CUME_DIST()", func(s seen) any { return float64(s.beyond) / float64(len(s.partition)) }},
	{"COUNT(*)", func(s seen) any { return len(s.frame) }},
	{"COUNT(s) FILTER (WHERE x > 0)", func(s seen) any {
		return len(slices.DeleteFunc(slices.Clone(s.values), func(v int64) bool { return v <= 0 }))
	}},
	{"SUM(x)", orNull(func(v []int64) any { return sumOf(v) })},
	{"SUM(f)", orNull(func(v []int64) any { return float64(sumOf(v)) })},
	{"AVG(x)", orNull(func(v []int64) any { return float64(sumOf(v)) / float64(len(v)) })},
	{"AVG(f)", orNull(func(v []int64) any { return float64(sumOf(v)) / float64(len(v)) })},
	{"MIN(x)", orNull(func(v []int64) any { return slices.Min(v) })},
	{"MAX(f)", orNull(func(v []int64) any { return slices.Max(v) })},
	{"MIN(s)", orNull(func(v []int64) any { return textOf(slices.Min(v)) })},
	{"sumLong(x) FILTER (WHERE x IS NOT NULL)", orNull(func(v []int64) any { return sumOf(v) })},
	{"COUNT(DISTINCT s)", func(s seen) any { return len(distinctOf(s.values)) }},
	{"SUM(DISTINCT x)", orNull(func(v []int64) any { return sumOf(distinctOf(v)) })},
	{"AVG(DISTINCT f)", orNull(func(v []int64) any { return float64(sumOf(distinctOf(v))) / float64(len(distinctOf(v))) })},
	{"PERCENTILE(f, 50)", orNull(func(v []int64) any { return sortedOf(v)[(len(v)-1)/2] })},
	{"MEDIAN(x)", orNull(func(v []int64) any { return float64(sortedOf(v)[(len(v)-1)/2]+sortedOf(v)[len(v)/2]) / 2 })},
	{"ARG_MAX(s, x)", orNull(func(v []int64) any { return textOf(slices.Max(v)) })},
	{"MODE(x)", orNull(modeOf)},
}

var orderedCalls = []naiveCall{
	{"ROW_NUMBER()", func(s seen) any { return s.at + 1 }},
	{"NTILE(7)", func(s seen) any {
		buckets := make([]int, len(s.partition))
		for i := range buckets {
			buckets[i] = i%7 + 1
		}
		slices.Sort(buckets)
		return buckets[s.at]
	}},
	{"LAG(x)", func(s seen) any { return nthOf(valuesOf(s.partition, false), s.at-1) }},
	{"LEAD(x, id % 5 - 2, id)", func(s seen) any {
		id := s.partition[s.at].id
		other := s.at + int(id%5-2)
		if other < 0 || other >= len(s.partition) {
			return id
		}
		return nthOf(valuesOf(s.partition, false), other)
	}},
	{"LEAD(x, 2) IGNORE NULLS", func(s seen) any { return nthOf(valuesOf(s.partition[s.at+1:], true), 1) }},
	{"LAG(x IGNORE NULLS)", func(s seen) any {
		before := valuesOf(s.partition[:s.at], true)
		return nthOf(before, len(before)-1)
	}},
	{"FIRST_VALUE(x)", func(s seen) any { return nthOf(valuesOf(s.frame, false), 0) }},
	{"LAST_VALUE(f)", func(s seen) any { return nthOf(valuesOf(s.frame, false), len(s.frame)-1) }},
	{"LAST_VALUE(x) IGNORE NULLS", func(s seen) any { return nthOf(s.values, len(s.values)-1) }},
	{"NTH_VALUE(x, 3) IGNORE NULLS", func(s seen) any { return nthOf(s.values, 2) }},
}

var listCall = naiveCall{"LISTAGG(x, ' ')", orNull(func(v []int64) any { return strings.Trim(fmt.Sprint(v), "[]") })}

func TestWindowsAgreeWithTheirDefinitions(t *testing.T) {
	for seed := range uint64(16) {
		r := rand.New(rand.NewPCG(seed, 0))
		n, windows, sample := 1+r.IntN(120), 12, ""
		if seed < 2 { // These have several pages, and frames of several chunks.
			n, windows, sample = 5000, 5, "QUALIFY id % 97 = 0"
		}
		c, rows := readings(t, r, n, 1+r.IntN(3), 1+r.IntN(n), Options{})
		for range windows {
			w, calls := randomWindow(r, int64(n)), tieBlindCalls
			if w.unique {
				calls = slices.Concat(calls, orderedCalls)
			}
			if w.unique && sample == "" {
				calls = append(calls, listCall)
			}
			query := "SELECT id"
			for _, call := range calls {
				query += ", " + call.sql + " OVER w"
			}
			query += fmt.Sprintf(" FROM t WINDOW w AS (%s) %s", w, sample)
			want := map[int64][]any{}
			w.each(rows, func(s seen) {
				id := s.partition[s.at].id
				for _, call := range calls {
					want[id] = append(want[id], call.answer(s))
				}
			})
			for _, option := range []string{"", "SET spillThresholdBytes=1; "} {
				got := strings.Split(c.answer(option+query), "; ")
				if len(got) != len(want) {
					t.Fatalf("seed %d: %s%s\ngives %d rows, not %d: %s", seed, option, query, len(got), len(want), got[0])
				}
				for _, line := range got {
					cells := strings.Split(line, ",")
					id, _ := strconv.ParseInt(cells[0], 10, 64)
					for i, call := range calls {
						if cells[i+1] != fmt.Sprint(want[id][i]) {
							t.Fatalf("seed %d: %s%s OVER (%s) is %s in row %d, not %v", seed, option, call.sql, w, cells[i+1], id, want[id][i])
						}
					}
				}
			}
		}
	}
}

func TestOnlyTheFirstRowsOfPartitionsAreKept(t *testing.T) {
	c, _ := readings(t, rand.New(rand.NewPCG(1, 0)), 140_000, 50, 2000, Options{})
	for _, call := range []string{
		"ROW_NUMBER() OVER (PARTITION BY part ORDER BY k DESC, id)", "RANK() OVER (PARTITION BY s ORDER BY k)",
		"DENSE_RANK() OVER (ORDER BY k NULLS FIRST)", "RANK() OVER (PARTITION BY id / 2 ORDER BY k)",
	} {
		query := "SELECT COUNT(*), SUM(id * place) FROM (SELECT id, " + call + " AS place FROM t) WHERE "
		if !strings.Contains(c.answer("EXPLAIN "+query+"place < 6"), "limitPerPartition:5") {
			t.Errorf("%s keeps every row: %s", call, c.answer("EXPLAIN "+query+"place < 6"))
		}
		want := c.answer(query + "place + id < 6 + id")
		c.expect(t, query+"place < 6", want, "SET spillThresholdBytes=2000000; "+query+"5 >= place", want)
	}
	c.expect(t, "SELECT ROW_NUMBER() OVER () AS place, COUNT(*) OVER () FROM t QUALIFY place = 1", "1,140000")
}

// Each of these would take minutes if it were quadratic, and fail if its one partition had to fit in memory.
func TestAPartitionLargerThanMemory(t *testing.T) {
	const n = 200_000
	c, _ := readings(t, rand.New(rand.NewPCG(2, 0)), n, 1, n, Options{QueryMemory: 4 << 20})
	for call, want := range map[string]string{
		"ROW_NUMBER() OVER (ORDER BY id DESC)":                                                "200000 - id",
		"LAG(id, 70000, -1) OVER (ORDER BY id)":                                               "GREATEST(id - 70000, -1)",
		"SUM(id) OVER (ORDER BY id)":                                                          "id * (id + 1) / 2",
		"MEDIAN(id) OVER (ORDER BY id ROWS 4000 PRECEDING)":                                   "(GREATEST(id - 4000, 0) + id) / 2.0",
		"COUNT(*) OVER ()":                                                                    "200000",
		"MIN(id) OVER (ORDER BY id RANGE 50000 PRECEDING)":                                    "GREATEST(id - 50000, 0)",
		"MAX(-id) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)":        "-id",
		"maxLong(id) OVER (ORDER BY id GROUPS BETWEEN 90000 PRECEDING AND 1 FOLLOWING)":       "LEAST(id + 1, 199999)",
		"COUNT(DISTINCT id % 1000) OVER (ORDER BY id)":                                        "LEAST(id + 1, 1000)",
		"PERCENTILE(id, 0) OVER (ORDER BY id ROWS BETWEEN 5000 PRECEDING AND 5000 FOLLOWING)": "GREATEST(id - 5000, 0)",
	} {
		c.expect(t, "SELECT COUNT(*), MAX(s), MAX(k) > 0 FROM (SELECT id, s, k, "+call+" AS got FROM t) WHERE got = "+want, "200000,t539,true")
	}
	if c.engine.disk.Used() != 0 || c.engine.memory.Used() != 0 {
		t.Errorf("left behind: %d bytes of disk and %d of memory", c.engine.disk.Used(), c.engine.memory.Used())
	}
}

func TestLargeSortsAndDeepPages(t *testing.T) {
	c, rows := readings(t, rand.New(rand.NewPCG(3, 0)), 150_000, 5, 300, Options{})
	slices.SortStableFunc(rows, func(a, b reading) int { return cmp.Or(cmp.Compare(b.x, a.x), cmp.Compare(a.key, b.key)) })
	var ids []string
	for _, row := range rows {
		ids = append(ids, strconv.FormatInt(row.id, 10))
	}
	const query = "SELECT id FROM t ORDER BY s DESC NULLS LAST, k NULLS FIRST, id"
	for _, option := range []string{"", "SET spillThresholdBytes=1; ", "SET spillThresholdBytes=3000000; "} {
		if c.answer(option+query) != strings.Join(ids, "; ") {
			t.Errorf("%s%s is out of order", option, query)
		}
	}
	table := c.tables["t"]
	for _, table.info.Local = range []bool{false, true} {
		c.expect(t,
			query+" LIMIT 5 OFFSET 10000", strings.Join(ids[10_000:10_005], "; "),
			query+" LIMIT 5 OFFSET 140000", strings.Join(ids[140_000:140_005], "; "),
			"SET spillThresholdBytes=1; "+query+" LIMIT 5 OFFSET 149998", strings.Join(ids[149_998:], "; "),
			query+" LIMIT 5 OFFSET 150000", "",
		)
	}
	table.servers = append(table.servers, table.servers[0]) // as the halves of a hybrid table are
	c.expect(t, query+" LIMIT 2 OFFSET 140001", strings.Join(ids[70_000:70_002], "; "))
}
