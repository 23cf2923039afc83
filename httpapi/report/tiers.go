package report

import (
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
)

type halfTiers struct {
	Table        string    `json:"table"`
	Tier         string    `json:"tier"`
	SegmentAge   int64     `json:"segmentAgeMs"`
	Hot          tierUsage `json:"hot"`
	Cold         tierUsage `json:"cold"`
	ColdSegments []string  `json:"coldSegments"`
}

// tierUsage counts one copy of each segment.
type tierUsage struct {
	Segments int   `json:"segments"`
	Rows     int64 `json:"rows"`
	Bytes    int64 `json:"bytes"`
}

// Tiers says, for each half of a table, what lies on its servers and what only in the deep store.
func (r Report) Tiers(name string) (any, error) {
	halves, err := r.view.Named(name)
	tables := []halfTiers{}
	for _, t := range halves {
		tables = append(tables, tiersOf(t))
	}
	return object{"tables": tables}, err
}

func tiersOf(t *meta.Table) halfTiers {
	half := halfTiers{Table: t.Name(), ColdSegments: []string{}}
	if tier := t.Config.ColdTier; tier != nil {
		half.Tier, half.SegmentAge = tier.Name, tier.Age.Milliseconds()
	}
	for _, s := range visibleSegments(t) {
		usage := &half.Hot
		if s.Cold() {
			usage, half.ColdSegments = &half.Cold, append(half.ColdSegments, s.Name)
		}
		usage.Segments++
		usage.Rows += int64(s.Rows)
		usage.Bytes += s.Bytes
	}
	slices.Sort(half.ColdSegments)
	return half
}
