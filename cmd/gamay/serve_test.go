package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/tlstest"
)

const idSchema = `{"schemaName":"t","dimensionFieldSpecs":[{"name":"id","dataType":"LONG"}],
	"metricFieldSpecs":[{"name":"version","dataType":"LONG"}],"primaryKeyColumns":["id"],
	"dateTimeFieldSpecs":[{"name":"ts","dataType":"LONG","format":"1:MILLISECONDS:EPOCH"}]}`

func offlineIDs(replicas int, selector string) string {
	return fmt.Sprintf(`{"tableName":"t","tableType":"OFFLINE","segmentsConfig":{"timeColumnName":"ts","replication":%d},
		"routing":{"instanceSelectorType":%q}}`, replicas, selector)
}

const pushedIDs = `{"tableName":"t","tableType":"REALTIME","segmentsConfig":{"timeColumnName":"ts"},
	"tableIndexConfig":{"streamConfigs":{"streamType":"push","realtime.segment.flush.threshold.rows":"250"}}}`

func idRow(id, version int) string {
	return fmt.Sprintf(`{"id":%d,"version":%d,"ts":%d}`, id, version, 1_700_000_000_000+version)
}

func idRows(from, to int) string {
	var lines strings.Builder
	for id := from; id < to; id++ {
		fmt.Fprintln(&lines, idRow(id, id))
	}
	return lines.String()
}

func expectStartFails(t *testing.T, p *apitest.Process, message string) {
	t.Helper()
	p.Launch()
	if p.Wait() == 0 || !strings.Contains(p.Log(), message) {
		t.Errorf("want a failure that says %q", message)
	}
}

func TestWhatWasAcknowledgedSurvivesAKill(t *testing.T) {
	p := apitest.Serve(t)
	p.CreateTable(idSchema, offlineIDs(1, "balanced"), pushedIDs)
	for round := 1; round <= 3; round++ {
		p.Upload("t", idRows(100*(round-1), 100*round))
		p.Post("/ingest/t", idRows(600*(round-1), 600*round))
		p.Kill()
		p.Start()
		p.AwaitHealthy()
		for half, rows := range map[string]int{"OFFLINE": 100 * round, "REALTIME": 600 * round} {
			p.ExpectRows("SELECT COUNT(*), DISTINCTCOUNT(id) FROM t_"+half, fmt.Sprintf("[[%d,%[1]d]]", rows))
		}
	}
}

func TestDataFolderServesOneProcessAndOneCluster(t *testing.T) {
	first, second := apitest.Serve(t), apitest.NewProcess(t)
	second.Dir = first.Dir
	expectStartFails(t, second, "in use by another Gamay process")
	first.Stop()
	if err := os.Remove(filepath.Join(first.Dir, "metadata.db")); err != nil {
		t.Fatal(err)
	}
	expectStartFails(t, second, "belongs to cluster")
}

func TestTerminationLetsARequestFinish(t *testing.T) {
	p := apitest.Serve(t)
	conn, err := net.Dial("tcp", p.Address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	const query = `{"sql":"SELECT 42"}`
	fmt.Fprintf(conn, "POST /sql HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(query))
	replies := bufio.NewReader(conn)
	if line, _ := replies.ReadString('\n'); !strings.Contains(line, "100") {
		t.Fatalf("got %q", line)
	}
	p.Signal(syscall.SIGTERM)
	apitest.Eventually(t, func() error {
		if _, err := p.Send("GET", "/health", ""); err == nil {
			return fmt.Errorf("the node still takes new connections")
		}
		return nil
	})
	fmt.Fprint(conn, query)
	if reply, _ := io.ReadAll(replies); !strings.Contains(string(reply), `"rows":[[42]]`) {
		t.Errorf("the reply is %s", reply)
	}
	if code := p.Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestUnsafeOrFaultySettingsAreRefused(t *testing.T) {
	for message, flags := range map[string][]string{
		"--insecure-no-auth":    {"--listen", "0.0.0.0:0"},
		"--cluster-secret":      {"--zookeeper", "127.0.0.1:1", "--users", "users.yaml"},
		"needs all three roles": {"--roles", "broker"},
		"is not a role":         {"--roles", "minion"},
		"is not a size":         {"--memory-limit", "plenty"},
		"users file":            {"--users", "absent.yaml"},
		"--tls-key":             {"--tls-cert", "absent.pem"},
	} {
		expectStartFails(t, apitest.NewProcess(t, flags...), message)
	}
}

func writeTemp(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// guards returns the flags for TLS with a new self-signed certificate and for an admin with the token root,
// and a client's side of both.
func guards(t *testing.T) (flags []string, admin func(address string) apitest.Client) {
	id := tlstest.New(t)
	flags = []string{
		"--tls-cert", id.CertFile, "--tls-ca", id.CertFile, "--tls-key", id.KeyFile,
		"--users", writeTemp(t, "users.yaml", []byte("users: [{name: root, token: root, role: admin}, {name: r, token: r, role: read}]")),
	}
	return flags, func(address string) apitest.Client {
		secure := &http.Client{Transport: &http.Transport{TLSClientConfig: id.Config}}
		return apitest.Client{T: t, URL: "https://" + address, HTTP: secure}.With("Authorization", "Bearer root")
	}
}

func TestTLSAndAuth(t *testing.T) {
	flags, admin := guards(t)
	p := apitest.NewProcess(t, flags...)
	p.Start()
	admin(p.Address).AwaitRows("SELECT 1", "[[1]]")
	if response, err := p.Send("GET", "/health", ""); err == nil && response.Status == 200 {
		t.Error("the node answers in the clear")
	}
	c := &client{url: "https://" + p.Address, caFile: flags[1]}
	if err := c.call(context.Background(), "GET", "/tables", "", nil, nil); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("without a token: %v", err)
	}
	c.token = "r"
	if err := c.call(context.Background(), "GET", "/tables", "", nil, nil); err != nil {
		t.Error(err)
	}
}
