package index

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

// seeds returns how many random tables a test tries. GAMAY_SEEDS asks for more.
func seeds(usual int) uint64 {
	n, _ := strconv.Atoi(os.Getenv("GAMAY_SEEDS"))
	return uint64(max(n, usual))
}

func TestRandomTablesReadBackThroughEveryPath(t *testing.T) {
	for seed := range seeds(200) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			defer simd.Use(oneOf(r, simd.Supported()...))()
			n := oneOf(r, 0, 1, 2, 63, 300, 2047, 2048, 2049, 5000, 9000)
			if seed%40 == 7 { // several roaring containers and bloom zones, and compact dictionaries
				n = 140_000
			}
			checkTable(t, r, randomTable(r, n))
		})
	}
}

func checkTable(t *testing.T, r *rand.Rand, table *table) {
	data, built := table.build(t)
	s := fromBytes(t, data)
	if got := s.Summary(); got.Rows != table.rows.Len() || got.Bytes != int64(len(data)) || got.Hash != built.Hash {
		t.Fatalf("summary %+v, but built %+v", got, built)
	}
	checkSegment(t, r, table, s, built.Order)
}

func checkSegment(t *testing.T, r *rand.Rand, table *table, s *Segment, order []uint32) {
	if err := s.Verify(); err != nil {
		t.Fatal(err)
	}
	checkOrder(t, table, s, order)
	guard(t, s.Source(), func() {
		for i, want := range table.inOrder(order) {
			c := columnCheck{T: t, r: r, Column: s.Source().Column(table.schema.Fields[i].Name), want: want}
			c.run()
		}
		for i, tree := range table.opts.StarTrees {
			checkTree(t, r, table, s.Source().StarTrees()[i], tree.Aggregates)
		}
	})
}

func stableOrder(v *vector.Vector) []uint32 {
	order := count(v.Len())
	slices.SortStableFunc(order, func(a, b uint32) int { return v.Value(int(a)).Compare(v.Value(int(b))) })
	return order
}

func checkOrder(t *testing.T, table *table, s *Segment, order []uint32) {
	var want, wantStored []uint32
	if key := table.schema.Index(table.opts.SortedColumn); key >= 0 {
		want = stableOrder(table.rows[key])
	}
	if slices.IsSorted(want) {
		want = nil
	}
	if table.opts.KeepArrivalOrder {
		wantStored = want
	}
	if stored, err := s.ArrivalOrder(); err != nil || !slices.Equal(order, want) || !slices.Equal(stored, wantStored) {
		t.Fatalf("the order is not that of a stable sort: %v", err)
	}
}

func count(n int) []uint32 {
	rows := make([]uint32, n)
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}

// columnCheck compares each way of reading a column with a plain walk over the vector that it was built from.
type columnCheck struct {
	*testing.T
	segment.Column
	r     *rand.Rand
	want  *vector.Vector
	codes []int64 // of each element; nil for text without a dictionary
}

func (c *columnCheck) run() {
	n := c.want.Len()
	if n == 0 {
		return
	}
	c.findCodes()
	c.checkStats()
	for block := range segment.Blocks(n) {
		if block < 5 || c.r.IntN(12) == 0 || block == segment.Blocks(n)-1 {
			c.checkBlock(segment.WholeBlock(block, n))
		}
	}
	for _, size := range []int{1, 20, 2048} {
		list := make([]uint32, size)
		for i := range list {
			list[i] = c.r.Uint32N(uint32(n))
		}
		if size > 20 {
			slices.Sort(list)
		}
		c.checkRead(segment.Listed(list), list)
	}
	for range 20 {
		c.checkIndexes(c.r.IntN(c.want.Elements()))
	}
}

func (c *columnCheck) fail(format string, args ...any) {
	c.Helper()
	c.Fatalf("%+v: %s", *c.Field(), fmt.Sprintf(format, args...))
}

func (c *columnCheck) findCodes() {
	d := c.Dictionary()
	for i := range c.want.Elements() {
		switch value := c.want.Value(i); {
		case d != nil:
			id, found := d.Find(value)
			if !found {
				c.fail("%v is not in the dictionary", value)
			}
			c.codes = append(c.codes, int64(id))
		case value.Type.Kind() == format.KindInt:
			c.codes = append(c.codes, value.Int)
		case value.Type.Kind() == format.KindFloat:
			c.codes = append(c.codes, format.FloatCode(value.Float))
		}
	}
	if d != nil && d.Len() != len(slices.Compact(slices.Sorted(slices.Values(c.codes)))) {
		c.fail("the dictionary has values that no row holds")
	}
}

func (c *columnCheck) coded() bool { return c.codes != nil && !c.want.Multi }

func (c *columnCheck) checkStats() {
	values := make([]format.Value, c.want.Elements())
	for i := range values {
		values[i] = c.want.Value(i)
	}
	stats, least, greatest := c.Stats(), slices.MinFunc(values, format.Value.Compare), slices.MaxFunc(values, format.Value.Compare)
	for _, bound := range [][2]format.Value{{stats.Min, least}, {stats.Max, greatest}} {
		if bound[0].Null != (len(bound[1].Text) > 512) || !bound[0].Null && bound[0].Compare(bound[1]) != 0 {
			c.fail("bound %v, want %v", bound[0], bound[1])
		}
	}
	if stats.Sorted != (c.coded() && slices.IsSortedFunc(values, format.Value.Compare)) ||
		stats.HasNulls != slices.Contains(c.want.Nulls, true) {
		c.fail("wrong statistics %+v", stats)
	}
}

func (c *columnCheck) maskOf(block segment.Rows, keep func(row int) bool) *segment.Mask {
	var mask segment.Mask
	for i := range block.N {
		if row := block.Block*segment.BlockRows + i; keep(row) {
			mask.Set(uint32(row))
		}
	}
	return &mask
}

func dirtyMask() *segment.Mask {
	var mask segment.Mask
	mask.Fill(0, segment.BlockRows)
	return &mask
}

func (c *columnCheck) checkBlock(block segment.Rows) {
	first, sparseness := block.Block*segment.BlockRows, oneOf(c.r, 2, 50)
	all := c.maskOf(block, func(int) bool { return true }).AppendRows(nil, block.Block)
	mask := c.maskOf(block, func(row int) bool { return c.r.IntN(sparseness) == 0 || row == first+block.N/2 })
	masked := segment.Rows{N: mask.Count(), Block: block.Block, Mask: mask}
	c.checkRead(block, all)
	c.checkRead(masked, mask.AppendRows(nil, block.Block))

	got, want := dirtyMask(), c.maskOf(block, c.want.IsNull)
	if c.Nulls(block.Block, got) != (want.Count() > 0) || *got != *want {
		c.fail("wrong nulls in block %d", block.Block)
	}
	for range 8 {
		c.checkFilter(block, first+c.r.IntN(block.N), first+c.r.IntN(block.N))
	}
	if c.coded() && c.Dictionary() == nil {
		c.checkTotals(block, all)
		c.checkTotals(masked, mask.AppendRows(nil, block.Block))
	}
}

func (c *columnCheck) checkRead(rows segment.Rows, list []uint32) {
	var got, want vector.Vector
	c.Read(rows, &got)
	want.Take(c.want, list)
	if got.Type != want.Type || got.Multi != want.Multi || got.Elements() != want.Elements() || !slices.Equal(got.Ends, want.Ends) {
		c.fail("read %d rows of %d elements, want %d of %d", got.Len(), got.Elements(), want.Len(), want.Elements())
	}
	for i := range want.Elements() {
		if got.Value(i).Compare(want.Value(i)) != 0 {
			c.fail("element %d is %v, want %v", i, got.Value(i), want.Value(i))
		}
	}
	if c.coded() && c.Dictionary() != nil {
		ids := make([]uint32, segment.BlockRows)
		c.IDs(rows, ids)
		if !slices.EqualFunc(ids[:rows.N], list, func(id, row uint32) bool { return int64(id) == c.codes[row] }) {
			c.fail("wrong ids")
		}
	}
}

// rangeNear returns a range of codes whose ends are at, or just beside, those of two elements.
func (c *columnCheck) rangeNear(a, b int) (lo, hi int64) {
	b = oneOf(c.r, a, b, b)
	lo, hi = min(c.codes[a], c.codes[b])+oneOf[int64](c.r, -1, 0, 0, 1), max(c.codes[a], c.codes[b])+oneOf[int64](c.r, -1, 0, 0, 1)
	return oneOf(c.r, lo, lo, lo, math.MinInt64), oneOf(c.r, hi, hi, hi, math.MaxInt64)
}

func (c *columnCheck) checkFilter(block segment.Rows, a, b int) {
	got := dirtyMask()
	switch {
	case c.coded():
		codes := c.codes[block.Block*segment.BlockRows:][:block.N]
		if lo, hi := c.Bounds(block.Block); lo != slices.Min(codes) || hi != slices.Max(codes) {
			c.fail("wrong bounds in block %d", block.Block)
		}
		lo, hi := c.rangeNear(a, b)
		c.Filter(block.Block, lo, hi, got)
		if *got != *c.maskOf(block, func(row int) bool { return c.codes[row] >= lo && c.codes[row] <= hi }) {
			c.fail("wrong rows for [%d, %d] in block %d", lo, hi, block.Block)
		}
	case !c.want.Multi:
		text := c.want.Texts[a]
		text = oneOf(c.r, text, text, text+"\x00", text[:len(text)/2], text[:len(text)/2]+c.want.Texts[b][len(c.want.Texts[b])/2:])
		c.FilterText(block.Block, text, got)
		if *got != *c.maskOf(block, func(row int) bool { return c.want.Texts[row] == text }) {
			c.fail("wrong rows for %q in block %d", text, block.Block)
		}
	}
}

func (c *columnCheck) checkTotals(rows segment.Rows, list []uint32) {
	var numbers []float64
	var sum, magnitude float64
	exact := new(big.Int)
	for _, row := range list {
		value := c.want.Value(int(row))
		exact.Add(exact, big.NewInt(value.Int))
		numbers, sum, magnitude = append(numbers, value.Float+float64(value.Int)), sum+value.Float, magnitude+math.Abs(value.Float)
	}
	if c.want.Type.Kind() == format.KindInt {
		sum, _ = exact.Float64()
	}
	slices.SortFunc(numbers, func(a, b float64) int {
		return format.Value{Type: format.Double, Float: a}.Compare(format.Value{Float: b})
	})
	same := func(a, b float64) bool { return format.FloatCode(a) == format.FloatCode(b) }
	if got := c.Totals(rows.Block, rows.Mask, segment.WantSum).Sum; !same(got, sum) && !(math.Abs(got-sum) <= 1e-12*magnitude) {
		c.fail("sum %v, want %v", got, sum)
	}
	if got := c.Totals(rows.Block, rows.Mask, segment.WantMinMax); !same(got.Min, numbers[0]) || !same(got.Max, numbers[len(list)-1]) {
		c.fail("totals %+v, want %v to %v", got, numbers[0], numbers[len(list)-1])
	}
}

func (c *columnCheck) rowsWithin(lo, hi int64) (rows []uint32) {
	for row := range c.want.Len() {
		from, to := c.want.Span(row)
		if slices.ContainsFunc(c.codes[from:to], func(code int64) bool { return code >= lo && code <= hi }) {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

func (c *columnCheck) checkIndexes(element int) {
	if !c.MayContain(c.want.Value(element)) {
		c.fail("%v was ruled out", c.want.Value(element))
	}
	if postings := c.Postings(); postings != nil {
		id, from, to := c.codes[element], oneOf(c.r, 0, c.r.IntN(c.want.Len())), oneOf(c.r, c.want.Len(), c.r.IntN(c.want.Len()))
		all := c.rowsWithin(id, id)
		want := slices.DeleteFunc(slices.Clone(all), func(row uint32) bool { return int(row) < from || int(row) >= to })
		if postings.Count(uint32(id)) != len(all) || !slices.Equal(postings.AppendRows([]uint32{7}, uint32(id), from, to)[1:], want) {
			c.fail("wrong postings of id %d in [%d, %d)", id, from, to)
		}
	}
	if !c.coded() {
		return
	}
	lo, hi := c.rangeNear(element, c.r.IntN(len(c.codes)))
	if got, ok := c.Column.(segment.Ranger).AppendRange([]uint32{7}, lo, hi); ok && !slices.Equal(got[1:], c.rowsWithin(lo, hi)) {
		c.fail("the range index is wrong about [%d, %d]", lo, hi)
	}
	if c.Stats().Sorted {
		from, to := c.SortedRange(lo, hi)
		if want := c.rowsWithin(lo, hi); to-from != len(want) || len(want) > 0 && from != int(want[0]) {
			c.fail("[%d, %d] is not rows %d to %d", lo, hi, from, to)
		}
	}
}

func TestSameRowsGiveSameBytesFromAnySource(t *testing.T) {
	for seed := range seeds(60) {
		r := rand.New(rand.NewPCG(seed, 2))
		table := randomTable(r, oneOf(r, 0, 1, 100, 5000))
		want, _ := table.build(t)

		other := &Options{Columns: map[string]ColumnOptions{}}
		for _, field := range table.schema.Fields {
			other.Columns[field.Name] = ColumnOptions{Raw: r.IntN(2) == 0, Inverted: r.IntN(3) == 0}
		}
		mutable := NewMutable(&table.schema, *other)
		if err := mutable.Append(table.rows); err != nil {
			t.Fatal(err)
		}
		var sealed bytes.Buffer
		if _, err := Build(t.Context(), &sealed, mutable.Source(), *other); err != nil {
			t.Fatal(err)
		}
		for name, src := range map[string]segment.Source{"mutable": mutable.Source(), "sealed": fromBytes(t, sealed.Bytes()).Source()} {
			var got bytes.Buffer
			restore := simd.Use(oneOf(r, simd.Supported()...))
			_, err := Build(t.Context(), &got, src, table.opts)
			restore()
			if err != nil || !bytes.Equal(got.Bytes(), want) {
				t.Fatalf("seed %d: the file built from a %s segment differs: %v", seed, name, err)
			}
		}
	}
}
