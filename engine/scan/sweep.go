package scan

import (
	"sync"
	"sync/atomic"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// sweep computes an expression for every entry of a large dictionary of texts. Entries in order are read several
// times as fast as those of rows. The lanes that need the result share the blocks out, and none waits for another:
// until the sweep is finished, or if it fails, they compute row by row.
type sweep struct {
	view *view
	expr *expr.Expr
	slot int

	rows              atomic.Int64 // computed one by one before it began
	begun             sync.Once
	claimed, finished atomic.Int32 // blocks
}

// smallestSwept is the size from which a dictionary is too much work for one lane to do ahead of the scan.
const smallestSwept = 4 * segment.BlockRows

// sweeps reports whether an expression of these columns can be swept.
func (v *view) sweeps(slots []int) bool {
	if len(slots) != 1 || v.hidesEntries(slots[0]) {
		return false
	}
	col := &v.columns[slots[0]]
	return col.numbered() && col.field.Type.Kind() == format.KindText && col.dict.Len() >= smallestSwept
}

func (s *sweep) column() *column { return &s.view.columns[s.slot] }

// due counts rows that need the expression, and reports whether enough have for the sweep to begin. The blocks that
// a view samples are too few, and a scan that may stop at a limit has to get further first.
func (s *sweep) due(rows int) bool {
	enough := sampledBlocks * segment.BlockRows
	if plan := s.view.plan; !plan.Grouped && plan.Limit < s.view.rows {
		enough = max(enough, s.column().dict.Len()/4)
	}
	return s.rows.Add(int64(rows)) > int64(enough)
}

// help computes the blocks that no lane has claimed, and reports whether it was the one to finish the sweep.
func (s *sweep) help(c *cursor, visit func(first int, values *vector.Vector) error) (finished bool) {
	blocks := int32(segment.Blocks(s.column().dict.Len()))
	for s.claimed.Load() < blocks {
		block := s.claimed.Add(1) - 1
		if block >= blocks {
			break
		}
		if err := c.evalEntries(s.expr, int(block), visit); err != nil { // the entry at fault may be in no row that counts
			s.claimed.Store(blocks)
			break
		}
		finished = s.finished.Add(1) == blocks
	}
	return finished
}

// entryTest is a condition on a large dictionary. It becomes a filter of ids once that is worth a sweep.
type entryTest struct {
	computed
	sweep   sweep
	passing *passingEntries
	ids     atomic.Pointer[filter]
}

func (t *entryTest) narrow(l *lane, s *selection) error {
	l.cursor.move(l.view, s.rows(l.sublist[:]))
	if t.ids.Load() == nil && t.sweep.due(s.count) && t.pays(s) {
		t.sweep.begun.Do(func() { t.passing = newPassingEntries(t.condition, l.view.plan, t.sweep.column()) })
		if t.sweep.help(l.cursor, t.passing.note) {
			t.ids.Store(new(t.passing.filter(l.view)))
		}
	}
	if ids := t.ids.Load(); ids != nil {
		return (*ids).narrow(l, s)
	}
	values, err := l.cursor.evalRows(l.cursor.evaluation(t.expr))
	if err != nil {
		return err
	}
	t.keepKnown(l, s, values)
	return nil
}

// pays reports whether the rows that will reach the test, going by s, would cost more than the entries.
func (t *entryTest) pays(s *selection) bool {
	v := t.sweep.view
	candidates := v.to - v.from
	if v.driver != nil {
		candidates = min(candidates, v.driver.count())
	}
	return 2*candidates*s.count >= t.sweep.column().dict.Len()*s.of.N
}

// passingEntries collects the entries of a dictionary that pass a condition. Lanes may note different blocks at once.
type passingEntries struct {
	*condition
	entries      int
	nullHandling bool
	members      []uint64
	nullsPass    bool
}

func newPassingEntries(c *condition, p *Plan, col *column) *passingEntries {
	n := col.dict.Len()
	return &passingEntries{condition: c, entries: n, nullHandling: p.NullHandling, members: make([]uint64, (n+63)/64)}
}

func (p *passingEntries) note(first int, values *vector.Vector) error {
	known := vector.Vector{Ints: values.Ints}
	if p.nullHandling {
		known.Nulls = values.Nulls
	}
	var passes segment.Mask
	markKnown(&passes, &known, !p.negated)
	if first == p.entries {
		p.nullsPass = passes.Has(0)
	} else {
		copy(p.members[first/64:], passes[:])
	}
	return nil
}

func (p *passingEntries) filter(v *view) filter {
	slot := p.expr.Inputs()[0]
	return v.withNulls(slot, newIDFilter(slot, p.members, p.entries), p.nullsPass)
}
