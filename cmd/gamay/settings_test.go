package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// parseServe returns the serve command with its settings applied, without running it.
func parseServe(t *testing.T, file string, arguments ...string) (*cobra.Command, error) {
	root := newRootCommand()
	serve, _, _ := root.Find([]string{"serve"})
	serve.RunE = func(*cobra.Command, []string) error { return nil }
	root.SetArgs(append([]string{"serve", "--config", writeTemp(t, "gamay.yaml", []byte(file))}, arguments...))
	return serve, root.Execute()
}

func TestFlagsOutrankVariablesWhichOutrankTheFile(t *testing.T) {
	t.Setenv("GAMAY_DATA_DIR", "variable")
	t.Setenv("GAMAY_MAX_QUERIES", "7")
	t.Setenv("GAMAY_ROLES", "broker,server")
	serve, err := parseServe(t, `
data-dir: file
max-queries: 9
listen: [127.0.0.1:1, 127.0.0.1:2]
memory-limit: 2GiB
history: 1h # for another command
`, "--data-dir", "flag")
	if err != nil {
		t.Fatal(err)
	}
	for flag, want := range map[string]string{
		"data-dir": "flag", "max-queries": "7", "roles": "[broker,server]", "listen": "[127.0.0.1:1,127.0.0.1:2]", "memory-limit": "2.0 GiB",
	} {
		if got := serve.Flag(flag).Value.String(); got != want {
			t.Errorf("%s is %s, want %s", flag, got, want)
		}
	}
}

func TestAConfigFilesSecretsAreNotQuoted(t *testing.T) {
	for _, file := range []string{"{cluster-secret: abc,hunter2}", "cluster-secret: *hunter2", "cluster-secret:hunter2", "hunter2"} {
		if _, err := parseServe(t, file); err == nil || strings.Contains(err.Error(), "hunter") || strings.Contains(err.Error(), "`") {
			t.Errorf("%q gives %v", file, err)
		}
	}
}

func TestFaultySettingsNameTheirPlace(t *testing.T) {
	for file, want := range map[string]string{
		"\ndatadir: x":      "line 2: no command has this flag",
		"max-queries: many": "line 1",
		"listen: {a: b}":    "a value or a list",
	} {
		if _, err := parseServe(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", file, err, want)
		}
	}
	t.Setenv("GAMAY_SLOW_QUERY", "slow")
	if _, err := parseServe(t, ""); err == nil || !strings.Contains(err.Error(), "GAMAY_SLOW_QUERY") {
		t.Errorf("got %v", err)
	}
}
