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

// keepPromises compares what this build offers with a list. A change of a line shows as its removal. A line that is
// new has to be listed too, so that it is promised on purpose and guarded from then on.
func keepPromises(t *testing.T, list string, offered []string) {
	t.Helper()
	if toWrite(list) {
		writeFile(t, golden(list), "")
	}
	promised := strings.FieldsFunc(readFile(t, golden(list)), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("incompatible change: %s promises\n\t%s", golden(list), line)
		}
	}
	if *update {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, offered...))))
		writeFile(t, golden(list), strings.Join(all, "\n")+"\n")
		return
	}
	for _, line := range offered {
		if !slices.Contains(promised, line) {
			t.Errorf("this is new: to promise it for good, run go test ./internal/compat -update\n\t%s", line)
		}
	}
}
