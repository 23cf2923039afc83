package scan

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/engine/codec"
)

// Predicate is what one of a scan's filters did, over all the segments in which it was applied in the same way.
type Predicate struct {
	// Text names the way and the condition, as EXPLAIN does.
	Text string
	// Tested and Passed count rows.
	Tested, Passed int64
	// Nanos is the time of all lanes, with that spent on the segments' dictionaries and indexes.
	Nanos int64
}

// CodePredicate describes p to a codec.
func CodePredicate(c *codec.Codec, p *Predicate) {
	codec.Text(c, &p.Text)
	codec.Int(c, &p.Tested)
	codec.Int(c, &p.Passed)
	codec.Int(c, &p.Nanos)
}

// AddPredicate counts p in with the one that has its text.
func AddPredicate(all []Predicate, p Predicate) []Predicate {
	i := slices.IndexFunc(all, func(other Predicate) bool { return other.Text == p.Text })
	if i < 0 {
		return append(all, p)
	}
	all[i].Tested += p.Tested
	all[i].Passed += p.Passed
	all[i].Nanos += p.Nanos
	return all
}

func (r *run) predicates() (all []Predicate) {
	for i := range r.views {
		for _, m := range r.views[i].meters {
			all = AddPredicate(all, Predicate{m.text, m.tested.Load(), m.passed.Load(), m.nanos.Load()})
		}
	}
	return all
}

// meter measures a predicate in one segment.
type meter struct {
	text                  string
	tested, passed, nanos atomic.Int64
}

func (m *meter) add(tested, passed int, took time.Duration) {
	m.tested.Add(int64(tested))
	m.passed.Add(int64(passed))
	m.nanos.Add(int64(took))
}

type meteredFilter struct {
	filter
	meter *meter
}

func (f meteredFilter) narrow(l *lane, s *selection) error {
	start, tested := time.Now(), s.count
	err := f.filter.narrow(l, s)
	f.meter.add(tested, s.count, time.Since(start))
	return err
}

type meteredLister struct {
	lister
	meter *meter
}

func (m meteredLister) appendRows(dst []uint32, from, to int) []uint32 {
	start, before := time.Now(), len(dst)
	dst = m.lister.appendRows(dst, from, to)
	m.meter.add(to-from, len(dst)-before, time.Since(start))
	return dst
}

// addMeters has a view that was prepared from start on measure each of its predicates.
func (f *fitter) addMeters(start time.Time) {
	if f.parts == 0 && !f.matched.Load() {
		f.meters = []*meter{{text: StepEmpty}}
		f.meters[0].add(f.rows, 0, time.Since(start))
		return
	}
	for _, sorted := range f.sorted {
		r := sorted.(*codeRange)
		from, to := f.columns[r.slot].stored.SortedRange(r.lo, r.hi)
		f.newMeter(sorted, sortedIndex).add(f.rows, max(0, min(to, f.rows)-from), 0)
	}
	switch {
	case f.driven != nil && f.parts == 0: // The index knew how many rows it lists, and that was enough.
		f.newMeter(f.driven, f.driverMethod()).add(f.rows, f.driver.count(), 0)
	case f.driven != nil:
		f.driver = meteredLister{f.driver, f.newMeter(f.driven, f.driverMethod())}
	}
	f.filters = f.metered(f.filters)
}

// metered returns copies of some filters, in which each leaf is measured.
func (f *fitter) metered(filters []filter) []filter {
	copies := make([]filter, len(filters))
	for i, original := range filters {
		switch original := original.(type) {
		case and:
			copies[i] = and(f.metered(original))
		case or:
			copies[i] = or(f.metered(original))
		default:
			copies[i] = meteredFilter{original, f.newMeter(original, fullScan)}
		}
	}
	return copies
}

func (f *fitter) newMeter(measured filter, method string) *meter {
	e := explainer{fitter: *f}
	e.describe(0, measured, method)
	texts := make([]string, len(e.steps))
	for i, step := range e.steps {
		texts[i] = step.Text
	}
	m := &meter{text: strings.Join(texts, " ")}
	m.add(0, 0, f.fittingTime(measured))
	f.meters = append(f.meters, m)
	return m
}

func (f *fitter) fittingTime(measured filter) (took time.Duration) {
	if branches, ok := measured.(or); ok {
		for _, branch := range branches {
			took += f.fittingTime(branch)
		}
		return took
	}
	for leaf, c := range f.sources {
		if merged(measured, leaf) {
			took += f.took[c]
		}
	}
	return took
}
