package apitest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit"
)

// Binary returns the path of gamay, built from this checkout. GAMAY_TEST_BINARY names one to use instead.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("GAMAY_TEST_BINARY"); path != "" {
		return path
	}
	path, err := plainBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var (
	plainBinary = sync.OnceValues(func() (string, error) { return build("gamay", "") })
	slowBinary  = sync.OnceValues(func() (string, error) { return build("gamay-slowbuild", "internal/testkit/slowbuild") })
)

// build keeps one binary of each name for each checkout, which the go command links again only when the sources have
// changed. extra, if set, is a package to link in besides.
func build(name, extra string) (string, error) {
	output, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/gamaydb/gamay").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout: %w", err)
	}
	root := strings.TrimSpace(string(output))
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("gamay-test-%d-%.6x", os.Getuid(), sha256.Sum256([]byte(root))))
	lock, err := testkit.LockFolder(dir, 0o700) // the tests of several packages run at once
	if err != nil {
		return "", err
	}
	defer lock.Close()
	overlay, err := writeOverlay(dir, root, extra)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	command := exec.Command("go", "build", "-overlay", overlay, "-o", path, "./cmd/gamay")
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building gamay: %w\n%s", err, output)
	}
	return path, dependOnSources(root)
}

// writeOverlay returns a file that makes the go command see an import of extra, if set, in the main package.
func writeOverlay(dir, root, extra string) (string, error) {
	replace := map[string]string{}
	if extra != "" {
		source := filepath.Join(dir, "extra.go")
		replace[filepath.Join(root, "cmd", "gamay", "extra.go")] = source
		text := fmt.Appendf(nil, "package main\n\nimport _ %q\n", "github.com/gamaydb/gamay/"+extra)
		if err := os.WriteFile(source, text, 0o600); err != nil {
			return "", err
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, overlay, 0o600)
}

// dependOnSources opens every folder of the checkout. That tells `go test` not to reuse a result once a file in them
// has changed, which it could not know of code that the test does not import.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
}
