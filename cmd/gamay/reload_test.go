package main

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/tlstest"
)

func awaitLog(t *testing.T, p *apitest.Process, text string) {
	t.Helper()
	apitest.Eventually(t, func() error {
		if !strings.Contains(p.Log(), text) {
			return errors.New("the log lacks " + text)
		}
		return nil
	})
}

// renew puts the files of one identity in the place of another's.
func renew(t *testing.T, old, next tlstest.Identity) {
	t.Helper()
	if err := errors.Join(os.Rename(next.CertFile, old.CertFile), os.Rename(next.KeyFile, old.KeyFile)); err != nil {
		t.Fatal(err)
	}
}

func trusting(t *testing.T, id tlstest.Identity, p *apitest.Process) apitest.Client {
	secure := &http.Client{Transport: &http.Transport{TLSClientConfig: id.Config, DisableKeepAlives: true}}
	return apitest.Client{T: t, URL: "https://" + p.Address, HTTP: secure}.With("Authorization", "Bearer root")
}

func TestCertificatesUsersAndTheAuditLogReload(t *testing.T) {
	t.Parallel()
	first, second, audit := tlstest.New(t), tlstest.New(t), filepath.Join(t.TempDir(), "audit.log")
	users := writeTemp(t, "users.yaml", []byte("users: [{name: root, token: root, role: admin}]"))
	p := apitest.NewProcess(t, "--tls-cert", first.CertFile, "--tls-key", first.KeyFile, "--users", users, "--audit-log", audit)
	p.Start()
	trusting(t, first, p).AwaitBody("/health", "OK")

	if err := os.Rename(audit, audit+".1"); err != nil {
		t.Fatal(err)
	}
	p.Signal(syscall.SIGHUP)
	awaitLog(t, p, "reloaded the users file")
	trusting(t, first, p).Post("/schemas", idSchema)
	if entries, err := os.ReadFile(audit); err != nil || !strings.Contains(string(entries), `"action":"POST /schemas"`) {
		t.Errorf("the new audit log has %s, %v", entries, err)
	}

	renew(t, first, second)
	if err := os.WriteFile(users, []byte("users: ["), 0o600); err != nil {
		t.Fatal(err)
	}
	awaitLog(t, p, "cannot reload the users file")
	trusting(t, second, p).AwaitBody("/schemas", `"t"`)
	if _, err := trusting(t, first, p).Send("GET", "/health", ""); err == nil {
		t.Error("the old certificate is still served")
	}
}
