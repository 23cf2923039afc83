package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTablesOfADataLakeAreRefusedByName(t *testing.T) {
	for marker, want := range map[string]string{
		"_delta_log/0.json": "Delta Lake", "metadata/v1.metadata.json": "Iceberg", ".hoodie/hoodie.properties": "Hudi", "metadata/notes.txt": "<nil>",
	} {
		lake := t.TempDir()
		data := filepath.Join(lake, "table", "data")
		old, current := filepath.Join(data, "old.parquet"), filepath.Join(data, "new.parquet")
		for _, path := range []string{filepath.Join(lake, "table", marker), old, current} {
			if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, nil, 0o600) != nil {
				t.Fatal("cannot write", path)
			}
		}
		for _, args := range [][]string{{lake}, {filepath.Dir(data)}, {data}, {filepath.Join(data, "*.parquet")}, {old, current}} {
			if _, err := findInputs(args, nil, func(string) {}); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("with %s, %q gave %v", marker, args, err)
			}
		}
		if _, err := findInputs([]string{current}, nil, func(string) {}); err != nil {
			t.Errorf("one file that was asked for by name gave %v", err)
		}
	}
}
