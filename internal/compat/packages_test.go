package compat

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/gamaydb/gamay/"

type listedPackage struct {
	ImportPath, Name, Dir, Doc, Export string
	GoFiles, Imports                   []string
}

func (p listedPackage) path() string { return strings.TrimPrefix(p.ImportPath, module) }

func (p listedPackage) public() bool {
	return strings.HasPrefix(p.ImportPath, module) && p.Name != "main" && len(p.GoFiles) > 0 && !isInternal(p.ImportPath)
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func goList(t *testing.T, arguments ...string) (packages []listedPackage) {
	t.Helper()
	command := exec.Command("go", append([]string{"list", "-json=ImportPath,Name,Dir,Doc,Export,GoFiles,Imports"}, arguments...)...)
	command.Stderr = t.Output()
	output, err := command.Output()
	check(t, err)
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listedPackage
		check(t, decoder.Decode(&p))
		packages = append(packages, p)
	}
	return packages
}

// ourPackages also reads their folders, which tells go test not to reuse a result once a file in them has changed.
func ourPackages(t *testing.T) []listedPackage {
	packages := goList(t, "../../...")
	for _, p := range packages {
		for _, dir := range []string{p.Dir, filepath.Dir(p.Dir)} {
			_, err := os.ReadDir(dir)
			check(t, err)
		}
	}
	return packages
}

// layers is the table in docs/architecture.md. Whatever else lies in internal/ is shared, and ranks with "".
var layers = []string{"mmap", "format", "", "index", "engine", "ingest", "cluster", "httpapi", "cmd"}

// place returns a package's rank among the layers, and whether it is the public face of machinery in internal/.
func place(path string) (rank int, face bool) {
	rest, internal := strings.CutPrefix(path, "internal/")
	first, _, _ := strings.Cut(rest, "/")
	shared := slices.Index(layers, "")
	switch rank = slices.Index(layers, first); {
	case rank >= 0:
		return rank, !internal && rank > shared && first != "cmd"
	case internal:
		return shared, false
	}
	return len(layers), true // such as the benchmarks, which stand outside
}

func TestImportsPointOneWay(t *testing.T) {
	for _, p := range ourPackages(t) {
		if p.Doc == "" {
			t.Errorf("%s has no package comment", p.path())
		}
		if strings.HasSuffix(p.Name, "test") { // support for tests, which may reach anywhere
			continue
		}
		rank, face := place(p.path())
		for _, imported := range p.Imports {
			path, ours := strings.CutPrefix(imported, module)
			switch to, toFace := place(path); {
			case imported == "net" && rank <= slices.Index(layers, "engine"):
				t.Errorf("%s uses the network", p.path())
			case !ours:
			case to > rank:
				t.Errorf("%s imports %s, which is in a later layer", p.path(), path)
			case toFace && !face:
				t.Errorf("%s imports the face %s: use internal/%[2]s", p.path(), path)
			}
		}
	}
}
