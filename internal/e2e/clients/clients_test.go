//go:build integration

package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// serveOrders returns the address of a server that has the table orders, and the user ada with the password secret.
func serveOrders(t *testing.T) string {
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	server := apitest.Serve(t, "--dialect", "pinot", "--users", "testdata/users.yaml")
	admin := server.With("Authorization", "Bearer admin")
	admin.CreateTable(read("schema.json"), read("table.json"))
	admin.Upload("orders", read("orders.jsonl"))
	admin.AwaitRows("SELECT COUNT(*) FROM orders", "[[3]]")
	return server.Address
}

// runClient runs a program that checks what its client gives, and that finds the server's address in ADDRESS.
func runClient(t *testing.T, env []string, program string, args ...string) {
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = append(append(os.Environ(), "ADDRESS="+serveOrders(t)), env...)
	command.Stdout, command.Stderr = t.Output(), t.Output()
	if err := command.Run(); err != nil {
		t.Fatal(err)
	}
}

func TestIntegrationPinotdbAndSQLAlchemy(t *testing.T) {
	t.Parallel()
	dir := testkit.Install(t, "testdata/python/requirements.txt", "python3 -m venv env && env/bin/pip install -r requirements.txt")
	runClient(t, nil, filepath.Join(dir, "env/bin/python"), "testdata/python/client.py", "-v")
}

func TestIntegrationNodeClient(t *testing.T) {
	t.Parallel()
	runClient(t, []string{testkit.InstallNode(t, "testdata/node/package.json")}, "node", "--test-reporter=spec", "testdata/node/client.cjs")
}

func TestIntegrationJDBCDriver(t *testing.T) {
	t.Parallel()
	dir := testkit.Install(t, "testdata/java/pom.xml", "mvn -q -B dependency:copy-dependencies -DoutputDirectory=lib")
	runClient(t, nil, "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=UTC",
		"-cp", filepath.Join(dir, "lib/*"), "testdata/java/Client.java")
}
