package testkit

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// Install runs a shell command in a folder of the user's cache that holds a copy of manifest, a file that lists
// packages, and returns the folder. It does so once for each content of the manifest.
func Install(t testing.TB, manifest, command string) string {
	t.Helper()
	dir, err := install(manifest, command)
	if err != nil {
		t.Fatalf("installing what %s lists: %v", manifest, err)
	}
	return dir
}

// InstallNode installs what a package.json lists. Node finds it with the returned NODE_PATH=... in its environment.
func InstallNode(t testing.TB, manifest string) (variable string) {
	t.Helper()
	return "NODE_PATH=" + filepath.Join(Install(t, manifest, "npm install --ignore-scripts --no-audit --no-fund"), "node_modules")
}

func install(manifest, command string) (string, error) {
	content, err := os.ReadFile(manifest)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "gamay-clients", fmt.Sprintf("%.6x", sha256.Sum256(append([]byte(command), content...))))
	lock, err := LockFolder(dir, 0o755) // the tests of several checkouts may run at once
	if err != nil {
		return "", err
	}
	defer lock.Close()
	done := filepath.Join(dir, "installed")
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	if err := os.WriteFile(filepath.Join(dir, filepath.Base(manifest)), content, 0o644); err != nil {
		return "", err
	}
	shell := exec.Command("sh", "-c", command)
	shell.Dir = dir
	if output, err := shell.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return dir, os.WriteFile(done, nil, 0o644)
}

// LockFolder creates dir if need be, and waits until no other process holds it. Closing the result lets the next one in.
func LockFolder(dir string, mode os.FileMode) (io.Closer, error) {
	if err := os.MkdirAll(dir, mode); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}
