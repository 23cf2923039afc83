//go:build integration

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

func awaitStoredFiles(controller *apitest.Process, want int) {
	controller.T.Helper()
	apitest.Eventually(controller.T, func() error {
		files, _ := filepath.Glob(filepath.Join(controller.Dir, "deep-store", "*", "*.gamay"))
		if len(files) != want {
			return fmt.Errorf("the deep store has %v, want %d files", files, want)
		}
		return nil
	})
}

func TestIntegrationControllersWithoutASharedDeepStoreEachKeepEveryFile(t *testing.T) {
	join := joiner(t)
	first, second, server := join("controller"), join("controller"), join("broker,server")
	server.CreateTable(idSchema, offlineIDs(1, "balanced"))
	for i, name := range []string{"kept", "deleted", "purged"} {
		server.Post(apitest.IngestPath("t", fmt.Sprintf(
			`{"inputFormat":"json","segmentNameGenerator.type":"fixed","segmentNameGenerator.configs.segment.name":%q}`, name)),
			idRows(100*i, 100*(i+1)))
	}
	server.Delete("/segments/t_OFFLINE/deleted")
	awaitStoredFiles(second, 3)
	server.Delete("/segments/t_OFFLINE/purged?retention=0d")
	awaitStoredFiles(second, 2)

	// The leader goes for good, and the only server loses its disk.
	first.Stop()
	server.Stop()
	if err := os.RemoveAll(server.Dir); err != nil {
		t.Fatal(err)
	}
	server.Start()
	server.AwaitRows("SELECT COUNT(*) FROM t", "[[100]]")
	second.AwaitBody("/tables/t/externalview", "ONLINE") // the leader has seen the server come back
	server.Post("/segments/t_OFFLINE/deleted/restore", "")
	alone := apitest.Serve(t)
	alone.Post("/restore", server.Post("/backup", ""))
	alone.ExpectRows("SELECT COUNT(*) FROM t", "[[200]]")

	late := join("controller")
	awaitStoredFiles(late, 2)
	server.Delete("/tables/t?retention=0d")
	awaitStoredFiles(late, 0)
}
