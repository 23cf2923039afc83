package pulsar

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/sourcetest"
)

func settings(pairs ...string) map[string]string {
	pairs = append([]string{"topic.name=t", "bootstrap.servers=pulsar://127.0.0.1:1"}, pairs...)
	for i := range pairs {
		pairs[i] = prefix + pairs[i]
	}
	return testkit.Settings(pairs...)
}

func TestBadSettingsAreNamed(t *testing.T) {
	for setting, want := range map[string]string{
		"bootstrap.servers=":            "needs stream.pulsar.bootstrap.servers",
		"bootstrap.servers=broker:6650": "want pulsar://",
		"metadata.fields=key,colour":    `"colour"`,
		"issuerUrl=https://issuer":      "needs stream.pulsar.credsFilePath",
	} {
		if _, err := Open(settings(setting)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", setting, err)
		}
	}
}

func TestOAuthTokenReachesTheBroker(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("client_secret") == "secret" && r.FormValue("audience") == "brokers" {
			fmt.Fprint(w, `{"access_token":"the-token","token_type":"Bearer","expires_in":3600}`)
		} else {
			fmt.Fprintf(w, `{"token_endpoint":"http://%s/token"}`, r.Host)
		}
	}))
	defer issuer.Close()
	credentials := filepath.Join(t.TempDir(), "credentials.json")
	broker, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		defer broker.Close()
		err = os.WriteFile(credentials, []byte(`{"type":"client_credentials","client_id":"id","client_secret":"secret"}`), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(sourcetest.Context(t))
	greeting := make(chan []byte, 1)
	go func() {
		defer cancel()
		if client, err := broker.Accept(); err == nil {
			defer client.Close()
			data := make([]byte, 4096)
			n, _ := client.Read(data)
			greeting <- data[:n]
		}
	}()
	_, err = sourcetest.MustOpen(t, Open, settings("bootstrap.servers=pulsar://"+broker.Addr().String(),
		"issuerUrl="+issuer.URL, "audience=brokers", "credsFilePath=file://"+credentials)).Partitions(ctx)
	if len(greeting) == 0 || !bytes.Contains(<-greeting, []byte("the-token")) {
		t.Fatalf("the broker did not get the token: %v", err)
	}
}
