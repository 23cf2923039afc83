package index_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
)

// Write a segment file, and read it back.
func Example() {
	path := filepath.Join(os.TempDir(), fmt.Sprint("trips-", os.Getpid(), ".gamay"))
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
	defer segment.Close()
	for row, err := range segment.Rows() {
		check(err)
		fmt.Println(row...)
	}
	// Output:
	// Lima [1] <nil>
	// Oslo [3 8] 12.5
}

func ExampleSegment_Verify() {
	w := index.NewWriter(&format.Schema{Fields: []format.Field{{Name: "city", Type: format.String}}}, index.Options{})
	check(w.Append("Oslo"))
	var file bytes.Buffer
	_, err := w.Encode(context.Background(), &file)
	check(err)

	damaged := bytes.Replace(file.Bytes(), []byte("Oslo"), []byte("Olso"), 1)
	segment, err := index.FromBytes("trips", damaged)
	check(err)
	if damage, ok := errors.AsType[*format.DamageError](segment.Verify()); ok {
		fmt.Println(damage.Section)
	}
	// Output: dictionary of "city"
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
