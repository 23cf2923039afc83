package scan

import (
	"context"
	"slices"
	"time"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// maxFetches is how many cold segments one scan has on their way at once.
const maxFetches = 4

// ExecuteWithCold is Execute for segments of which some may have to be fetched first. Those may be far more than fit
// on the disk together, so it scans them in waves, and lets go of each before it waits for the next. It waits on the
// caller's goroutine, which holds no slot of the pool.
func (p *Plan) ExecuteWithCold(ctx context.Context, resources Resources, hot []segment.Snapshot, cold []segment.Cold) (*Partial, error) {
	if len(cold) == 0 {
		return p.Execute(ctx, resources, hot)
	}
	w := newWaves(p, resources)
	cold, err := w.scanAtHand(ctx, hot, cold)
	if err != nil {
		return nil, err
	}
	var wanted []coldSegment
	for _, c := range cold {
		s := coldSegment{Cold: c, outline: c.Outline()}
		s.leading = w.leadingKey(&s)
		if !p.Explain && !w.enough() && w.comesTooLate(s.leading) {
			w.passOver(ctx, &s)
			continue
		}
		settled, err := w.tryOutline(ctx, &s)
		if err != nil {
			return nil, err
		}
		if !settled {
			wanted = append(wanted, s)
		}
	}
	slices.SortStableFunc(wanted, w.compareLeadingKeys)
	if err := w.fetchAndScan(ctx, wanted); err != nil {
		return nil, err
	}
	return w.result(), nil
}

type coldSegment struct {
	segment.Cold
	outline segment.Outline
	// leading holds, if it is known, a value that no row's first sort key comes before.
	leading *vector.Vector
}

func (s *coldSegment) standIn() (*segment.StandIn, []segment.Snapshot) {
	source := &segment.StandIn{Outline: s.outline}
	return source, []segment.Snapshot{{Name: s.Name(), Source: source}}
}

// scanAtHand scans the segments that need no fetch, and returns the others. Only a grouped scan takes the cached ones
// now: the others may need few of them, or keep them open for as long as their reader takes.
func (w *waves) scanAtHand(ctx context.Context, hot []segment.Snapshot, cold []segment.Cold) (rest []segment.Cold, _ error) {
	if !w.plan.Grouped {
		return cold, w.scan(ctx, hot)
	}
	atHand := slices.Clone(hot)
	for _, c := range cold {
		cached, release := c.OpenCached()
		if release == nil {
			rest = append(rest, c)
			continue
		}
		defer release()
		atHand = append(atHand, cached)
	}
	return rest, w.scan(ctx, atHand)
}

// tryOutline runs the plan over a segment's outline, and reports whether that has settled the segment.
func (w *waves) tryOutline(ctx context.Context, s *coldSegment) (settled bool, _ error) {
	if w.enough() {
		return false, nil
	}
	resources := w.resources
	resources.Memory, resources.Scanned = resources.Memory.Part(), nil
	defer resources.Memory.Close()
	if w.plan.Streamed {
		resources.Consume = func(int, vector.Batch) bool { return false }
	}
	source, segments := s.standIn()
	partial, err := w.plan.execute(ctx, resources, segments)
	switch {
	case err != nil || source.Overrun(): // an error of the query's own is met again with the file
		return false, ctx.Err()
	case partial.Stats.Processed > 0 && (w.plan.Streamed || s.outline.FewerRows || w.plan.readsVirtualColumn()):
		return false, nil
	}
	return true, w.add(ctx, partial)
}

func (p *Plan) readsVirtualColumn() bool {
	for _, field := range p.slots {
		if VirtualField(field.Name) != nil {
			return true
		}
	}
	return false
}

// leadingKey returns the extreme of the column that the plan sorts by first, or nil if no row is known to come after it.
func (w *waves) leadingKey(s *coldSegment) (extreme *vector.Vector) {
	slot, sorted := w.plan.leadingSlot()
	if !sorted {
		return nil
	}
	field, by := w.plan.slots[slot], w.plan.order[0]
	source, _ := s.standIn()
	_ = source.Guard(func() {
		stored := segment.ColumnOf(source, field)
		if stored == nil || stored.Field().Type != field.Type || stored.Stats().HasNulls && by.NullsFirst {
			return
		}
		value := stored.Stats().Min
		if by.Descending {
			value = stored.Stats().Max
		}
		if !value.Null {
			extreme = vector.New(field.Type, false)
			extreme.Append(value)
		}
	})
	return extreme
}

// compareLeadingKeys puts first the segments that are likeliest to hold the first rows.
func (w *waves) compareLeadingKeys(a, b coldSegment) int {
	switch {
	case a.leading != nil && b.leading != nil:
		return w.plan.order[0].Compare(a.leading, 0, b.leading, 0)
	case a.leading != nil:
		return -1
	case b.leading != nil:
		return 1
	}
	return 0
}

// fetched is a cold segment that has arrived, or has failed to.
type fetched struct {
	segment segment.Snapshot
	release func()
	err     error
}

// maxPin is how long a scan that waits for its reader keeps a file's room in the cache from other queries.
const maxPin = time.Second

// unpinLater moves an opened file from the cache's room to the query's disk after maxPin. The returned function replaces release.
func (w *waves) unpinLater(c segment.Cold, opened segment.Snapshot, release func()) func() {
	settled := make(chan struct{})
	timer := time.AfterFunc(maxPin, func() {
		defer close(settled)
		bytes, closeFile := c.Keep(opened)
		freeDisk, ok := w.resources.Disk.Reserve(bytes)
		if !ok {
			closeFile()
			return
		}
		release()
		release = func() {
			closeFile()
			freeDisk()
		}
	})
	return func() {
		if !timer.Stop() {
			<-settled
		}
		release()
	}
}

func (w *waves) fetch(ctx context.Context, c segment.Cold) fetched {
	opened, release, err := c.Open(ctx)
	switch p := w.plan; {
	case err == nil && w.resources.Consume != nil:
		return fetched{opened, w.unpinLater(c, opened, release), nil}
	case err == nil:
		return fetched{opened, release, nil}
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case p.policy != nil: // whose user is not to learn of segments
		err = fault.New(fault.SegmentsUnavailable, "a cold segment of table %s cannot be fetched", p.Table)
	default:
		err = fault.New(fault.SegmentsUnavailable, "cold segment %s cannot be fetched: %v", c.Name(), err)
	}
	return fetched{release: func() {}, err: err}
}

// fetchAndScan scans each segment as it arrives. It starts with one fetch, since that may be all that a limit needs.
func (w *waves) fetchAndScan(ctx context.Context, wanted []coldSegment) error {
	fetching, cancel := context.WithCancel(ctx)
	arrivals, underWay := make(chan fetched, maxFetches), 0
	defer func() {
		cancel()
		for range underWay {
			(<-arrivals).release()
		}
	}()
	for window := 1; ; window = min(window+1, maxFetches) {
		for ; underWay < window && len(wanted) > 0; wanted = wanted[1:] {
			next := &wanted[0]
			if w.plan.Explain || w.enough() || w.comesTooLate(next.leading) {
				w.passOver(ctx, next)
				continue
			}
			underWay++
			go func() { arrivals <- w.fetch(fetching, next.Cold) }()
		}
		if underWay == 0 || w.enough() {
			return ctx.Err()
		}
		underWay--
		if err := w.scanFetched(ctx, <-arrivals); err != nil {
			return err
		}
	}
}

func (w *waves) scanFetched(ctx context.Context, f fetched) error {
	defer f.release()
	if f.err != nil {
		return f.err
	}
	return w.scan(ctx, []segment.Snapshot{f.segment})
}

// StepFetch stands, in the plan of a segment, for all that would follow once its file had been fetched.
const StepFetch = "FETCH_FROM_COLD_TIER"

// passOver counts a segment that is not fetched.
func (w *waves) passOver(ctx context.Context, s *coldSegment) {
	if w.plan.Explain {
		w.total.Plans = AddPlan(w.total.Plans, SegmentPlan{Segments: 1, Steps: []Step{{Text: StepFetch}}})
	} else {
		w.total.Stats.PrunedByLimit++
	}
	_, segments := s.standIn()
	r := &run{ctx: ctx, plan: w.plan, layout: &layout{views: []view{{plan: w.plan, snapshot: &segments[0]}}}}
	w.total.Stats.Add(new(r.stats()))
}
