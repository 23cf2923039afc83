package spool

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/internal/refusal"
)

func newSpace(t *testing.T, memory, disk int64) *Space {
	s := &Space{Budget: budget.NewPool(0), Dir: t.TempDir(), MaxDisk: disk}
	s.Budget.SetShare(budget.Buffers, memory)
	return s
}

func TestBuffersHoldWhatWasWrittenWhereverItLies(t *testing.T) {
	random, source := rand.New(rand.NewPCG(1, 1)), rand.NewChaCha8([32]byte{})
	s := newSpace(t, 1<<20, 1<<30)
	var open []*Buffer
	for range 40 {
		want := make([]byte, random.IntN(1<<random.IntN(21)))
		_, _ = source.Read(want)
		b := s.NewBuffer(int64(random.IntN(2) * len(want)))
		for rest := want; len(rest) > 0; {
			n, err := b.Write(rest[:1+random.IntN(len(rest))])
			if err != nil {
				t.Fatal(err)
			}
			rest = rest[n:]
		}
		whole, _ := b.Bytes()
		read, _ := io.ReadAll(b)
		var copied bytes.Buffer
		b.Rewind()
		_, _ = b.WriteTo(&copied)
		if !bytes.Equal(whole, want) || !bytes.Equal(read, want) || !bytes.Equal(copied.Bytes(), want) {
			t.Fatalf("%d bytes came back as %d, %d and %d others", len(want), len(whole), len(read), copied.Len())
		}
		open = append(open, b)
	}
	names, _ := os.ReadDir(s.Dir)
	if held := s.Budget.Used(budget.Buffers); held == 0 || held > 1<<20 || s.OnDisk() == 0 || len(names) > 0 {
		t.Errorf("%d bytes are in memory and %d on disk, in files named %v", held, s.OnDisk(), names)
	}
	for _, b := range open {
		b.Close()
		b.Close()
	}
	if s.Budget.Used(budget.Buffers) != 0 || s.OnDisk() != 0 {
		t.Errorf("%d bytes are left in memory and %d on disk", s.Budget.Used(budget.Buffers), s.OnDisk())
	}
}

func TestAFullDiskIsAnOverload(t *testing.T) {
	s := newSpace(t, 1, 100)
	b := s.NewBuffer(0)
	_, _ = b.Write(make([]byte, 101))
	if _, err := b.Bytes(); refusal.KindOf(err) != refusal.Overloaded {
		t.Errorf("got %v", err)
	}
	b.Close()
	if s.OnDisk() != 0 {
		t.Errorf("%d bytes are left on disk", s.OnDisk())
	}
}
