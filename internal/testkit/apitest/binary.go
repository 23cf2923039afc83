package apitest

import (
	"crypto/sha256"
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
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build keeps one binary for each checkout, which the go command links again only when the sources have changed.
var build = sync.OnceValues(func() (string, error) {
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
	path := filepath.Join(dir, "gamay")
	command := exec.Command("go", "build", "-o", path, "./cmd/gamay")
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building gamay: %w\n%s", err, output)
	}
	return path, dependOnSources(root)
})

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
