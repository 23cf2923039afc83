//go:build integration

package httpapi_test

import (
	"crypto/rand"
	"log/slog"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit"
)

func TestIntegrationMemberWithUsersNeedsASecret(t *testing.T) {
	for _, secret := range []string{"", "shared"} {
		node, err := cluster.Start(t.Context(), cluster.Options{
			DataDir: t.TempDir(), Roles: []string{"broker"}, Secret: secret, Logger: slog.New(slog.DiscardHandler),
			ZooKeeper: testkit.ZooKeeper(t) + "/embedded-" + rand.Text(),
		})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := httpapi.New(node, httpapi.Options{UsersFile: "../internal/e2e/clients/testdata/users.yaml"}); (err == nil) != (secret != "") {
			t.Errorf("the secret %q gives %v", secret, err)
		}
		if err := node.Close(); err != nil {
			t.Error(err)
		}
	}
}
