package main

import (
	"path/filepath"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

func TestLoadIntoAKeyedTableAdvisesItsStream(t *testing.T) {
	s := loadSession{Client: apitest.Serve(t).Client}
	s.CreateTable(`{"schemaName":"visits","primaryKeyColumns":["id"],"dimensionFieldSpecs":[{"name":"id","dataType":"LONG"}],
		"dateTimeFieldSpecs":[{"name":"ts","dataType":"LONG","format":"1:MILLISECONDS:EPOCH","granularity":"1:MILLISECONDS"}]}`,
		`{"tableName":"visits","tableType":"REALTIME","segmentsConfig":{"timeColumnName":"ts"},"dedupConfig":{},
		"routing":{"instanceSelectorType":"strictReplicaGroup"},
		"ingestionConfig":{"streamIngestionConfig":{"streamConfigMaps":[{"streamType":"push"}]}}}`)
	path := filepath.Join(t.TempDir(), "visits.csv")
	s.write(path, "id,ts\n1,1700000000000\n")
	s.expectError("send them through its stream", "--table", "visits", path)
}
