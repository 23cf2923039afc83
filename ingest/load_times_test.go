package ingest

import (
	"fmt"
	"testing"
	"time"
)

func TestTransformsSeeTheCountsOfParquetsTimes(t *testing.T) {
	type stamps struct {
		Micros time.Time `parquet:"us,timestamp(microsecond)"`
		Day    int32     `parquet:"d,date"`
	}
	type record struct {
		Micros time.Time `parquet:"us,timestamp(microsecond)"`
		Trip   stamps    `parquet:"trip"`
	}
	at := time.UnixMicro(1_709_210_096_123_456)
	file := asParquet(t, []record{{at, stamps{at, 19_782}}})
	for _, c := range []struct{ expression, logicalTypes, want string }{
		{"us / 1000", "", "[1709210096123]"},
		{"trip.us / 1000", "", "[1709210096123]"},
		{"fromEpochDays(trip.d)", "", "[1709164800000]"},
		{"year(us)", "", "[2024]"},
		{"us / 1000", "true", "[1709210096]"},
	} {
		table := newTable(t, `"dimensionFieldSpecs": [{"name": "v", "dataType": "LONG"}]`, `"ingestionConfig": {"complexTypeConfig": {},
			"transformConfigs": [{"columnName": "v", "transformFunction": "`+c.expression+`"}]}`)
		got, err := table.rows(t, Options{CSV: map[string]string{"enableLogicalTypes": c.logicalTypes}}, "trips", file)
		if err != nil || fmt.Sprint(got) != c.want {
			t.Errorf("%+v gave %v, %v", c, got, err)
		}
	}
}
