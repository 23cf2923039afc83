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

var update = flag.Bool("update", false, "write the goldens and the lists of release 2 again")

func golden(name string) string { return filepath.Join("testdata", "v1", name) }

func golden2(name string) string { return filepath.Join("testdata", "v2", name) }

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

// keepPromises fails if this build does not offer every line of each release's list. It may offer more.
func keepPromises(t *testing.T, list string, offered []string) {
	t.Helper()
	read := func(path string) []string {
		return strings.FieldsFunc(readFile(t, path), func(r rune) bool { return r == '\n' })
	}
	if *update {
		first := read(golden(list))
		added := slices.DeleteFunc(slices.Sorted(slices.Values(offered)), func(line string) bool { return slices.Contains(first, line) })
		writeFile(t, golden2(list), strings.Join(slices.Compact(added), "\n")+"\n")
	}
	for _, path := range []string{golden(list), golden2(list)} {
		for _, line := range read(path) {
			if !slices.Contains(offered, line) {
				t.Errorf("incompatible change: %s promises\n\t%s", path, line)
			}
		}
	}
}
