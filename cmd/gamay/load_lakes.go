package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// lakeMarkers are the files by which the folder of a table in a data lake is known. Such a folder keeps the files that
// the table has replaced or deleted, and only its log says which they are.
var lakeMarkers = []struct{ format, glob string }{
	{"a Delta Lake", "_delta_log"}, {"an Iceberg", "metadata/*.metadata.json*"}, {"a Hudi", ".hoodie"},
}

// refuseLakes fails if a folder, or one above it, is that of a table in a data lake. It skips the folders in checked,
// and adds the others.
func refuseLakes(folder string, checked map[string]bool) error {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	for ; !checked[folder]; folder = filepath.Dir(folder) {
		checked[folder] = true
		for _, marker := range lakeMarkers {
			found, _ := fs.Glob(os.DirFS(folder), marker.glob) // The patterns are well formed.
			if len(found) > 0 {
				return fmt.Errorf("%s is %s table, whose files also hold rows that were deleted or replaced: "+
					"export the table to plain Parquet files in another folder, and load those", folder, marker.format)
			}
		}
	}
	return nil
}
