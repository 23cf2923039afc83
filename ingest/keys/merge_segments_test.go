package keys

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/config"
)

// mergeSegments merges some sealed segments, without the rows that were dead at the last seal.
func (p *partition) mergeSegments(first, last int) {
	base, _, err := DecodeSnapshot(p.saved)
	p.check(err)
	var kept []string
	for _, state := range base.Segments {
		s := p.segment(state.Sequence)
		for row := range uint32(state.rows) {
			if state.Sequence < first || state.Sequence > last || state.dead.Contains(row) {
				continue
			}
			kept = append(kept, spell(s.Rows.Source(), uint32(p.index.part(s.Sequence).place(row))))
		}
	}
	var file bytes.Buffer
	_, err = index.BuildBatch(p.Context(), &file, p.rules.Schema, p.batch(kept...), index.Options{SortedColumn: "k", KeepArrivalOrder: true})
	p.check(err)
	p.sealed[last], err = index.FromBytes("merged", file.Bytes())
	p.check(err)
	p.check(p.index.Merge(base, first, p.segment(last)))
	p.saved, _, err = base.Merged(first, last).Encode(p.Context())
	p.check(err)
}

func TestAMergedPartitionAgreesWithOneThatIsNot(t *testing.T) {
	for name, rules := range map[string]Rules{
		"partial":             byTime(config.Upsert{Partial: true, DefaultStrategy: config.Increment, DeleteColumn: "d"}),
		"expiring":            byTime(config.Upsert{MetadataTTL: 6, DeletedKeysTTL: 3, DeleteColumn: "d"}),
		"several comparisons": byTime(config.Upsert{Comparison: []string{"t", "n"}}),
		"dedup":               {Dedup: &config.Dedup{TimeColumn: "t", MetadataTTL: 6}},
	} {
		t.Run(name, func(t *testing.T) {
			const columns = "k:INT t:LONG n:LONG d:BOOLEAN"
			random := rand.New(rand.NewPCG(5, 5))
			merged, plain := newPartition(t, columns, rules), newPartition(t, columns, rules)
			both := []*partition{merged, plain}
			for step := range 120 {
				var rows []string
				for range 1 + random.IntN(8) {
					n := []string{"-", fmt.Sprint(random.IntN(50))}[random.IntN(2)]
					rows = append(rows, fmt.Sprintf("%d %d %s %d", random.IntN(25), step+random.IntN(4), n, random.IntN(8)/7))
				}
				for _, p := range both {
					p.add(rows...)
					if step%3 == 0 {
						p.seal()
					}
				}
				switch random.IntN(6) {
				case 0, 1:
					last := merged.index.parts[random.IntN(len(merged.index.parts)-1)].sequence
					merged.mergeSegments(random.IntN(last+1), last)
				case 2:
					merged.restart(true)
				}
				if got, want := merged.visible(), plain.visible(); !slices.Equal(got, want) || merged.index.Len() != plain.index.Len() {
					t.Fatalf("step %d shows %q with %d keys, want %q with %d", step, got, merged.index.Len(), want, plain.index.Len())
				}
			}
		})
	}
}
