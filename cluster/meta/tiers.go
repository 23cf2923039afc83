package meta

import (
	"math"

	"github.com/gamaydb/gamay/internal/config"
)

// Cold reports whether the segment's servers keep no copy of it, but fetch it from the deep store for a query.
func (s *Segment) Cold() bool { return s.Tier != "" && s.Location != "" }

// ColdFrom returns when a segment is old enough for the table's cold tier, which may be never: math.MaxInt64.
func (t *Table) ColdFrom(s *Segment) int64 {
	tier := t.Config.ColdTier
	if tier == nil || !s.Complete() {
		return math.MaxInt64
	}
	since, times := s.Created, t.TimesOf(s)
	switch {
	case tier.AgeField == config.CreationTime:
	case times == nil:
		return math.MaxInt64
	case tier.AgeField == config.StartTime:
		since = times.Min
	default:
		since = times.Max
	}
	age := tier.Age.Milliseconds()
	return min(since, math.MaxInt64-age) + age
}
