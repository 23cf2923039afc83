package broker

import (
	"slices"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index/partition"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/timespan"
)

// pruner rules out the segments that a scan cannot want, by what the metadata says of them.
type pruner struct {
	scan   *engine.Scan
	time   *timeColumn  // nil if time rules nothing out
	times  timespan.Set // that the half answers for, or empty for all
	wanted []wantedValues
}

// wantedValues are the only values of a partitioned column that a scan can match.
type wantedValues struct {
	column string
	values []format.Value
	// ids are their partitions under the function and count that were last asked for. Old segments may have others.
	function string
	count    int
	ids      []int
}

func (p *pruner) reset(r *route, scan *engine.Scan, times timespan.Set) {
	p.scan, p.times, p.time, p.wanted = scan, times, nil, p.wanted[:0]
	if r.time != nil && r.time.exact {
		p.time = r.time
	}
	for _, column := range r.partitioned {
		values, listed := scan.Values(column)
		if listed {
			p.wanted = append(p.wanted, wantedValues{column: column, values: values})
		}
	}
}

func (p *pruner) wantsTimes(s timespan.Span) bool {
	return (len(p.times) == 0 || p.times.Overlaps(s)) && (p.time == nil || p.time.mayMatch(p.scan, s))
}

func (p *pruner) wants(s *segmentRoute) bool {
	for i := range p.wanted {
		seen, known := s.Partitions[p.wanted[i].column]
		if known && !p.wanted[i].mayBeIn(seen) {
			return false
		}
	}
	return p.wantsTimes(s.span)
}

func (w *wantedValues) mayBeIn(seen completion.Partitions) bool {
	if w.function != seen.Function || w.count != seen.Count {
		function, err := partition.New(seen.Function, seen.Count)
		if err != nil {
			return true
		}
		w.function, w.count, w.ids = seen.Function, seen.Count, w.ids[:0]
		for _, value := range w.values {
			w.ids = append(w.ids, function.Of(value))
		}
		slices.Sort(w.ids)
		w.ids = slices.Compact(w.ids)
	}
	return slices.ContainsFunc(w.ids, func(id int) bool { return slices.Contains(seen.Seen, id) })
}
