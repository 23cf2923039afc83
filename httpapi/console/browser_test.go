//go:build integration

package console_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// The scenarios are in testdata/browser.cjs. They get a quickstart, and an empty server that has users.
func TestIntegrationConsoleInChromium(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	users := filepath.Join(t.TempDir(), "users.yaml")
	if err := os.WriteFile(users, []byte("users: [{name: ada, password: sésame, token: key, role: admin}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	quickstart, _ := apitest.Quickstart(t, apitest.Binary(t), "--history", "20m")
	guarded := apitest.Serve(t, "--users", users)

	node := exec.CommandContext(t.Context(), "node", "--test-reporter=spec", "testdata/browser.cjs")
	node.Env = append(os.Environ(), testkit.InstallNode(t, "testdata/package.json"),
		"CHROMIUM="+chromium, "QUICKSTART="+quickstart.URL, "GUARDED="+guarded.URL)
	node.Stdout, node.Stderr = t.Output(), t.Output()
	if err := node.Run(); err != nil {
		t.Fatal(err)
	}
}
