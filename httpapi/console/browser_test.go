//go:build integration

package console_test

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// play runs a file of scenarios in Chromium. The variables give it the addresses of its servers.
// GAMAY_SCENARIOS, a regular expression, chooses among them.
func play(t *testing.T, file string, variables ...string) {
	t.Helper()
	chromium, err := exec.LookPath("chromium-headless-shell") // which draws no window, and so loads a page in a third of the time
	if err != nil {
		chromium, err = exec.LookPath("chromium")
	}
	if err != nil {
		t.Fatal(err)
	}
	pattern := "--test-name-pattern=/" + os.Getenv("GAMAY_SCENARIOS") + ".*/"
	node := exec.CommandContext(t.Context(), "node", "--test-reporter=spec", pattern, filepath.Join("testdata", file))
	node.Env = slices.Concat(os.Environ(), variables, []string{testkit.InstallNode(t, "testdata/package.json"), "CHROMIUM=" + chromium})
	node.Stdout, node.Stderr = t.Output(), t.Output()
	if err := node.Run(); err != nil {
		t.Fatal(err)
	}
}

const users = `users:
  - {name: ada, password: sésame, token: key, role: admin}
  - {name: bob, token: other, role: read}
  - {name: cy, token: narrow, tables: {notes: {role: read, filter: "id = 1 OR id = 2", hide: [note]}}}`

func TestIntegrationConsoleTour(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "users.yaml")
	if err := os.WriteFile(path, []byte(users), 0o600); err != nil {
		t.Fatal(err)
	}
	quickstart, _ := apitest.Quickstart(t, apitest.Binary(t), "--history", "20m")
	guarded := apitest.Serve(t, "--users", path)
	play(t, "tour.cjs", "QUICKSTART="+quickstart.URL, "GUARDED="+guarded.URL)
}

func TestIntegrationConsoleQueryPage(t *testing.T) {
	t.Parallel()
	play(t, "query.cjs", "SERVER="+apitest.Serve(t).URL)
}

func TestIntegrationConsoleTablesPage(t *testing.T) {
	t.Parallel()
	play(t, "tables.cjs", "SERVER="+apitest.Serve(t).URL)
}

func TestIntegrationConsoleDuringOutages(t *testing.T) {
	t.Parallel()
	// The session outlasts the freeze, so that only a call to the replica can tell that it hangs.
	cluster := []string{"--zookeeper", testkit.ZooKeeper(t) + "/" + rand.Text(), "--deep-store", t.TempDir(), "--session-timeout", "40s"}
	front := apitest.Serve(t, slices.Concat(cluster, []string{"--roles", "controller,broker", "--slow-query", "1ms"})...)
	nodes := map[string]*apitest.Process{
		"replica": apitest.Serve(t, slices.Concat(cluster, []string{"--roles", "server"})...),
		"hanging": apitest.Serve(t), "stopping": apitest.Serve(t),
	}
	play(t, "outages.cjs", "FRONT="+front.URL, "HANGING="+nodes["hanging"].URL, "STOPPING="+nodes["stopping"].URL, "CONTROL="+control(t, nodes))
}

// control returns the address of a server through which scenarios act on processes, by POST /NAME/ACTION.
func control(t *testing.T, nodes map[string]*apitest.Process) string {
	actions := map[string]func(*apitest.Process){
		"freeze": func(p *apitest.Process) { p.Signal(syscall.SIGSTOP) },
		"thaw":   func(p *apitest.Process) { p.Signal(syscall.SIGCONT) },
		"stop":   (*apitest.Process).Stop,
		"start":  (*apitest.Process).Start,
	}
	routes := http.NewServeMux()
	for name, node := range nodes {
		var acting sync.Mutex
		for action, act := range actions {
			routes.HandleFunc("POST /"+name+"/"+action, func(http.ResponseWriter, *http.Request) {
				acting.Lock()
				defer acting.Unlock()
				act(node)
			})
		}
	}
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server.URL
}
