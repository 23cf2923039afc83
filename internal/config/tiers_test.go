package config

import (
	"maps"
	"slices"
	"testing"
)

func TestTheOldestTierIsCold(t *testing.T) {
	table := mustTable(t, `{"tableName": "orders_OFFLINE", "tierConfigs": [
		{"name": "archive", "segmentSelectorType": "TIME", "segmentAge": "30d", "storageType": "pinot_server", "serverTag": "hdd"},
		{"segmentSelectorType": "time", "segmentAge": "7d"}]}`)
	expectEqual(t, *table.ColdTier, Tier{Name: "archive", Age: 30 * day, AgeField: EndTime})
	expectEqual(t, slices.Sorted(maps.Keys(table.Unrecognized)),
		[]string{"/tierConfigs/0/serverTag", "/tierConfigs/1/segmentAge", "/tierConfigs/1/segmentSelectorType"})
}

func TestAFaultyTierIsRefusedButOpensIfStored(t *testing.T) {
	for tier, want := range map[string]string{
		`{"segmentSelectorType": "time", "segmentAge": "a month"}`: "tierConfigs/0/segmentAge",
		`{"segmentSelectorType": "time"}`:                          "is not a period",
		`{"segmentAge": "1d", "segmentAgeField": "pushTime"}`:      "segmentAgeField",
		`{"segmentSelectorType": "fixed", "segmentList": ["a"]}`:   "",
		`"cold"`: "",
	} {
		table := mustTable(t, `{"tableName": "orders_OFFLINE", "tierConfigs": [`+tier+`]}`)
		expectError(t, tier, table.CheckSubmitted(), want)
		expectEqual(t, []any{table.ColdTier == nil, table.Unrecognized["/tierConfigs"] != nil}, []any{true, true})
	}
}
