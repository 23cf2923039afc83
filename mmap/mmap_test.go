package mmap

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
)

func mapped(t *testing.T, content []byte) (*Mapping, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	m, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return m, path
}

func TestMappingLastsUntilTheLastRelease(t *testing.T) {
	m, path := mapped(t, []byte("grapes"))
	if err := os.Remove(path); err != nil || !m.Acquire() {
		t.Fatal("cannot remove the file and take a second reference: ", err)
	}
	m.Release()
	m.Advise(DontNeed)
	if string(m.Bytes()) != "grapes" {
		t.Errorf("the mapping holds %q", m.Bytes())
	}
	m.Release()
	if m.Acquire() {
		t.Error("a reference was given out after the last had gone")
	}
}

func TestEmptyFilesMapAndFoldersDoNot(t *testing.T) {
	m, path := mapped(t, nil)
	defer m.Release()
	if len(m.Bytes()) != 0 {
		t.Errorf("the mapping holds %q", m.Bytes())
	}
	if _, err := Open(filepath.Dir(path)); err == nil {
		t.Error("a folder was mapped")
	}
}

func TestFaultBecomesAnErrorWithItsOffset(t *testing.T) {
	page := os.Getpagesize()
	m, path := mapped(t, make([]byte, 3*page))
	defer m.Release()
	if err := os.Truncate(path, int64(page)); err != nil {
		t.Fatal(err)
	}
	err := Guard(m.Bytes(), func() { t.Log(bytes.IndexByte(m.Bytes(), 1)) })
	if fault, ok := errors.AsType[*FaultError](err); !ok || fault.Offset/int64(page) != 1 {
		t.Errorf("got %v, want a fault in the second page", err)
	}
	if debug.SetPanicOnFault(false) {
		t.Error("Guard left faults as panics")
	}
}

func TestOtherPanicsPassThrough(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a bug was taken for a fault")
		}
	}()
	var none *int
	_ = Guard(make([]byte, 8), func() { t.Log(*none) })
}
