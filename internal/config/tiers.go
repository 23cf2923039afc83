package config

import (
	"fmt"
	"strings"
	"time"
)

// Tier is where a table's old segments go: into the deep store alone.
type Tier struct {
	Name string
	// Age is how old a segment has to be, counted from its AgeField.
	Age      time.Duration
	AgeField AgeField
}

// AgeField names the time from which a segment's age is counted.
type AgeField string

// The times of a segment.
const (
	EndTime      AgeField = "endTime"
	StartTime    AgeField = "startTime"
	CreationTime AgeField = "creationTime"
)

// readColdTier returns the tier with the greatest segmentAge, or nil. Pinot's earlier tiers are other servers' disks,
// so their segments stay on disk here too, and they are reported as unrecognized. So are the tiers of a table whose
// servers need all of its rows at hand.
func readColdTier(root *object, t *Table) *Tier {
	const key = "tierConfigs"
	if t.Keyed() || t.IsDimTable {
		return nil
	}
	entries, _ := root.fields[key].([]any)
	var coldest *Tier
	var position int
	for i, entry := range entries {
		fields, _ := entry.(map[string]any)
		tier, err := parseTier(fields)
		if err != nil {
			root.doc.unsupported = fmt.Errorf("table config: %s/%d/%w", key, i, err)
		}
		if tier != nil && (coldest == nil || tier.Age > coldest.Age) {
			coldest, position = tier, i
		}
	}
	if coldest == nil {
		return nil
	}
	root.accept(key)
	for i, entry := range entries {
		fields, _ := entry.(map[string]any)
		o := root.doc.object(fmt.Sprintf("%s/%s/%d", root.path, key, i), fields)
		if i == position {
			o.accept("name", "segmentSelectorType", "segmentAge", "segmentAgeField", "storageType")
		}
	}
	return coldest
}

// parseTier returns nil for a tier that does not choose its segments by age.
func parseTier(fields map[string]any) (*Tier, error) {
	text := func(key, absent string) string {
		if fields[key] == nil || fields[key] == "" {
			return absent
		}
		return fmt.Sprint(fields[key])
	}
	selector := text("segmentSelectorType", "")
	if !strings.EqualFold(selector, "time") && (selector != "" || fields["segmentAge"] == nil) {
		return nil, nil
	}
	age, err := ParsePeriod(text("segmentAge", ""))
	if err != nil {
		return nil, fmt.Errorf("segmentAge: %w", err)
	}
	named := text("segmentAgeField", string(EndTime))
	for _, field := range []AgeField{EndTime, StartTime, CreationTime} {
		if strings.EqualFold(named, string(field)) {
			return &Tier{Name: text("name", "cold"), Age: age, AgeField: field}, nil
		}
	}
	return nil, fmt.Errorf("segmentAgeField: %q is not one of %s, %s and %s", named, EndTime, StartTime, CreationTime)
}
