package store

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/vfs"
)

// testContract checks what package meta relies on. Each call of fresh gives an empty tree, and a way to connect to it.
func testContract(t *testing.T, fresh func(*testing.T) (connect func() Store)) {
	for name, check := range map[string]func(*testing.T, func() Store){
		"versions": checkVersions, "refusals": checkRefusals, "atomic": checkAtomic, "watches": checkWatches,
		"ephemerals": checkEphemerals, "size": checkLimit, "counter": checkCounter, "sync": checkSync,
	} {
		t.Run(name, func(t *testing.T) { check(t, fresh(t)) })
	}
}

func mustApply(t *testing.T, s Store, ops ...Op) {
	t.Helper()
	if err := s.Apply(t.Context(), ops...); err != nil {
		t.Fatal(err)
	}
}

func wantNode(t *testing.T, s Store, path, data string, version int32) {
	t.Helper()
	if node, err := s.Get(t.Context(), path); err != nil || string(node.Data) != data || node.Version != version {
		t.Fatalf("%s is %q at version %d (%v), want %q at %d", path, node.Data, node.Version, err, data, version)
	}
}

func wantChildren(t *testing.T, s Store, path string, want ...string) {
	t.Helper()
	if got, err := s.List(t.Context(), path); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%s has %q (%v), want %q", path, got, err, want)
	}
}

func wantFired(t *testing.T, watch <-chan struct{}) {
	t.Helper()
	select {
	case <-watch:
	case <-time.After(time.Minute):
		t.Fatal("the watch did not fire")
	}
}

func checkVersions(t *testing.T, connect func() Store) {
	s := connect()
	mustApply(t, s, Create("/a", []byte("one")), Create("/a/z", nil), Create("/a/b", nil))
	wantNode(t, s, "/a", "one", 0)
	mustApply(t, s, Set("/a", []byte("two"), 0), Set("/a", []byte("three"), AnyVersion))
	wantNode(t, s, "/a", "three", 2)
	wantChildren(t, s, "/a", "b", "z")
	mustApply(t, s, Delete("/a/b", 0), Delete("/a/z", AnyVersion), Delete("/a", 2), Create("/a", []byte("anew")))
	wantNode(t, s, "/a", "anew", 0)
	wantChildren(t, s, "/a")
}

func checkRefusals(t *testing.T, connect func() Store) {
	s := connect()
	mustApply(t, s, Create("/a", nil), Create("/a/b", nil))
	for _, c := range []struct {
		op   Op
		want error
	}{
		{Create("/a", nil), ErrExists}, {Create("/none/b", nil), ErrNotFound}, {Set("/none", nil, AnyVersion), ErrNotFound},
		{Set("/a", nil, 1), ErrVersion}, {Delete("/a/b", 1), ErrVersion}, {Delete("/a", 0), ErrNotEmpty}, {Delete("/none", 0), ErrNotFound},
	} {
		if err := s.Apply(t.Context(), c.op); !errors.Is(err, c.want) || !Refused(err) {
			t.Errorf("%+v gave %v, want %v", c.op, err, c.want)
		}
	}
	_, errGet := s.Get(t.Context(), "/none")
	_, errList := s.List(t.Context(), "/none")
	if !errors.Is(errGet, ErrNotFound) || !errors.Is(errList, ErrNotFound) {
		t.Errorf("reading a node that is absent gave %v and %v", errGet, errList)
	}
}

func checkAtomic(t *testing.T, connect func() Store) {
	s := connect()
	mustApply(t, s, Create("/a", []byte("old")), Create("/a/gone", nil))
	err := s.Apply(t.Context(), Set("/a", []byte("new"), 0), Create("/a/new", nil), Delete("/a/gone", 0), Set("/a", nil, 0), Create("/b", nil))
	if !errors.Is(err, ErrVersion) {
		t.Fatalf("got %v, want the error of the operation that failed", err)
	}
	wantNode(t, s, "/a", "old", 0)
	wantChildren(t, s, "/a", "gone")
}

func checkWatches(t *testing.T, connect func() Store) {
	watcher, writer := connect(), connect()
	mustApply(t, watcher, Create("/a", nil))
	for _, op := range []Op{Create("/a/b", nil), Set("/a/b", nil, 0), Delete("/a/b", 1)} {
		node, errNode := watcher.Watch(t.Context(), "/a/b")
		children, errChildren := watcher.WatchChildren(t.Context(), "/a")
		if err := errors.Join(errNode, errChildren); err != nil {
			t.Fatal(err)
		}
		select {
		case <-node:
			t.Fatal("the watch fired before anything changed")
		default:
		}
		mustApply(t, writer, op)
		wantFired(t, node)
		if op.kind != opSet {
			wantFired(t, children)
		}
	}
}

func checkEphemerals(t *testing.T, connect func() Store) {
	owner, other := connect(), connect()
	mustApply(t, owner, Create("/a", nil), CreateEphemeral("/a/brief", nil), Create("/a/lasting", nil), Set("/a/brief", []byte("x"), 0))
	wantNode(t, other, "/a/brief", "x", 1)
	watch, err := other.WatchChildren(t.Context(), "/a")
	if err = errors.Join(err, owner.Close()); err != nil {
		t.Fatal(err)
	}
	wantFired(t, watch)
	wantChildren(t, other, "/a", "lasting")
	if err := owner.Apply(t.Context(), Create("/late", nil)); err == nil {
		t.Error("a closed session wrote")
	}
}

func checkLimit(t *testing.T, connect func() Store) {
	s, limit := connect(), bytes.Repeat([]byte("x"), MaxWrite-200)
	mustApply(t, s, Create("/a", limit))
	if err := s.Apply(t.Context(), Set("/a", limit, 0), Create("/b", limit)); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("got %v, want ErrTooLarge", err)
	}
	wantNode(t, s, "/a", string(limit), 0)
}

func checkCounter(t *testing.T, connect func() Store) {
	const writers, each = 4, 10
	mustApply(t, connect(), Create("/n", []byte("0")))
	var all sync.WaitGroup
	for range writers {
		s := connect()
		all.Go(func() {
			for done := 0; done < each; {
				node, _ := s.Get(t.Context(), "/n")
				n, _ := strconv.Atoi(string(node.Data))
				if err := s.Apply(t.Context(), Set("/n", []byte(strconv.Itoa(n+1)), node.Version)); err == nil {
					done++
				} else if !errors.Is(err, ErrVersion) {
					t.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
	wantNode(t, connect(), "/n", strconv.Itoa(writers*each), writers*each)
}

func openEmbedded(t *testing.T, file string) Store {
	t.Helper()
	s, err := OpenEmbedded(vfs.OS, file)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func TestEmbeddedKeepsTheContract(t *testing.T) {
	testContract(t, func(t *testing.T) func() Store {
		tree := openEmbedded(t, filepath.Join(t.TempDir(), "meta.db")).(*embedded).tree
		return func() Store { return tree.Connect() }
	})
}

func TestEmbeddedKeepsAllButEphemeralsOverARestart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "new", "meta.db")
	s := openEmbedded(t, file)
	mustApply(t, s, Create("/a", nil), Create("/a-b", nil), Create("/a/b", nil), Create("/a/c", nil), CreateEphemeral("/a/brief", nil))
	mustApply(t, s, Set("/a/b", []byte("kept"), 0), Set("/a/brief", nil, 0), Delete("/a/c", 0))
	s.Close()

	s = openEmbedded(t, file)
	wantChildren(t, s, "/a", "b")
	wantNode(t, s, "/a/b", "kept", 1)
}

func checkSync(t *testing.T, connect func() Store) {
	writer, reader := connect(), connect()
	mustApply(t, writer, Create("/a", []byte("1")))
	if err := reader.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantNode(t, reader, "/a", "1", 0)
}
