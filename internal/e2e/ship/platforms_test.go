//go:build integration

package ship

import (
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"
)

// Compiling for a platform takes minutes, and checking its types seconds. What that cannot see is a function without
// its assembly, which the tests with the tag purego would fail to link.
func TestIntegrationOtherPlatformsTypeCheck(t *testing.T) {
	for _, platform := range []string{"linux/arm64", "darwin/amd64", "darwin/arm64"} {
		t.Run(platform, func(t *testing.T) {
			system, processor, _ := strings.Cut(platform, "/")
			listing := run(t, root, []string{"GOOS=" + system, "GOARCH=" + processor, "CGO_ENABLED=0"},
				"go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,DepOnly", "./...")
			positions, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
			for decoder := json.NewDecoder(strings.NewReader(listing)); decoder.More(); {
				source := sourcePackage{positions: positions, checked: checked}
				if err := decoder.Decode(&source); err != nil {
					t.Fatal(err)
				}
				if err := source.check(processor); err != nil {
					t.Fatal(err)
				}
			}
			if checked["github.com/gamaydb/gamay/cmd/gamay"] == nil {
				t.Error("the command was not checked")
			}
		})
	}
}

// sourcePackage is an entry of go list, which names each package after those that it imports.
type sourcePackage struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	DepOnly         bool

	positions *token.FileSet
	checked   map[string]*types.Package
}

func (s sourcePackage) Import(path string) (*types.Package, error) {
	return s.checked[cmp.Or(s.ImportMap[path], path)], nil
}

func (s sourcePackage) check(processor string) (err error) {
	if s.checked[s.ImportPath] != nil {
		return nil
	}
	files := make([]*ast.File, len(s.GoFiles))
	for i, name := range s.GoFiles {
		if files[i], err = parser.ParseFile(s.positions, filepath.Join(s.Dir, name), nil, parser.SkipObjectResolution); err != nil {
			return err
		}
	}
	config := types.Config{Importer: s, Sizes: types.SizesFor("gc", processor), IgnoreFuncBodies: s.DepOnly}
	s.checked[s.ImportPath], err = config.Check(s.ImportPath, s.positions, files, nil)
	return err
}
