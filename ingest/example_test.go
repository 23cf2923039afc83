package ingest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest"
)

// Turn a CSV file into a segment file, leaving a bad row out.
func Example() {
	const (
		schema = `{"schemaName": "trips", "dimensionFieldSpecs": [{"name": "city", "dataType": "STRING"}],
			"metricFieldSpecs": [{"name": "fare", "dataType": "DOUBLE"}]}`
		table = `{"tableName": "trips", "tableType": "OFFLINE", "segmentsConfig": {}, "tableIndexConfig": {"sortedColumn": ["city"]}}`
		csv   = "city,fare\nOslo,12.5\nRome,free\nLima,4\n"
	)
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "trips")
	check(err)
	defer os.RemoveAll(dir)

	loader, err := ingest.NewLoader(dir, []byte(schema), []byte(table), ingest.Options{
		MaxErrors: 10,
		Rejected: func(row ingest.RejectedRow) error {
			fmt.Println("left out line", row.Line)
			return nil
		},
	})
	check(err)
	defer loader.Close()
	check(loader.Add(ctx, "trips.csv", strings.NewReader(csv)))
	paths, err := loader.Finish(ctx)
	check(err)

	segment, err := index.Open(paths[0])
	check(err)
	defer segment.Close()
	for row, err := range segment.Rows("city", "fare") {
		check(err)
		fmt.Println(row...)
	}
	// Output:
	// left out line 3
	// Lima 4
	// Oslo 12.5
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
