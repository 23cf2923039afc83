package keys

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/internal/config"
)

func TestComparisonValuesAreSavedInOrderOfRowsAndNotByCapture(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	p := newPartition(t, "k:INT a:LONG b:STRING", byTime(config.Upsert{Comparison: []string{"a", "b"}}))
	for range 3 {
		for range 500 {
			p.add(fmt.Sprint(random.IntN(700), " ", random.IntN(50), " -"), fmt.Sprint(random.IntN(700), " - t", random.IntN(200)))
		}
		p.seal()
	}
	var sorted []uint64
	for _, e := range slices.SortedFunc(p.index.table.entries(), func(a, b entry) int { return cmp.Compare(a.location(), b.location()) }) {
		sorted = append(sorted, e[wordValues:]...)
	}
	saved := func(s *Snapshot) (compared []byte) {
		for _, state := range s.Segments {
			compared = append(compared, state.compared...)
		}
		return compared
	}

	captured := p.index.Capture()
	if saved(captured) != nil {
		t.Error("Capture, which holds up queries, has gone through the keys")
	}
	captured.Detach()
	if !bytes.Equal(saved(captured), p.index.encodeCompared(sorted)) {
		t.Error("the values are not those of the sorted keys")
	}
}
