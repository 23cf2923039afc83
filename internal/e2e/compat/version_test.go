package compat

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/vfs"
)

// The tests here give each stored thing a version that no release has. It must be named, and left as it is.
const future = 9

func futureJSON(text string) string {
	return strings.ReplaceAll(text, `{"version":1,`, fmt.Sprintf(`{"version":%d,`, future))
}

func futureAt(offset int) func(string) string {
	return func(data string) string { return data[:offset] + string(rune(future)) + data[offset+1:] }
}

// futureSegment mends the frame's checksum, without which the file would only be damaged.
func futureSegment(file string) string {
	data := []byte(futureAt(8)(file))
	trailer, castagnoli := data[len(data)-64:], crc32.MakeTable(crc32.Castagnoli)
	binary.LittleEndian.PutUint32(trailer[52:], crc32.Update(crc32.Checksum(data[:64], castagnoli), castagnoli, trailer[:52]))
	return string(data)
}

// fromTheFuture rewrites files, and returns a check that they are still as it wrote them.
func fromTheFuture(t *testing.T, dir string, rewrite func(string) string, patterns ...string) (untouched func()) {
	written := map[string]string{}
	for _, pattern := range patterns {
		for _, path := range find(dir, pattern) {
			written[path] = rewrite(readFile(t, path))
			writeFile(t, path, written[path])
		}
	}
	return func() {
		t.Helper()
		for path, content := range written {
			if readFile(t, path) != content {
				t.Errorf("%s has been changed", path)
			}
		}
	}
}

func expectNamed(t *testing.T, text, thing string) {
	t.Helper()
	if !strings.Contains(text, thing) || !strings.Contains(text, fmt.Sprint("version ", future)) {
		t.Errorf("%s and its version are not named in: %.1000s", thing, text)
	}
}

func TestNewerFolderIsRefusedBeforeAnythingInItIsOpened(t *testing.T) {
	node := onCopyOf(t, golden("node"))
	untouched := fromTheFuture(t, node.Dir, futureJSON, identityFile, metadataFile)
	node.Launch()
	if node.Wait() == 0 {
		t.Error("the node exits as if all were well")
	}
	expectNamed(t, node.Log(), identityFile)
	untouched()
}

func TestNewerMetadataIsRefused(t *testing.T) {
	node := onCopyOf(t, golden("node"))
	fromTheFuture(t, node.Dir, futureJSON, metadataFile)
	node.Launch()
	if node.Wait() == 0 {
		t.Error("the node exits as if all were well")
	}
	expectNamed(t, node.Log(), "metadata record /head")
}

// Release 1 reads version 1 only. It knows nothing of deleted rows, and would show them.
func TestRelease1IsShutOutOfMetadataThatALaterOneHasChanged(t *testing.T) {
	node := onCopyOf(t, golden("node"))
	node.Start()
	node.AwaitHealthy()
	node.Stop()
	db, err := store.OpenEmbedded(vfs.OS, filepath.Join(node.Dir, metadataFile))
	check(t, err)
	defer db.Close()
	head, err := db.Get(t.Context(), "/head")
	check(t, err)
	if version := apitest.Decode[struct{ Version int }](t, string(head.Data)).Version; version < 2 {
		t.Errorf("the head of the metadata has version %d", version)
	}
}

func TestNewerPushLogIsRefused(t *testing.T) {
	for suffix, pattern := range map[string]string{".log": pushLogs, ".keys": pushKeys} {
		node := onCopyOf(t, golden("node"))
		untouched := fromTheFuture(t, node.Dir, futureAt(4), pattern)
		node.Start()
		apitest.Eventually(t, func() error {
			response, err := node.Send("POST", "/ingest/trips", trip("Oslo", 1, 9))
			check(t, err)
			if response.Status == 200 {
				t.Fatal("a row was pushed")
			}
			if !strings.Contains(response.Body, suffix) || !strings.Contains(response.Body, fmt.Sprint("version ", future)) {
				return fmt.Errorf("pushing gives %d %s", response.Status, response.Body)
			}
			return nil
		})
		node.Kill()
		untouched()
	}
}

func TestNewerKeySnapshotIsNamedAndDoneWithout(t *testing.T) {
	node := onCopyOf(t, golden("node"))
	fromTheFuture(t, node.Dir, futureAt(8), snapshots)
	node.Start()
	expectAnswers(node.Client, atKill)
	expectNamed(t, node.Log(), withoutSnapshot)
}

func TestNewerSegmentsAreRefusedAndNotTakenForDamaged(t *testing.T) {
	node := onCopyOf(t, golden("node"))
	untouched := fromTheFuture(t, node.Dir, futureSegment, "server/tables/*/all.*", "deep-store/*/all.*")
	node.Start()
	node.AwaitBody("/tables/cities/health", fmt.Sprint("version ", future))
	if answer, err := node.Ask("SELECT COUNT(*) FROM cities"); err != nil || len(answer.Exceptions) == 0 {
		t.Errorf("a query gives %s, %v", answer.Rows(), err)
	}
	node.Kill()
	untouched()
}

func TestNewerUploadsAreRefused(t *testing.T) {
	node := apitest.Serve(t)
	backup := readFile(t, golden("backup.tar"))
	expectNamed(t, node.Expect(400, "POST", "/restore", futureJSON(backup)), "backup")
	node.Post("/restore?tableName=cities", backup)
	segment := futureSegment(node.Get("/segments/cities/all"))
	expectNamed(t, node.Expect(400, "POST", "/v2/segments?tableName=cities&segmentName=more", segment), "segment")
}
