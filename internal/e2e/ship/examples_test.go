//go:build integration

package ship

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

const root = "../../.."

func readYAML(t *testing.T, path string, into any) {
	text, err := os.ReadFile(filepath.Join(root, path))
	if err == nil {
		err = yaml.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestIntegrationAlertRulesUseOnlyMetricsThatAServerExports(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	readYAML(t, "examples/prometheus/alerts.yaml", &file)
	users := map[string]string{}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			for _, metric := range regexp.MustCompile(`gamay_\w+`).FindAllString(rule.Expr, -1) {
				users[metric] = rule.Alert
			}
		}
	}
	if len(users) == 0 {
		t.Fatal("no rule names a metric")
	}

	// Some metrics appear only with what they count: a failed query, and an alert, here for a table over its quota.
	server := apitest.Serve(t)
	server.CreateTable(
		`{"schemaName":"t","dateTimeFieldSpecs":[{"name":"ts","dataType":"TIMESTAMP","format":"TIMESTAMP","granularity":"SECONDS"}]}`,
		`{"tableName":"t","tableType":"REALTIME","tenants":{},"segmentsConfig":{"timeColumnName":"ts"},"quota":{"storage":"1"},
		  "tableIndexConfig":{"streamConfigs":{"streamType":"push","realtime.segment.flush.threshold.rows":"2"}}}`)
	server.Post("/query/sql", `{"sql":"SELECT"}`)
	seen := map[string]bool{}
	note := func() error {
		for _, sample := range regexp.MustCompile(`(?m)^\w+`).FindAllString(server.Get("/metrics"), -1) {
			seen[sample] = true
		}
		for metric, alert := range users {
			if !seen[metric] {
				return fmt.Errorf("%s uses %s, which the server does not export", alert, metric)
			}
		}
		return nil
	}
	server.Post("/ingest/t", `{"ts":1780000000000}`)
	server.AwaitRows("SELECT COUNT(*) FROM t", "[[1]]")
	_ = note() // the metrics of a partition go once the table is paused
	server.Post("/ingest/t", `{"ts":1780000000001}`)
	apitest.Eventually(t, note)
}

func TestIntegrationComposeFileSetsOnlyFlagsThatExist(t *testing.T) {
	var file struct {
		Services map[string]struct{ Environment map[string]string }
	}
	readYAML(t, "examples/compose/compose.yaml", &file)
	help, err := exec.Command(apitest.Binary(t), "serve", "--help").Output()
	settings := file.Services["node1"].Environment
	if err != nil || len(settings) == 0 {
		t.Fatalf("the settings are %v, with error %v", settings, err)
	}
	for name := range settings {
		flag := "--" + strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "GAMAY_"), "_", "-"))
		if !strings.Contains(string(help), " "+flag+" ") {
			t.Errorf("%s is set, but serve has no %s", name, flag)
		}
	}
}
