package mmap_test

import (
	"fmt"
	"log"

	"github.com/gamaydb/gamay/mmap"
)

// Read the bytes of a segment file in place. If the file shrinks meanwhile, that is an error and not a crash.
func Example() {
	mapping, err := mmap.Open("../index/testdata/v1/example.seg")
	if err != nil {
		log.Fatal(err)
	}
	defer mapping.Release()
	var magic string
	if err := mmap.Guard(mapping.Bytes(), func() { magic = string(mapping.Bytes()[:8]) }); err != nil {
		log.Fatal(err)
	}
	fmt.Println(magic)
	// Output: GAMAYSEG
}
