package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
)

// Write a segment file, open it and query it, without a server.
func Example() {
	ctx, path := context.Background(), filepath.Join(os.TempDir(), fmt.Sprint("fares-", os.Getpid(), ".gamay"))
	defer os.Remove(path)

	schema := &format.Schema{Fields: []format.Field{
		{Name: "city", Type: format.String},
		{Name: "fare", Type: format.Double, Role: format.Metric},
	}}
	w := index.NewWriter(schema, index.Options{Columns: map[string]index.ColumnOptions{"city": {Inverted: true}}})
	check(w.Append("Oslo", 12.5))
	check(w.Append("Lima", 4.0))
	check(w.Append("Oslo", 30.0))
	_, err := w.WriteFile(ctx, path)
	check(err)

	segment, err := index.Open(path)
	check(err)
	defer segment.Close()

	queries := engine.New(engine.Options{})
	result, err := queries.Query(ctx, "SELECT city, SUM(fare) FROM trips GROUP BY city ORDER BY city", segment)
	check(err)
	for _, row := range result.Rows {
		fmt.Println(row...)
	}

	_, err = queries.Query(ctx, "SELECT town FROM trips", segment)
	if failure, ok := errors.AsType[engine.Error](err); ok {
		fmt.Println("error", failure.ErrorCode())
	}
	// Output:
	// Lima 4
	// Oslo 42.5
	// error 710
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
