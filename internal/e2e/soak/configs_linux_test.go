package soak

import (
	"encoding/json"
	"strconv"

	"github.com/gamaydb/gamay/internal/testkit"
)

type object = map[string]any

func text(o object) string {
	encoded, _ := json.Marshal(o)
	return string(encoded)
}

func (t *table) schema() string {
	dimensions := []object{{"name": "id", "dataType": "LONG"}, {"name": "part", "dataType": "INT"}, {"name": "name", "dataType": "STRING"}}
	if t.widened {
		dimensions = append(dimensions, object{"name": "added", "dataType": "INT", "defaultNullValue": 1})
	}
	return text(object{
		"schemaName": t.name, "primaryKeyColumns": []string{"part", "name"}, "dimensionFieldSpecs": dimensions,
		"dateTimeFieldSpecs": []object{{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}},
	})
}

// config returns the table's config. One edition differs from the next in its indexes.
func (t *table) config(edition int) string {
	indexes := []object{
		{}, {"invertedIndexColumns": []string{"name"}, "rangeIndexColumns": []string{"id"}},
		{"bloomFilterColumns": []string{"name"}, "noDictionaryColumns": []string{"id"}},
	}
	config := object{
		"tableName": t.name, "tableType": "OFFLINE", "tenants": object{}, "tableIndexConfig": indexes[edition%len(indexes)],
		"segmentsConfig": object{
			"timeColumnName": "ts", "deletedSegmentsRetentionPeriod": "1s",
			"retentionTimeUnit": "MILLISECONDS", "retentionTimeValue": strconv.FormatInt(t.retention.Milliseconds(), 10),
		},
	}
	if t.source == upload {
		return text(config)
	}
	flush := "realtime.segment.flush.threshold.segment.rows=" + strconv.Itoa(segmentRows)
	stream := testkit.Settings("streamType=push", "stream.push.log.max.size=1M", flush)
	if t.source == kafka {
		stream = t.topic.Settings(flush, "stream.kafka.consumer.prop.auto.offset.reset=largest")
	}
	config["tableType"], config["routing"] = "REALTIME", object{"instanceSelectorType": "strictReplicaGroup"}
	config["ingestionConfig"] = object{"streamIngestionConfig": object{"streamConfigMaps": []any{stream}}}
	switch t.keys {
	case upsert:
		config["upsertConfig"] = object{"mode": "FULL"}
	case dedup:
		config["dedupConfig"] = object{"dedupEnabled": true}
	case appendOnly:
	}
	return text(config)
}
