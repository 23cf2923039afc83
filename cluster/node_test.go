package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/engine"
)

func TestNodeKeepsItsIDWhenItsAddressChanges(t *testing.T) {
	dir := t.TempDir()
	for _, address := range []string{"127.0.0.1:1", "127.0.0.1:2"} {
		node, err := Start(t.Context(), Options{DataDir: dir, Address: address})
		if err != nil {
			t.Fatal(err)
		}
		result := node.Run(t.Context(), engine.Request{SQL: "SELECT 1"}, nil)
		if reply := string(result.AppendJSON(nil)); !strings.Contains(reply, `"brokerId":"Server_127.0.0.1_1"`) {
			t.Errorf("at %s the reply is %s", address, reply)
		}
		result.Release()
		if err := node.Drain(t.Context()); err != nil || node.Ready() == nil {
			t.Errorf("draining gives %v, and then the node is ready: %v", err, node.Ready() == nil)
		}
		if err := node.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFolderOfANewerReleaseIsRefusedAndReleased(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, identityFile), []byte(`{"version":2,"node":{}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if _, err := Start(t.Context(), Options{DataDir: dir}); err == nil || !strings.Contains(err.Error(), "upgrade Gamay") {
			t.Fatalf("got %v", err)
		}
	}
}
