//go:build integration

package ship

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// run runs a command in dir, with more variables in its environment, and returns its output.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return strings.TrimSpace(string(output))
}

func checkInstalled(t *testing.T, binary, version string) {
	elsewhere := t.TempDir()
	if got := run(t, elsewhere, nil, binary, "version"); !strings.Contains(got, version) {
		t.Errorf("the version is %q, want %s", got, version)
	}
	server, _ := apitest.Quickstart(t, binary, "--history", "10m")
	server.AwaitBody("/", "<title>Gamay</title>")
	server.AwaitBody("/console/vendor/uplot.js", "export")
	if got := run(t, elsewhere, nil, binary, "query", "--url", server.URL, "--format", "json",
		"SELECT COUNT(*) > 0 AS filled FROM inferences"); got != `[{"filled":true}]` {
		t.Errorf("the query gives %s", got)
	}
}

func TestIntegrationQuickstartFromAReleaseArchive(t *testing.T) {
	dist := t.TempDir()
	archive := run(t, root, []string{"VERSION=v0.0.0-test", "DIST=" + dist}, "scripts/release", runtime.GOOS+"/"+runtime.GOARCH)
	run(t, dist, nil, "shasum", "-c", "gamay_v0.0.0-test_checksums.txt")
	run(t, dist, nil, "tar", "-xzf", archive)
	checkInstalled(t, filepath.Join(strings.TrimSuffix(archive, ".tar.gz"), "gamay"), "v0.0.0-test")
}

// A module's zip leaves out some files that a checkout has, so this can fail where go build does not.
func TestIntegrationQuickstartFromGoInstall(t *testing.T) {
	const module = "github.com/gamaydb/gamay"
	repository, bin := t.TempDir(), t.TempDir()
	// With a fixed date, the same files give the same version, which the go command has built before.
	const date = "2026-01-01T00:00:00Z"
	git := []string{"GIT_DIR=" + repository, "GIT_WORK_TREE=.", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date}
	run(t, repository, nil, "git", "init", "--quiet", "--bare")
	run(t, root, git, "git", "add", "--all")
	run(t, root, git, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "Test")
	commit := run(t, root, git, "git", "rev-parse", "HEAD")

	run(t, bin, []string{
		"GOBIN=" + bin, "GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/gamay@"+commit)
	checkInstalled(t, filepath.Join(bin, "gamay"), commit[:12])
}
