//go:build integration

package main

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/tlstest"
	"github.com/gamaydb/gamay/internal/testkit/zktest"
)

func TestIntegrationZooKeeperOverTLS(t *testing.T) {
	id, stranger := tlstest.New(t), tlstest.New(t)
	address := zktest.StartWithTLS(t, id).SecureAddress
	flags := []string{"--zookeeper", address + "/gamay", "--zookeeper-tls-cert", id.CertFile, "--zookeeper-tls-key", id.KeyFile}

	// A node that trusts another authority does not join.
	p := apitest.NewProcess(t, append(flags, "--zookeeper-tls-ca", stranger.CertFile)...)
	p.Launch()
	awaitLog(t, p, "certificate signed by unknown authority")
	p.Kill()

	p = apitest.Serve(t, append(flags, "--zookeeper-tls-ca", id.CertFile)...)
	p.Post("/schemas", idSchema)
	p.AwaitBody("/schemas", `"t"`)
}

func TestIntegrationNodesTrustARenewedAuthorityAndForwardAsTheCaller(t *testing.T) {
	first, second := tlstest.New(t), tlstest.New(t)
	users := writeTemp(t, "users.yaml", []byte(`users: [{name: root, token: root, role: admin},
  {name: one, token: one, tables: {t: {role: read, filter: "id = 1"}}}]`))
	zooKeeper := testkit.ZooKeeper(t) + "/" + rand.Text()
	start := func(roles string) *apitest.Process {
		p := apitest.NewProcess(t, "--zookeeper", zooKeeper, "--roles", roles, "--cluster-secret", "s", "--users", users,
			"--tls-cert", first.CertFile, "--tls-key", first.KeyFile, "--tls-ca", first.CertFile)
		p.Start()
		return p
	}
	broker, server := start("controller,broker"), start("server")
	trusting(t, first, server).AwaitBody("/health", "OK")
	renew(t, first, second)
	for _, p := range []*apitest.Process{broker, server} {
		awaitLog(t, p, "reloaded the authorities")
		awaitLog(t, p, "reloaded the certificate")
	}
	root := trusting(t, second, server)
	root.CreateTable(idSchema, offlineIDs(1, "balanced"))
	root.Upload("t", `{"id":1,"ts":1700000000000}`+"\n"+`{"id":2,"ts":1700000000000}`)
	root.AwaitRows("SELECT COUNT(*) FROM t", "[[2]]")

	one := root.With("Authorization", "Bearer one")
	one.ExpectRows("SELECT id FROM t", "[[1]]")
	_, port, _ := strings.Cut(broker.Address, ":")
	seen := one.Post("/query/sql?getCursor=true", `{"sql":"SELECT id FROM t"}`) + one.Get("/v2/brokers") + one.Get("/responseStore")
	if strings.Contains(seen, "_"+port) || strings.Contains(seen, `ort":`+port) {
		t.Errorf("the broker's address shows in %s", seen)
	}
}
