package layers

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

// layers is the table in docs/architecture.md.
var layers = []string{"mmap", "format", "index", "engine", "ingest", "cluster", "httpapi"}

type listedPackage struct {
	ImportPath, Dir, Doc string
	Deps                 []string // every import, direct or not
}

func listPackages(t *testing.T) (packages []listedPackage) {
	command := exec.Command("go", "list", "-json=ImportPath,Dir,Doc,Deps", module+"...")
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		// Reading the folders keeps go test from reusing a result once a file in them has changed.
		for _, dir := range []string{p.Dir, filepath.Dir(p.Dir)} {
			if _, err := os.ReadDir(dir); err != nil {
				t.Fatal(err)
			}
		}
		packages = append(packages, p)
	}
	return packages
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

// rank returns the place of a package in the order of imports. What the layers share may import only as far as
// format does. Commands and benchmarks come after the layers, and test support after everything.
func rank(path string) int {
	top, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
	switch {
	case within(path, module+"internal/testkit"), within(path, module+"internal/e2e"):
		return len(layers) + 1
	case top == "internal":
		return slices.Index(layers, "format")
	case slices.Contains(layers, top):
		return slices.Index(layers, top)
	}
	return len(layers)
}

func TestImportsPointOneWay(t *testing.T) {
	for _, p := range listPackages(t) {
		for _, imported := range p.Deps {
			if strings.HasPrefix(imported, module) && rank(imported) > rank(p.ImportPath) {
				t.Errorf("%s depends on %s, which is in a later layer", p.ImportPath, imported)
			}
		}
	}
}

func TestEngineKnowsNoNetwork(t *testing.T) {
	for _, p := range listPackages(t) {
		if rank(p.ImportPath) > rank(module+"engine") || within(p.ImportPath, module+"internal") {
			continue // a shared package counts through the layers that import it
		}
		for _, imported := range p.Deps {
			if within(imported, "net") {
				t.Errorf("%s depends on %s", p.ImportPath, imported)
			}
		}
	}
}

func TestNoLayerHasATwinUnderInternal(t *testing.T) {
	for _, p := range listPackages(t) {
		for _, layer := range layers {
			if within(p.ImportPath, module+"internal/"+layer) {
				t.Errorf("%s belongs in %s", p.ImportPath, layer)
			}
		}
	}
}

func TestEveryPackageSaysWhatItIsFor(t *testing.T) {
	for _, p := range listPackages(t) {
		if p.Doc == "" {
			t.Errorf("%s has no package comment", p.ImportPath)
		}
	}
}
