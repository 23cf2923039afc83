package compat

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add to the lists of promises, and write the goldens that are missing")

func golden(name string) string { return filepath.Join("testdata", "v1", name) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(content), 0o644))
}

func toWrite(name string) bool {
	_, err := os.Stat(golden(name))
	return *update && errors.Is(err, fs.ErrNotExist)
}

// keepPromises fails if this build does not offer every line of a list. It may offer more.
func keepPromises(t *testing.T, list string, offered []string) {
	t.Helper()
	promised := strings.Split(strings.TrimSpace(readFile(t, golden(list))), "\n")
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("incompatible change: %s promises\n\t%s", golden(list), line)
		}
	}
	if *update {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, offered...))))
		writeFile(t, golden(list), strings.Join(all, "\n")+"\n")
	}
}
