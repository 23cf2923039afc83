package index_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/index"
)

func Example() {
	path := filepath.Join(os.TempDir(), fmt.Sprint("trips-", os.Getpid(), ".seg"))
	defer os.Remove(path)

	schema := &format.Schema{Fields: []format.Field{
		{Name: "city", Type: format.String},
		{Name: "stops", Type: format.Int, Multi: true},
		{Name: "fare", Type: format.Double, Role: format.Metric, Nullable: true},
	}}
	w := index.NewWriter(schema, index.Options{SortedColumn: "city"})
	check(w.Append("Oslo", []int{3, 8}, 12.5))
	check(w.Append("Lima", []int{1}, nil))
	_, err := w.WriteFile(context.Background(), path)
	check(err)

	segment, err := index.Open(path)
	check(err)
	defer segment.Release()
	for row, err := range segment.Rows() {
		check(err)
		fmt.Println(row...)
	}
	// Output:
	// Lima [1] <nil>
	// Oslo [3 8] 12.5
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
