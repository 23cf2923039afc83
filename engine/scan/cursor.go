package scan

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/simd"
)

// cursor stands on some rows of a view, and reads or computes their values on demand. What it returns lasts
// until it moves.
type cursor struct {
	view *view
	rows segment.Rows

	inputs      vector.Batch // by slot
	loaded      []bool
	maxTexts    int // that an input has held
	evaluations map[*expr.Expr]*evaluation
	bare        []vector.Vector // inputs without their nulls

	ids, list [segment.BlockRows]uint32
	nulls     segment.Mask
	entries   vector.Vector // of a dictionary
}

// evaluation is a lane's means to compute one expression.
type evaluation struct {
	*expr.Evaluator
	slots           []int
	result, shallow vector.Vector
	// table holds the expression's value for each entry of a dictionary of tableView, if that pays.
	table     *vector.Vector
	tableView *view
	shared    *entryTable // stands in for table if the dictionary is large
	level     *level      // for tableView, or nil
	memory    budget.Gauge
	// parts are computed by themselves, as each reads one dictionary. The evaluator has their values after the columns.
	parts  []*expr.Expr
	inputs vector.Batch
	lifted bool // the parts have been sought
}

var cursors = sync.Pool{New: func() any { return &cursor{evaluations: map[*expr.Expr]*evaluation{}} }}

func newCursor(slots int) *cursor {
	c := cursors.Get().(*cursor)
	for len(c.inputs) < slots {
		c.inputs = append(c.inputs, new(vector.Vector))
	}
	c.loaded, c.bare = vector.Sized(c.loaded, slots), vector.Sized(c.bare, slots)
	return c
}

// release forgets every pointer into a segment, whose mapping may be gone when the cursor is next used.
func (c *cursor) release() {
	for _, input := range c.inputs[:len(c.loaded)] {
		clear(input.Texts[:min(c.maxTexts, cap(input.Texts))])
	}
	clear(c.entries.Texts[:cap(c.entries.Texts)])
	clear(c.bare)
	for _, ev := range c.evaluations {
		_ = ev.memory.Set(0) // giving back cannot fail
		ev.shared.release()
	}
	clear(c.evaluations)
	c.view, c.rows, c.maxTexts = nil, segment.Rows{}, 0
	cursors.Put(c)
}

func (c *cursor) move(v *view, rows segment.Rows) {
	c.view, c.rows = v, rows
	clear(c.loaded)
}

// rowNumbers returns the rows as a list.
func (c *cursor) rowNumbers() []uint32 {
	switch first := uint32(c.rows.Block * segment.BlockRows); {
	case c.rows.List != nil:
		return c.rows.List
	case c.rows.Mask != nil:
		simd.Rows(c.list[:], c.rows.Mask[:], first)
	default:
		for i := range c.list[:c.rows.N] {
			c.list[i] = first + uint32(i)
		}
	}
	return c.list[:c.rows.N]
}

// readIDs returns the dictionary ids of a column. They last until the next call.
func (c *cursor) readIDs(slot int) []uint32 {
	c.view.columns[slot].stored.IDs(c.rows, c.ids[:])
	return c.ids[:c.rows.N]
}

// read returns the values of a column, with its nulls marked.
func (c *cursor) read(slot int) *vector.Vector {
	dst, col := c.inputs[slot], &c.view.columns[slot]
	if c.loaded[slot] {
		return dst
	}
	c.loaded[slot] = true
	if col.field.Multi {
		c.maxTexts = math.MaxInt
	}
	c.maxTexts = max(c.maxTexts, c.rows.N)
	if col.stored == nil {
		col.fill(c.rowNumbers(), dst)
		return dst
	}
	col.stored.Read(c.rows, dst)
	if col.stats.HasNulls {
		c.markNulls(col.stored, dst)
	}
	if col.stats.IrregularLists {
		c.showLists(col, dst)
	}
	return dst
}

// eval returns the values of an expression. Without null handling none is null.
func (c *cursor) eval(e *expr.Expr) (*vector.Vector, error) {
	if slot, bare := e.Slot(); bare {
		return c.visible(c.read(slot), &c.bare[slot]), nil
	}
	ev := c.evaluation(e)
	if ev.tableView != c.view {
		ev.shared.release()
		ev.shared = nil
		c.lift(e, ev)
		ev.level = c.view.newLevel(e)
		ev.tableView, ev.table = c.view, c.tabulate(e, ev)
		if ev.table == nil && ev.parts == nil {
			ev.shared = c.view.shareTable(e, ev.slots)
		}
		if err := c.charge(ev); err != nil {
			return nil, err
		}
	}
	if ev.level != nil {
		if values := c.evalLevel(ev); values != nil {
			return values, nil
		}
	}
	table := ev.table
	if ev.shared != nil {
		table = ev.shared.advance(c)
	}
	if table == nil {
		return c.evalRows(ev)
	}
	ev.result.Take(table, c.readIDsOrNull(ev.slots[0]))
	return &ev.result, nil
}

// evalRows computes an expression for each row.
func (c *cursor) evalRows(ev *evaluation) (*vector.Vector, error) {
	for _, slot := range ev.slots {
		c.read(slot)
	}
	inputs := c.inputs
	if ev.parts != nil {
		var err error
		if ev.inputs, err = c.evalAll(append(ev.inputs[:0], c.inputs[:len(c.loaded)]...), ev.parts); err != nil {
			return nil, err
		}
		inputs = ev.inputs
	}
	values, err := c.compute(ev, inputs, c.rows.N)
	if err != nil {
		return nil, err
	}
	return c.visible(values, &ev.shallow), nil
}

// lift lets the parts of an expression of several columns have tables, as status = 'paid' can in a CASE.
func (c *cursor) lift(e *expr.Expr, ev *evaluation) {
	v, columns := c.view, len(c.loaded)
	if ev.lifted || len(ev.slots) < 2 || !v.plan.NullHandling || v.estimate < segment.BlockRows {
		return
	}
	rest, parts := e.Lift(columns, func(slot int) bool { return v.columns[slot].numbered() })
	ev.lifted, ev.parts = true, parts
	if parts != nil {
		ev.Evaluator = expr.NewEvaluator(rest)
		ev.slots = slices.DeleteFunc(rest.Inputs(), func(slot int) bool { return slot >= columns })
	}
}

// compute runs an evaluator within the query's time and memory.
func (c *cursor) compute(ev *evaluation, inputs vector.Batch, rows int) (*vector.Vector, error) {
	values, err := ev.Watch(c.view.run.ctx).Eval(inputs, rows)
	if err != nil {
		return nil, err
	}
	return values, c.charge(ev)
}

func (c *cursor) charge(ev *evaluation) error {
	size := ev.Size() + ev.result.Size()
	if ev.table != nil {
		size += ev.table.Size()
	}
	ev.memory.Query, ev.memory.What = c.view.run.Memory, "computing its expressions"
	return ev.memory.Set(size)
}

// visible returns v, or without null handling a copy in spare that shows the values of its null rows.
func (c *cursor) visible(v, spare *vector.Vector) *vector.Vector {
	if len(v.Nulls) == 0 || c.view.plan.NullHandling {
		return v
	}
	*spare = vector.Vector{Type: v.Type, Multi: v.Multi, Ints: v.Ints, Floats: v.Floats, Texts: v.Texts, Ends: v.Ends}
	return spare
}

// evalAll appends the values of each expression to dst.
func (c *cursor) evalAll(dst vector.Batch, exprs []*expr.Expr) (vector.Batch, error) {
	for _, e := range exprs {
		values, err := c.eval(e)
		if err != nil {
			return nil, err
		}
		dst = append(dst, values)
	}
	return dst, nil
}

func (c *cursor) evaluation(e *expr.Expr) *evaluation {
	ev := c.evaluations[e]
	if ev == nil {
		ev = &evaluation{Evaluator: expr.NewEvaluator(e), slots: e.Inputs()}
		c.evaluations[e] = ev
	}
	return ev
}

// maxTabulated bounds the tables of values per dictionary entry.
const maxTabulated = 1 << 15

// tabulate computes e for each entry of the one dictionary that it reads, if that is less work than for each row.
func (c *cursor) tabulate(e *expr.Expr, ev *evaluation) *vector.Vector {
	col := c.view.soleDictionary(e, c.view.estimate)
	if col == nil || col.dict.Len() > maxTabulated || 4*col.dict.Len() > c.view.estimate {
		return nil
	}
	table := vector.New(e.Type, e.Multi)
	err := c.evalDictionary(e, func(_ int, values *vector.Vector) error {
		values = c.visible(values, &ev.shallow)
		for row := range values.Len() {
			table.AppendRow(values, row)
		}
		if table.Size() > 64*maxTabulated {
			return errTooLarge
		}
		return nil
	})
	if err != nil { // the entry at fault may be in no row that the filter passes
		return nil
	}
	return table
}

var errTooLarge = errors.New("too large to keep")

// evalDictionary computes e, which reads one column, for each entry of its dictionary, a block of ids at a time.
// If the column has nulls, one more entry stands for them.
func (c *cursor) evalDictionary(e *expr.Expr, visit func(first int, values *vector.Vector) error) error {
	for block := range segment.Blocks(c.view.columns[e.Inputs()[0]].dict.Len()) {
		if err := c.evalEntries(e, block, visit); err != nil {
			return err
		}
	}
	return nil
}

// evalEntries is evalDictionary for one block of ids. The entry for nulls goes with the last block.
func (c *cursor) evalEntries(e *expr.Expr, block int, visit func(first int, values *vector.Vector) error) error {
	ev := c.evaluation(e)
	slot, first := ev.slots[0], block*segment.BlockRows
	col := &c.view.columns[slot]
	inputs := make(vector.Batch, slot+1)
	inputs[slot] = c.readEntries(col.dict, block)
	entries := c.entries.Len()
	values, err := c.compute(ev, inputs, entries)
	if err = cmp.Or(err, c.view.run.ctx.Err()); err != nil {
		return err
	}
	if err := visit(first, values); err != nil {
		return err
	}
	if !col.stats.HasNulls || first+entries < col.dict.Len() {
		return nil
	}
	c.entries.Reset(col.field.Type, false)
	appendDefault(&c.entries, col.stored.Field(), true)
	values, err = c.compute(ev, inputs, 1)
	if err != nil {
		return err
	}
	return visit(col.dict.Len(), values)
}

// readEntries returns a block of a dictionary's values. It leaves c.inputs alone, which the caller may still hold.
func (c *cursor) readEntries(dict segment.Dictionary, block int) *vector.Vector {
	first := block * segment.BlockRows
	ids := c.ids[:min(segment.BlockRows, dict.Len()-first)]
	for i := range ids {
		ids[i] = uint32(first + i)
	}
	dict.Read(ids, &c.entries)
	return &c.entries
}
